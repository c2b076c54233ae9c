// A cluster as the API shows it.
import { type ClusterRecord, clusterWideOperation, type Group, operationsOf, statusOf } from './cluster.js';
import { type GroupCounts, groupIn } from './facts.js';
import { removesCluster } from './kinds.js';
import { countsOf, type Health, healthOf } from './observed.js';
import type { Operation } from './operation.js';
import { type ClusterStatus, offersRetry } from './status.js';

export const CLUSTER_ACTIONS = ['scale', 'delete'] as const;
export type ClusterAction = (typeof CLUSTER_ACTIONS)[number];

export interface Cluster extends Pick<ClusterRecord, 'id' | 'name' | 'core' | 'operation'> {
  tenant: string;
  status: ClusterStatus;
  version: string | null;
  createdAt: string | null;
  externalId: string | null;
  health: Health;
  observedAt: string | null;
  /** A group has no counts until the core has been read. */
  groups: (Group & Partial<GroupCounts>)[];
  operations: Operation[];
  actions: ClusterAction[];
}

/** Returns null when the cluster never existed or has been deleted. */
export function viewOf(record: ClusterRecord | null, tenant: string): Cluster | null {
  const status = statusOf(record);
  if (!record || !status) return null;
  const { id, name, core, operation, observed } = record;
  const snapshot = observed?.snapshot;
  return {
    id,
    name,
    status,
    core,
    tenant,
    version: record.version ?? null,
    createdAt: record.createdAt ?? null,
    externalId: record.externalId ?? null,
    health: healthOf(observed),
    observedAt: snapshot?.at ?? null,
    groups: record.groups.map((group) => ({ ...group, ...(snapshot && countsOf(groupIn(snapshot, group.name))) })),
    operation,
    operations: operationsOf(record),
    actions: actionsOf(record),
  };
}

function actionsOf(record: ClusterRecord): ClusterAction[] {
  const wide = clusterWideOperation(record);
  if (wide && removesCluster(wide.kind)) return [];
  const open = wide ? offersRetry(wide.status) : record.stage === 'running';
  return open && record.groups.some(({ autoscaled }) => !autoscaled) ? ['scale', 'delete'] : ['delete'];
}
