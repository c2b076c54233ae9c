// Whether a cluster has been up once. Cluster API records that for the control plane, but not for the workers.
import { nodeCountsOf } from './group-facts.js';
import { desiredOf, type Group } from './groups.js';
import { type Cluster, conditionOf, isInitialized } from './objects.js';

/** Objects that are applied together, and their first conditions, appear within this time of each other. */
const SAME_MOMENT_MS = 10_000;

/**
 * True once the control plane is initialized, some workers have come, and so have those of every group that the cluster
 * began with. A group that was added later is a change to a running cluster.
 */
export function isProvisioned(cluster: Cluster, groups: Group[]): boolean {
  if (!isInitialized(cluster)) return false;
  const initializedAt = Date.parse(conditionOf(cluster, 'ControlPlaneInitialized')?.lastTransitionTime ?? '') || 0;
  const beginning = Math.max(initializedAt, Math.min(...groups.map(createdAt)) + SAME_MOMENT_MS);
  const wanted = groups.filter((group) => desiredOf(group) > 0);
  const missing = wanted.filter((group) => !hasBeenUp(group, initializedAt));
  if (missing.length === wanted.length) return wanted.length === 0;
  return !missing.some((group) => conditionOf(group.object, 'Available') && createdAt(group) <= beginning);
}

/**
 * A group that is short of nodes has been up if `Available` changed at a time when the group could have had nodes. That
 * holds even if its Machines have all been replaced since. A MachinePool may have no such condition.
 */
function hasBeenUp(group: Group, initializedAt: number): boolean {
  const { ready, joined } = nodeCountsOf(group);
  const available = conditionOf(group.object, 'Available');
  if (!available) return ready > 0;
  if (available.status === 'True' || (ready > 0 && joined >= desiredOf(group))) return true;
  return Date.parse(available.lastTransitionTime ?? '') > Math.max(initializedAt, createdAt(group) + SAME_MOMENT_MS);
}

function createdAt({ object }: Group): number {
  return object ? Date.parse(object.metadata.creationTimestamp) : Infinity;
}
