// Text about a cluster's real nodes and health, which the CLI and the console share.
import { type GroupCounts, sizeOf, sum } from '../../rule/facts.js';
import { changesVersion } from '../../rule/kinds.js';
import { groupOf } from '../../rule/operation.js';
import type { Cluster, ClusterGroup, Health } from '../types.js';

export const HEALTH_MEANINGS: Record<Health, string> = {
  ok: 'The cluster and all its nodes are ready.',
  degraded: 'The cluster is not ready, or is short of ready nodes.',
  missing: 'The core has no such cluster.',
  unknown: 'The core could not be read.',
};

/** Such as "1 operation" or "2 operations". */
export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatNodes(count: number, adjective = ''): string {
  return formatCount(count, `${adjective} node`.trim());
}

/** Until the core has been read, a group is taken to stand where it last settled, as the API takes it. */
export function countsOf({ workers, ready = workers, total = workers, desired }: ClusterGroup): GroupCounts {
  return { ready, total, desired };
}

/** How many worker nodes exist, ready or not. */
export function workersOf({ groups }: Cluster): number {
  return sum(groups.map((group) => countsOf(group).total));
}

export function readyOf({ groups }: Cluster): number {
  return sum(groups.map((group) => countsOf(group).ready));
}

/** Such as "12 of 13 nodes ready". */
export function summaryOf(cluster: Cluster): string {
  if (cluster.observedAt === null) return 'not read yet';
  if (cluster.health === 'missing') return 'no nodes';
  const sizes = cluster.groups.map(countsOf).map((group) => Math.max(group.total, sizeOf(group)));
  return `${readyOf(cluster)} of ${formatNodes(sum(sizes))} ready`;
}

/** Whether the cluster's health is worth a warning. It is not if the unfinished operations account for it. */
export function isUnhealthy({ health, observedAt, operations, groups }: Cluster): boolean {
  if (health === 'unknown') return observedAt !== null;
  // A provision or a delete passes through any health, and an upgrade through any but `missing`.
  if (health === 'missing' && operations.some(({ kind }) => changesVersion(kind))) return true;
  const scaling = operations.map(groupOf);
  if (health === 'ok' || scaling.includes(undefined)) return false;
  const short = groups.filter((group) => countsOf(group).ready < sizeOf(countsOf(group)));
  return short.length === 0 || short.some(({ name }) => !scaling.includes(name));
}

/** Such as "has 13 nodes, 10 of them ready, so this removes 7". */
export function describeResize({ ready, total, desired = total }: GroupCounts, target: number): string {
  const state = [
    `has ${formatNodes(total)}`,
    ready !== total && `${ready} of them ready`,
    desired !== total && `on the way to ${desired}`,
  ];
  const change = target > total ? `adds ${target - total}` : `removes ${total - target}`;
  return `${state.filter(Boolean).join(', ')}, so this ${target === total ? 'adds and removes none' : change}`;
}
