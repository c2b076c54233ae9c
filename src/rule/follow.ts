// How a change that was made at the core becomes an operation. Each decision compares the last reading with what the
// record has accounted for, so a reading that is missed or repeated does no harm.
import { type Abandoned, type Accounts, incarnationOf, NO_ACCOUNTS } from './accounts.js';
import { type ClusterRecord, operationsOf, statusOf } from './cluster.js';
import { entryOf, groupIn, isSettled, sizesOf } from './facts.js';
import { changesVersion, removesCluster } from './kinds.js';
import type { Snapshot } from './observed.js';
import { clockOf, groupOf, isRestoredOrder, type Operation } from './operation.js';
import type { Plan } from './orders.js';
import type { Following } from './policy.js';
import { clockRuns } from './status.js';
import { iso } from './time.js';
import { isVersion, sameVersion } from './version.js';

/** At most one action, and what the record has accounted for once it is done. */
export interface Step {
  /** This operation replaces those in its way. */
  open?: Plan;
  /** This operation ends, because the core no longer works towards its target. */
  abandon?: Operation;
  /** The nodes of this operation in `error` have come. */
  resync?: Operation;
  group?: { name: string; size: number; abandoned?: Abandoned };
  provisioned?: string;
  version?: string;
}

/** What a step for one group is decided from. */
interface Change {
  name: string;
  trigger: 'autoscale' | 'external';
  ready: number;
  desired: number;
  settled: boolean;
  /** The `desired` that the record has accounted for. */
  last: number;
  /** The unfinished operation that follows the group. */
  operation?: Operation;
  abandoned?: Abandoned;
  /** `abandoned` is too old to count. */
  expired: boolean;
  now: number;
}

/** Null when the record has followed everything that its last reading shows. */
export function nextStep(record: ClusterRecord, following: Following, now: number): Step | null {
  const { snapshot, failedAt } = record.observed ?? {};
  if (!snapshot?.exists || failedAt || !statusOf(record)) return null;
  const accounts = record.accounts ?? NO_ACCOUNTS;
  const step = following.discover ? clusterStep(record, snapshot, accounts) : null;
  if (step || snapshot.deleting || record.stage !== 'running' || operationsOf(record).some(takesAllGroups)) return step;
  const upgrade = following.discover ? upgradeStep(record, snapshot, accounts) : null;
  return upgrade ?? firstGroupStep(record, snapshot, following, now);
}

function isOrder(operation: Operation): boolean {
  return !operation.readOnly || isRestoredOrder(operation);
}

/** A provision or a delete. */
function takesAllGroups(operation: Pick<Operation, 'kind' | 'target'>): boolean {
  return groupOf(operation) === undefined && !changesVersion(operation.kind);
}

/** A version that keeps changing must not hide a stall, so an upgrade that has not got there passes on its clock. */
function upgradeStep(record: ClusterRecord, { version, desiredVersion }: Snapshot, accounts: Accounts): Step | null {
  if (!isVersion(version) || !isVersion(desiredVersion)) return null;
  const old = operationsOf(record).find(({ kind }) => changesVersion(kind));
  const ordered = (old && isOrder(old)) || accounts.holds.some((hold) => groupOf(hold) === undefined);
  if (ordered || sameVersion(desiredVersion, accounts.version ?? version)) return null;
  const clock = old && clockRuns(old.status) && !sameVersion(version, old.version) ? clockOf(old) : undefined;
  const open: Plan = {
    kind: 'upgrade',
    trigger: 'external',
    target: {},
    version: desiredVersion,
    readOnly: true,
    clock,
  };
  return { open, version: desiredVersion };
}

function firstGroupStep(record: ClusterRecord, snapshot: Snapshot, following: Following, now: number): Step | null {
  for (const name of new Set([...record.groups.map((group) => group.name), ...Object.keys(snapshot.groups)])) {
    const change = changeOf(record, snapshot, name, following, now);
    const found = change && groupStep(change);
    if (found) return found;
  }
  return null;
}

function clusterStep(record: ClusterRecord, snapshot: Snapshot, accounts: Accounts): Step | null {
  const wide = operationsOf(record).find(takesAllGroups);
  // A provision that Dogwatch ordered may be rolling back, and its failure has to stay in sight.
  if (wide && isOrder(wide)) return null;
  if (wide && removesCluster(wide.kind)) return snapshot.deleting ? null : { abandon: wide };
  if (accounts.holds.some((hold) => takesAllGroups(hold) && hold.id !== wide?.id)) return null;
  if (snapshot.deleting) {
    const open: Plan = { kind: 'delete', trigger: 'external', target: {}, readOnly: true, since: snapshot.deletedAt };
    return accounts.deleting ? null : { open };
  }
  return record.externalId === undefined ? null : provisionStep(snapshot, accounts);
}

function provisionStep(snapshot: Snapshot, accounts: Accounts): Step | null {
  const provisioned = incarnationOf(snapshot, accounts);
  if (snapshot.ready || snapshot.provisioned || accounts.provisioned === provisioned) return null;
  const [target, since] = [sizesOf(snapshot), snapshot.createdAt];
  return { open: { kind: 'provision', trigger: 'external', target, readOnly: true, since }, provisioned };
}

/** Null for a group that is not followed, or that one of Dogwatch's own orders has for now. */
function changeOf(
  record: ClusterRecord,
  snapshot: Snapshot,
  name: string,
  following: Following,
  now: number,
): Change | null {
  const { sizes, abandoned: all } = record.accounts ?? NO_ACCOUNTS;
  const recorded = record.groups.find((group) => group.name === name);
  const operation = operationsOf(record).find((each) => groupOf(each) === name);
  const listed = entryOf(snapshot.groups, name);
  const { autoscaled } = { ...recorded, ...listed };
  // A group that has left the core ends the operation that follows it, as a scale to 0.
  const desired = listed ? listed.desired : operation && 0;
  if (desired === undefined || !(autoscaled || following.discover) || isOrdered(record, name, operation)) return null;
  const counts = groupIn(snapshot, name);
  const abandoned = entryOf(all, name);
  return {
    name,
    trigger: autoscaled ? 'autoscale' : 'external',
    ready: counts.ready,
    desired,
    settled: isSettled(counts),
    last: entryOf({ ...operation?.target, ...sizes }, name) ?? recorded?.workers ?? 0,
    operation,
    abandoned,
    expired: abandoned !== undefined && now - Date.parse(abandoned.at) >= following.abandonedFor,
    now,
  };
}

function isOrdered({ accounts, groups }: ClusterRecord, name: string, operation?: Operation): boolean {
  if (accounts?.holds.some((hold) => takesAllGroups(hold) || groupOf(hold) === name)) return true;
  if (operation && (operation.change || isRestoredOrder(operation))) return true;
  // An operation with which 0.1 followed an autoscaler has no `readOnly`.
  const autoscaled = groups.some((group) => group.name === name && group.autoscaled);
  return operation !== undefined && operation.readOnly === undefined && !autoscaled;
}

function groupStep(change: Change): Step | null {
  const { name, operation, abandoned, ready, desired, last, expired } = change;
  if (operation && !clockRuns(operation.status) && (abandoned || gaveUp(operation, change))) {
    return stalledStep(operation, change);
  }
  if (operation && gaveUp(operation, change)) return abandonStep(operation, change, abandonedNow(operation, change));
  if (abandoned && (expired || ready > abandoned.ready)) return { group: { name, size: last } };
  if (desired === last) return null;
  return operation?.target[name] === desired ? { group: { name, size: desired } } : openStep(change);
}

/** Whether the autoscaler has taken this scale-up back. */
function gaveUp({ trigger, addedWorkers, target }: Operation, { name, desired, ready }: Change): boolean {
  return trigger === 'autoscale' && addedWorkers > 0 && desired <= ready && desired < (target[name] ?? 0);
}

/** Undefined if a node came, because then the stall is over. */
function abandonedNow(operation: Operation, { name, ready, now, abandoned }: Change): Abandoned | undefined {
  const before = abandoned?.ready ?? (operation.target[name] ?? 0) - operation.addedWorkers;
  return ready > before ? undefined : { at: iso(now), ready, clock: clockOf(operation) };
}

/** The ready nodes count as accounted for, so a `desired` below them opens a scale-down next. */
function abandonStep(operation: Operation, { name, ready }: Change, abandoned?: Abandoned): Step {
  return { abandon: operation, group: { name, size: ready, abandoned } };
}

/** A scale-up in `error` outlasts its autoscaler's tries, until nodes come or the autoscaler has stopped trying. */
function stalledStep(operation: Operation, change: Change): Step | null {
  const { name, ready, desired, last, settled, abandoned, expired } = change;
  const stalled = abandonedNow(operation, change);
  if (stalled && (desired !== last || ready !== abandoned?.ready)) {
    return { group: { name, size: desired, abandoned: stalled } };
  }
  if (stalled) return expired && desired <= ready ? abandonStep(operation, change) : null;
  if (desired === operation.target[name]) return settled ? { resync: operation, group: { name, size: desired } } : null;
  return gaveUp(operation, change) ? abandonStep(operation, change) : openStep({ ...change, abandoned: undefined });
}

/** A size that keeps changing must not hide a stall, so the new operation keeps a clock that runs, or was abandoned. */
function openStep({ name, trigger, ready, desired, operation, abandoned }: Change): Step {
  const triesAgain = abandoned !== undefined && desired > ready;
  const running = operation && clockRuns(operation.status) ? clockOf(operation) : undefined;
  const clock = triesAgain ? abandoned.clock : running;
  return {
    open: { kind: 'scale', trigger, target: { [name]: desired }, readOnly: true, clock },
    group: { name, size: desired, abandoned: triesAgain ? undefined : abandoned },
  };
}
