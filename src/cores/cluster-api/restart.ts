// Writing the same spec again changes nothing, so a restart replaces the Machines that are stuck.
import { type Job, StartRefused } from '../core.js';
import { CLUSTER_PAUSED } from './facts.js';
import { type Group, pauseOf } from './groups.js';
import { hasJoined, isControlPlane } from './machines.js';
import { type ClusterObjects, isPaused, type Kube, type Machine } from './objects.js';

const MAX_CONCURRENT_DELETES = 10;

/** The Machines that this job replaces. It refuses a restart while nothing would create their replacements. */
export function stuckMachines(objects: ClusterObjects, targeted: Group[], job: Job): Machine[] {
  if (job.attempt === 1) return [];
  const { cluster } = objects;
  const paused = isPaused(cluster) ? CLUSTER_PAUSED : targeted.map(pauseOf).find(Boolean);
  if (paused) throw new StartRefused('paused', `${paused} Resume it, and retry.`);
  // Until there is a control plane, the workers are waiting and not stuck.
  const candidates = cluster.status?.initialization?.controlPlaneInitialized
    ? targeted.flatMap(({ machines }) => machines)
    : firstControlPlaneMachine(objects, job);
  return candidates.filter(
    (machine) => !hasJoined(machine) && !machine.metadata.deletionTimestamp && !isPaused(machine),
  );
}

/**
 * A control plane that was never initialized holds no data. A restored Cluster has no status for a while either, so
 * any sign of an earlier life keeps the Machine. Without a control plane provider, nothing would replace the Machine.
 */
function firstControlPlaneMachine({ cluster, machines }: ClusterObjects, job: Job): Machine[] {
  const controlPlane = machines.filter(isControlPlane);
  const isFirst = job.kind === 'provision' && controlPlane.length === 1 && !machines.some(hasJoined);
  return isFirst && cluster.spec.controlPlaneRef ? controlPlane : [];
}

/** Each delete is conditional, so a Machine that has joined since it was read is not deleted. */
export async function deleteMachines(kube: Kube, machines: Machine[]): Promise<void> {
  for (let from = 0; from < machines.length; from += MAX_CONCURRENT_DELETES) {
    const batch = machines.slice(from, from + MAX_CONCURRENT_DELETES);
    await Promise.all(batch.map((machine) => kube.delete('machines', machine)));
  }
}
