// Writing the same spec again changes nothing, so a restart replaces the Machines that are stuck.
import type { Job } from '../core.js';
import { latestTokens } from './fencing.js';
import { type Cluster, CLUSTER_NAME, conditionOf, deploymentOf, type Kube, type Machine } from './objects.js';

const MAX_CONCURRENT_DELETES = 10;

/**
 * This annotation holds a "TOKEN TIME" pair for each restart that is deleting the stuck Machines that were created up to
 * that time. It lets an interrupted start continue without deleting the replacement Machines.
 */
export const RESTARTING = 'dogwatch.dev/restarting';

/** Each restart's cutoff time, by token. */
type Restarts = Map<string, string>;
type Annotations = Record<string, string | null>;

/** Records this job's restart, if any Machine needs replacing, and ends any earlier restart of the same groups. */
export async function planRestart(kube: Kube, cluster: Cluster, job: Job): Promise<Annotations> {
  const restarts = restartsOf(cluster);
  for (const token of latestTokens(cluster, Object.keys(job.groups))) restarts.delete(token);
  const stuck = job.attempt === 1 ? [] : await stuckMachines(kube, cluster, job);
  const cutoff = stuck
    .map(({ metadata }) => metadata.creationTimestamp)
    .sort()
    .at(-1);
  if (cutoff) restarts.set(job.token, cutoff);
  return annotationOf(restarts);
}

/** Does nothing unless the Cluster's RESTARTING annotation names this job's token. */
export async function finishRestart(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const cutoff = restartsOf(cluster).get(job.token);
  if (!cutoff) return;
  const stuck = (await stuckMachines(kube, cluster, job)).filter(
    (machine) => machine.metadata.creationTimestamp <= cutoff,
  );
  while (stuck.length > 0) {
    // The delete is conditional, so a Machine that has joined since the list is not deleted.
    await Promise.all(stuck.splice(0, MAX_CONCURRENT_DELETES).map((machine) => kube.delete('machines', machine)));
  }
  await kube.patch('clusters', cluster, { annotations: endRestart(cluster, job.token) });
}

/** Returns the annotation without this token's restart. The restarts of other groups go on. */
export function endRestart(cluster: Cluster, token: string): Annotations {
  const restarts = restartsOf(cluster);
  restarts.delete(token);
  return annotationOf(restarts);
}

/** These are the only attempts that may still write. Any other has made its one write, or never will. */
export function restartingTokens(cluster: Cluster): string[] {
  return [...restartsOf(cluster).keys()];
}

function restartsOf({ metadata }: Cluster): Restarts {
  const pairs = metadata.annotations?.[RESTARTING]?.matchAll(/(\S+) (\S+)/g) ?? [];
  return new Map([...pairs].map(([, token = '', cutoff = '']) => [token, cutoff]));
}

function annotationOf(restarts: Restarts): Annotations {
  return { [RESTARTING]: [...restarts].flat().join(' ') || null };
}

async function stuckMachines(kube: Kube, cluster: Cluster, job: Job): Promise<Machine[]> {
  const ofCluster = `${CLUSTER_NAME}=${cluster.metadata.name}`;
  const [deployments, workers] = await Promise.all([
    kube.list('machinedeployments', ofCluster),
    kube.list('machines', `${ofCluster},!cluster.x-k8s.io/control-plane`),
  ]);
  const targeted = Object.keys(job.groups).flatMap((group) => deploymentOf(deployments, group)?.metadata.name ?? []);
  return workers.filter((machine) => {
    const { labels, deletionTimestamp } = machine.metadata;
    const joined = machine.status?.nodeRef !== undefined || conditionOf(machine, 'Ready')?.status === 'True';
    return !joined && !deletionTimestamp && targeted.includes(labels?.['cluster.x-k8s.io/deployment-name'] ?? '');
  });
}
