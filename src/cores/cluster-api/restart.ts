// Writing the same spec again changes nothing, so a restart replaces the Machines that are stuck.
import { sameVersion } from '../../rule/version.js';
import { type Job, StartRefused } from '../core.js';
import { removes } from './edits.js';
import { CLUSTER_PAUSED } from './facts.js';
import { type Group, pauseOf } from './groups.js';
import { hasJoined, isControlPlane, isReady } from './machines.js';
import { type ClusterObjects, isPaused, type Kube, type Machine } from './objects.js';

const MAX_CONCURRENT_DELETES = 10;
/** The version that Cluster API is rolling out now, in an upgrade that takes several steps. */
const UPGRADE_STEP = 'topology.internal.cluster.x-k8s.io/upgrade-step';

/** The Machines that this job replaces. It refuses a restart while nothing would create their replacements. */
export function stuckMachines(objects: ClusterObjects, targeted: Group[], job: Job): Machine[] {
  if (job.attempt === 1) return [];
  const { cluster } = objects;
  const paused = isPaused(cluster) ? CLUSTER_PAUSED : targeted.map(pauseOf).find(Boolean);
  if (paused) throw new StartRefused('paused', `${paused} Resume it, and retry.`);
  return candidatesOf(objects, targeted, job).filter(
    (machine) => !hasJoined(machine) && !machine.metadata.deletionTimestamp && !isPaused(machine),
  );
}

function candidatesOf(objects: ClusterObjects, targeted: Group[], job: Job): Machine[] {
  const { metadata, status } = objects.cluster;
  // Until there is a control plane, the workers are waiting and not stuck.
  if (!status?.initialization?.controlPlaneInitialized) return firstControlPlaneMachine(objects, job);
  const workers = targeted.flatMap(({ name, machines }) => (removes(job, name) ? [] : machines));
  if (job.kind !== 'upgrade') return workers;
  const isNew = ({ spec }: Machine): boolean =>
    [job.version, metadata.annotations?.[UPGRADE_STEP]].some((version) => sameVersion(spec?.version, version));
  return [...workers, ...spareControlPlaneMachine(objects)].filter(isNew);
}

/**
 * A Machine without a node may still hold a voting etcd member, which Cluster API cannot name and so does not remove
 * first. The rest keep their quorum without that member only if they are at least two, and all ready.
 */
function spareControlPlaneMachine({ cluster, machines }: ClusterObjects): Machine[] {
  const controlPlane = machines.filter(isControlPlane);
  const unready = controlPlane.filter((machine) => !isReady(machine));
  return unready.length === 1 && controlPlane.length >= 3 && cluster.spec.controlPlaneRef ? unready : [];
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
