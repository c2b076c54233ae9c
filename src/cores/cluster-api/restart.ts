// Writing the same spec again changes nothing, so a restart replaces the Machines that are stuck.
import type { Job } from '../core.js';
import { type Cluster, CLUSTER_NAME, conditionOf, deploymentOf, type Kube, type Machine } from './objects.js';

const MAX_CONCURRENT_DELETES = 10;

/**
 * This annotation holds "TOKEN TIME" while a restart deletes the stuck Machines that were created up to that time. It
 * lets an interrupted start continue without deleting the replacement Machines.
 */
export const RESTARTING = 'dogwatch.dev/restarting';

/** Returns the value of the RESTARTING annotation, or null when no Machine needs replacing. */
export async function planRestart(kube: Kube, cluster: Cluster, job: Job): Promise<string | null> {
  if (job.attempt === 1) return null;
  const times = (await stuckMachines(kube, cluster, job)).map(({ metadata }) => metadata.creationTimestamp);
  return times.length > 0 ? `${job.token} ${times.sort().at(-1)}` : null;
}

/** Does nothing unless the Cluster's RESTARTING annotation names this job's token. */
export async function finishRestart(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const cutoff = restartCutoff(cluster, job.token);
  if (!cutoff) return;
  const stuck = (await stuckMachines(kube, cluster, job)).filter(
    (machine) => machine.metadata.creationTimestamp <= cutoff,
  );
  while (stuck.length > 0) {
    // The delete is conditional, so a Machine that has joined since the list is not deleted.
    await Promise.all(stuck.splice(0, MAX_CONCURRENT_DELETES).map((machine) => kube.delete('machines', machine)));
  }
  await kube.patch('clusters', cluster, { annotations: { [RESTARTING]: null } });
}

export function restartCutoff(cluster: Cluster, token: string): string | undefined {
  const [owner, cutoff] = cluster.metadata.annotations?.[RESTARTING]?.split(' ') ?? [];
  return owner === token ? cutoff : undefined;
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
