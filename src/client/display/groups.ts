// What the CLI and the console know of a group before they change it.
import { sizeOf } from '../../rule/facts.js';
import { groupOf } from '../../rule/operation.js';
import type { Cluster, ClusterGroup } from '../types.js';
import { countsOf } from './counts.js';

export type OrderedGroup = Pick<ClusterGroup, 'workers' | 'min' | 'max' | 'parameters'> & { autoscaled: boolean };

/** What the API keeps for each field that a change leaves out. An unfinished order of the group counts. */
export function lastOrdered({ operations }: Cluster, group: ClusterGroup): OrderedGroup {
  const own = operations.find(
    (each) => groupOf(each) === group.name && !each.readOnly && each.change?.action !== 'remove',
  );
  const { min, max, autoscaled = false, parameters = group.parameters } = own?.change ?? group;
  const ordered = autoscaled ? undefined : own?.target[group.name];
  return { workers: ordered ?? sizeOf(countsOf(group)), min, max, autoscaled, parameters };
}

/** The API shows only parameters that were ordered, and an adopted cluster's group may have others at its core. */
export function mayHaveUnknownParameters(cluster: Cluster, group: ClusterGroup): boolean {
  return cluster.externalId !== null && !group.adding && !lastOrdered(cluster, group).parameters;
}

/** Such as ["autoscaled"]. */
export function remarksOn({ autoscaled, adding, canceledChange }: ClusterGroup): string[] {
  const doubt = canceledChange && `a change was canceled, so the core may have other ${canceledChange}`;
  return [autoscaled && 'autoscaled', adding && 'being added', doubt].filter((remark) => typeof remark === 'string');
}
