// What the CLI's and the console's lists of clusters share.
import { type ClusterStatus, PHASES } from '../../rule/status.js';
import type { Cluster } from '../types.js';

export const WORST_FIRST: ClusterStatus[] = [
  'error',
  'failed',
  'pending',
  'slowing',
  'provisioning',
  'deleting',
  'canceled',
  'running',
];

/** The cluster's operation has failed, or has passed a deadline. */
export function isStuck(status: ClusterStatus): boolean {
  return status === 'failed' || PHASES.some((phase) => phase === status);
}

/** Two tenants may each have a cluster of one name. */
export function keyOf({ tenant, name }: Pick<Cluster, 'tenant' | 'name'>): string {
  return `${tenant}/${name}`;
}
