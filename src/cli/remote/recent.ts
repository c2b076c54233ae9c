import { latestFirst, ownedBy } from '../../client/display/timeline.js';
import type { Cluster, Dogwatch, Operation } from '../../client/index.js';
import { groupOf } from '../../rule/operation.js';

/**
 * The latest finished operation, and older ones that may still be stopping. A list may lag, so each is read again.
 * With a group, only that group's scales count.
 */
export async function recentOperations(api: Dogwatch, cluster: Cluster, group?: string): Promise<Operation[]> {
  const { name, tenant, operations } = cluster;
  const { items } = await api.forTenant(tenant).operations({ cluster: name, limit: group === undefined ? 10 : 100 });
  const finished = latestFirst(ownedBy(cluster, items))
    .filter(({ id }) => operations.every((open) => open.id !== id))
    .filter((operation) => group === undefined || groupOf(operation) === group);
  const wanted = finished.filter(({ stopping, actions }, index) => index === 0 || stopping || actions.length > 0);
  return Promise.all(wanted.map(({ id }) => api.operation(id)));
}
