// What a cluster can be asked to do, and the operation that an admitted order opens.
import type { ClusterRecord, Group } from './cluster.js';
import { type Deadlines, deadlinesFrom, type Phases, phasesFor, type Timeouts } from './deadlines.js';
import { type GroupCounts, groupIn, type Sizes, sum } from './facts.js';
import { KIND_RULES, removesCluster } from './kinds.js';
import { changed, type Operation } from './operation.js';
import type { Status, Trigger } from './status.js';
import { iso } from './time.js';

export interface ProvisionOrder {
  kind: 'provision';
  clusterId: string;
  name: string;
  core: string;
  version: string | null;
  parameters: Record<string, unknown>;
  groups: Group[];
}

export interface ScaleOrder {
  kind: 'scale';
  group?: string;
  workers: number;
  trigger: Trigger;
  supersede: boolean;
  /** The size that the sender believes the group has at the core. */
  expectedWorkers?: number;
  /** Set when the core's own autoscaler has already changed the size. `sequence` grows with each change. */
  observed?: { clusterId: string; sequence: number };
}

export type Order = ProvisionOrder | ScaleOrder | { kind: 'delete' };

/** What a new operation is to do. */
export interface Plan {
  kind: Order['kind'];
  trigger: Trigger;
  target: Sizes;
  /** The running clock that the new operation takes over. `of` is the id of the operation that it replaces. */
  clock?: { of: string; status: Status; deadlines: Deadlines };
}

export interface Submission {
  id: string;
  workflowId: string;
  at: number;
  by?: string;
}

/** A cluster before its provision has confirmed any node. */
export function newCluster({ clusterId, name, core, groups, version }: ProvisionOrder, at: number): ClusterRecord {
  return {
    id: clusterId,
    name,
    core,
    stage: 'unprovisioned',
    groups: groups.map((group) => ({ ...group, workers: 0 })),
    operation: null,
    operations: [],
    version,
    createdAt: iso(at),
  };
}

/** The group's last reading. If the core has never answered, the group is taken to stand where it was last confirmed. */
export function lastCounts({ observed }: ClusterRecord, { name, workers }: Group): GroupCounts {
  return observed?.snapshot ? groupIn(observed.snapshot, name) : { ready: workers, total: workers };
}

/** The `total` of each group whose size an operation with this target writes. */
export function startingSizes(record: ClusterRecord, target: Sizes): Sizes {
  const written = record.groups.filter(({ name, autoscaled }) => Object.hasOwn(target, name) && !autoscaled);
  return Object.fromEntries(written.map((group) => [group.name, lastCounts(record, group).total]));
}

/** Opens the planned operation. Its phases are fixed here, from the last reading, and restarts reuse them. */
export function openOperation(
  record: ClusterRecord,
  { kind, trigger, target, clock }: Plan,
  { id, workflowId, at, by, tenant }: Submission & { tenant: string },
  timeouts: Timeouts,
): { operation: Operation; phases: Phases } {
  const targeted = record.groups.filter(({ name }) => Object.hasOwn(target, name));
  const missing = (group: Group): number => Math.max(0, (target[group.name] ?? 0) - lastCounts(record, group).ready);
  const addedWorkers = sum(targeted.map(missing));
  const counts = (removesCluster(kind) ? record.groups : targeted).map((group) => lastCounts(record, group));
  const phases = phasesFor(kind, addedWorkers, timeouts);
  const status = clock?.status ?? KIND_RULES[kind].firstStatus;
  const blank: Operation = {
    id,
    workflowId,
    tenant,
    cluster: record.name,
    clusterId: record.id,
    core: record.core,
    kind,
    trigger,
    status,
    attempt: 1,
    target,
    addedWorkers,
    submittedAt: iso(at),
    finishedAt: null,
    deadlines: clock?.deadlines ?? deadlinesFrom(at, phases),
    progress: {
      ready: sum(counts.map(({ ready }) => ready)),
      total: sum(counts.map(({ total }) => total)),
      wanted: sum(Object.values(target)),
      message: null,
    },
    reason: null,
    actions: [],
    retrying: false,
    stopping: false,
    revision: 0,
    events: [],
    ...(record.observed && { observed: record.observed }),
  };
  return { operation: changed(blank, { status, cause: 'submitted', at, by }), phases };
}
