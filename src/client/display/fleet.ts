// What the CLI's and the console's lists of clusters share.
import { type ClusterStatus, PHASES } from '../../rule/status.js';
import type { Cluster, Sync } from '../types.js';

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

/** A fleet whose core cannot be listed would otherwise look empty, or at rest. */
export function warningsOf({ failing }: Sync): string[] {
  return failing.map(
    ({ core, message }) =>
      `The core ${core} cannot be listed, so clusters may be missing here or out of date. ${message}`,
  );
}
