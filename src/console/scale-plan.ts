// What the scale dialog proposes.
import { countsOf } from '../client/display/counts.js';
import type { Cluster, ClusterGroup } from '../client/index.js';
import { sizeOf } from '../rule/facts.js';
import { groupOf } from '../rule/operation.js';

/** An autoscaler at the core owns the size of the other groups. */
export function scalableGroups({ groups }: Cluster): ClusterGroup[] {
  return groups.filter(({ autoscaled }) => !autoscaled);
}

/** The group that holds up the worst operation, or else the first. */
export function proposedGroup(cluster: Cluster): ClusterGroup | undefined {
  const groups = scalableGroups(cluster);
  const heldUp = cluster.operations.flatMap((operation) =>
    groups.filter((group) => {
      if (operation.kind === 'scale') return groupOf(operation) === group.name;
      return countsOf(group).ready !== operation.target[group.name];
    }),
  );
  return heldUp[0] ?? groups[0];
}

/** A stuck provision is kept at the size that it reached. Otherwise the dialog starts from the group's size. */
export function proposedSize({ operation }: Cluster, group: ClusterGroup): number {
  const counts = countsOf(group);
  return operation?.kind === 'provision' ? Math.max(group.min, counts.ready) : sizeOf(counts);
}
