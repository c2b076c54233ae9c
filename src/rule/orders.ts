// What a cluster can be asked to do, and the operation that an admitted order opens.
import type { ClusterRecord } from './cluster.js';
import { clockStart, deadlinesFrom, type Phases, phasesFor, statusAt, type Timeouts } from './deadlines.js';
import { type GroupCounts, groupIn, type Sizes, sizeOf, sum } from './facts.js';
import type { Progress } from './goal.js';
import type { Group, GroupChange, GroupSettings } from './groups.js';
import { changesVersion, type Kind, KIND_RULES, removesCluster } from './kinds.js';
import { type Author, changed, type Clock, type Operation } from './operation.js';
import { PHASES, type Status, type Trigger } from './status.js';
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
  /** A 0.1 worker sends this to a 0.1 cluster, when the core's own autoscaler has already changed the size. */
  observed?: { clusterId: string; sequence: number };
}

/** Adds a group, or changes it and keeps the fields that are left out. */
export interface SetGroupOrder extends Partial<GroupSettings> {
  kind: 'set-group';
  group: string;
  workers?: number;
  supersede: boolean;
}

export interface RemoveGroupOrder {
  kind: 'remove-group';
  group: string;
  supersede: boolean;
}

export interface UpgradeOrder {
  kind: 'upgrade';
  version: string;
}

export type Order = ProvisionOrder | ScaleOrder | SetGroupOrder | RemoveGroupOrder | UpgradeOrder | { kind: 'delete' };

/** What a new operation is to do. */
export interface Plan {
  kind: Kind;
  trigger: Trigger;
  target: Sizes;
  change?: GroupChange;
  /** The goal's `addsAgain`. */
  addsAgain?: boolean;
  version?: string;
  clock?: Clock;
  /** The operation follows a change that was made at the core. */
  readOnly?: boolean;
  /** When that change was made, if the core says. The operation counts as submitted then. */
  since?: string;
}

export interface Submission extends Author {
  id: string;
  workflowId: string;
  at: number;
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
export function startingSizes(record: ClusterRecord, target: Sizes, change?: GroupChange): Sizes {
  const written = record.groups.filter((group) => Object.hasOwn(target, group.name) && !(change ?? group).autoscaled);
  return Object.fromEntries(written.map((group) => [group.name, lastCounts(record, group).total]));
}

/** Opens the planned operation. Its phases are fixed here, from the last reading, and restarts reuse them. */
export function openOperation(
  record: ClusterRecord,
  plan: Plan,
  { id, workflowId, at: now, by, actor, tenant }: Submission & { tenant: string },
  timeouts: Timeouts,
): { operation: Operation; phases: Phases } {
  const { kind, trigger, target, change, version, clock, readOnly, since } = plan;
  const at = clockStart(since, now);
  const targeted = record.groups.filter(({ name }) => Object.hasOwn(target, name));
  const missing = (group: Group): number => Math.max(0, (target[group.name] ?? 0) - lastCounts(record, group).ready);
  const addedWorkers = sum(targeted.map(missing));
  const progress = firstProgress(record, plan, targeted);
  const phases = phasesFor(kind, changesVersion(kind) ? progress.wanted : addedWorkers, timeouts);
  const { firstStatus } = KIND_RULES[kind];
  const timers = clock
    ? keptClock(clock, phases, at, firstStatus)
    : { status: firstStatus, deadlines: deadlinesFrom(at, phases) };
  const blank: Operation = {
    id,
    workflowId,
    tenant,
    cluster: record.name,
    clusterId: record.id,
    core: record.core,
    kind,
    trigger,
    ...timers,
    attempt: 1,
    target,
    addedWorkers,
    submittedAt: iso(at),
    finishedAt: null,
    progress,
    reason: null,
    actions: [],
    retrying: false,
    stopping: false,
    revision: 0,
    events: [],
    ...(readOnly && { readOnly }),
    ...(change && { change }),
    ...(version && { version, fromVersion: record.version ?? undefined }),
    ...(record.observed && { observed: record.observed }),
  };
  return { operation: changed(blank, { status: timers.status, cause: 'submitted', at, by, actor }), phases };
}

/** An upgrade and a delete take every worker, also in the groups that only the core knows. */
function firstProgress(record: ClusterRecord, { kind, target }: Plan, targeted: Group[]): Progress {
  const upgrades = changesVersion(kind);
  const takesAll = upgrades || removesCluster(kind);
  const recorded = (takesAll ? record.groups : targeted).map((each) => lastCounts(record, each));
  const snapshot = record.observed?.snapshot;
  const counts = takesAll && snapshot ? Object.values(snapshot.groups) : recorded;
  return {
    ready: upgrades ? 0 : sum(counts.map(({ ready }) => ready)),
    total: sum(counts.map(({ total }) => total)),
    wanted: sum(upgrades ? counts.map(sizeOf) : Object.values(target)),
    ...(upgrades && { upToDate: 0 }),
    message: null,
  };
}

/** A kept clock keeps its start. Its phases grow if the new target adds more workers, and never shrink. */
function keptClock(
  { deadlines: old, startedAt }: Clock,
  phases: Phases,
  at: number,
  firstStatus: Status,
): Pick<Operation, 'status' | 'deadlines' | 'clockStartedAt'> {
  const grown = startedAt ? deadlinesFrom(Date.parse(startedAt), phases) : old;
  const deadlines = PHASES.some((phase) => grown[phase] > old[phase]) ? grown : old;
  const passed = statusAt(deadlines, at) ?? firstStatus;
  // Only the operation's own timer leads to `error`, because it observes the cluster one last time.
  return { status: passed === 'error' ? 'pending' : passed, deadlines, clockStartedAt: startedAt };
}
