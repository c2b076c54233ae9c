// A cluster as the API shows it.
import { inTheWayOfUpgrade } from './admit-upgrade.js';
import { type ClusterRecord, clusterWideOperation, operationsOf, statusOf } from './cluster.js';
import { type GroupCounts, groupIn } from './facts.js';
import type { Group } from './groups.js';
import { changesVersion, removesCluster } from './kinds.js';
import { countsOf, type Health, healthOf } from './observed.js';
import type { Operation } from './operation.js';
import { hasFeature, type Policy } from './policy.js';
import { type ClusterStatus, offersRetry } from './status.js';
import { isUpgrading } from './version.js';

export const CLUSTER_ACTIONS = ['scale', 'groups', 'upgrade', 'delete'] as const;
export type ClusterAction = (typeof CLUSTER_ACTIONS)[number];

export interface Cluster extends Pick<ClusterRecord, 'id' | 'name' | 'core' | 'operation'> {
  tenant: string;
  status: ClusterStatus;
  version: string | null;
  /** Only while the core works towards another version than `version`. */
  desiredVersion?: string;
  createdAt: string | null;
  externalId: string | null;
  health: Health;
  observedAt: string | null;
  /** A group has no counts until the core has been read. */
  groups: (Group & Partial<GroupCounts>)[];
  operations: Operation[];
  actions: ClusterAction[];
  link?: string;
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
    ...(snapshot && isUpgrading(snapshot) && { desiredVersion: snapshot.desiredVersion }),
    createdAt: record.createdAt ?? null,
    externalId: record.externalId ?? null,
    health: healthOf(observed),
    observedAt: snapshot?.at ?? null,
    groups: record.groups.map((group) => ({ ...group, ...(snapshot && countsOf(groupIn(snapshot, group.name))) })),
    operation,
    operations: operationsOf(record),
    actions: actionsOf(record),
    ...(snapshot?.link && { link: snapshot.link }),
  };
}

/** Leaves out the actions that the cluster's core does not allow. */
export function withActionsOfCore<View extends Cluster>(view: View, policy: Policy): View {
  const allowed = (action: ClusterAction): boolean =>
    action === 'groups' || action === 'upgrade' ? hasFeature(policy, view.core, action) === true : true;
  return { ...view, actions: policy.readOnly?.includes(view.core) ? [] : view.actions.filter(allowed) };
}

function actionsOf(record: ClusterRecord): ClusterAction[] {
  const wide = clusterWideOperation(record);
  if (wide && removesCluster(wide.kind)) return [];
  const running = record.stage === 'running';
  const resizable = wide ? offersRetry(wide.status) && !changesVersion(wide.kind) : running;
  const offered: Record<ClusterAction, boolean> = {
    scale: resizable && record.groups.some(({ autoscaled }) => !autoscaled),
    groups: running && !wide,
    upgrade: running && !inTheWayOfUpgrade(record),
    delete: true,
  };
  return CLUSTER_ACTIONS.filter((action) => offered[action]);
}
