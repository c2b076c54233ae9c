// Writing the same spec again changes nothing, so a restart replaces the Machines that are stuck.
import type { Job } from '../core.js';
import { type Cluster, CLUSTER_NAME, conditionOf, deploymentOf, type Kube, type Machine } from './objects.js';

const AT_ONCE = 10;

/**
 * "TOKEN TIME", on the Cluster while a restart deletes the stuck Machines made up to that time. With it, a start that
 * was cut short can go on, and spare the replacements.
 */
export const RESTARTING = 'dogwatch.dev/restarting';

/** Null when there is nothing to replace. */
export async function planRestart(kube: Kube, cluster: Cluster, job: Job): Promise<string | null> {
  if (job.attempt === 1) return null;
  const times = (await stuckMachines(kube, cluster, job)).map(({ metadata }) => metadata.creationTimestamp);
  return times.length > 0 ? `${job.token} ${times.sort().at(-1)}` : null;
}

/** Does nothing unless the Cluster holds this job's plan. */
export async function finishRestart(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const newest = plannedFor(cluster, job.token);
  if (!newest) return;
  const stuck = (await stuckMachines(kube, cluster, job)).filter((one) => one.metadata.creationTimestamp <= newest);
  while (stuck.length > 0) {
    // The delete is conditional, so a Machine that has joined since the list is spared.
    await Promise.all(stuck.splice(0, AT_ONCE).map((machine) => kube.delete('machines', machine)));
  }
  await kube.patch('clusters', cluster, { annotations: { [RESTARTING]: null } });
}

export function plannedFor(cluster: Cluster, token: string): string | undefined {
  const [owner, newest] = cluster.metadata.annotations?.[RESTARTING]?.split(' ') ?? [];
  return owner === token ? newest : undefined;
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
