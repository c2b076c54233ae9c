// A cluster's record, and how it follows its operations and its core.
import { type Accounts, afterSnapshot, withoutHold } from './accounts.js';
import {
  type Group,
  groupNamed,
  groupsAfterReading,
  groupsAtCancel,
  groupsAtOpening,
  groupsAtSuccess,
} from './groups.js';
import { KIND_RULES, type Stage } from './kinds.js';
import { type Health, healthOf, mergeObserved, type ObservedState, sameObserved, type Snapshot } from './observed.js';
import { groupOf, type Operation } from './operation.js';
import { clockRuns, type ClusterStatus, isFinal, type Status } from './status.js';

/** What is known of one cluster, from its create to its delete. A group's `workers` is where it last stood settled. */
export interface ClusterRecord {
  id: string;
  name: string;
  core: string;
  stage: Stage;
  groups: Group[];
  /** The worst unfinished operation, which is all that a 0.1 API reads. */
  operation: Operation | null;
  /** Every unfinished operation, worst first. A record has this from its migration on. */
  operations?: Operation[];
  observed?: ObservedState;
  version?: string | null;
  /** The version of the last upgrade that was ordered. */
  orderedVersion?: string;
  createdAt?: string;
  /** The id by which the core knows an adopted cluster. It knows any other by `id`. */
  externalId?: string;
  accounts?: Accounts;
}

const BEST_FIRST: Status[] = ['slowing', 'pending', 'failed', 'error'];

export function idAtCore({ id, externalId }: { id: string; externalId?: string | null }): string {
  return externalId ?? id;
}

export function operationsOf({ operation, operations }: ClusterRecord): Operation[] {
  return operations ?? (operation ? [operation] : []);
}

/** The unfinished operation that takes the whole cluster. */
export function clusterWideOperation(record: ClusterRecord): Operation | undefined {
  return operationsOf(record).find((operation) => groupOf(operation) === undefined);
}

export function withOperations(record: ClusterRecord, unfinished: Operation[]): ClusterRecord {
  const rank = ({ status }: Operation): number => BEST_FIRST.indexOf(status);
  const age = ({ submittedAt }: Operation): number => Date.parse(submittedAt);
  const operations = [...unfinished].sort((a, b) => rank(b) - rank(a) || age(a) - age(b));
  return { ...record, operations, operation: operations[0] ?? null };
}

/** Makes sure that the record has the group of a scale that opens, which may be new, or known only to the core. */
export function withGroupOf(
  record: ClusterRecord,
  scale: Pick<Operation, 'kind' | 'target' | 'change'>,
): ClusterRecord {
  const name = groupOf(scale);
  if (name === undefined || !scale.change) return record;
  const recorded = record.groups.some((group) => group.name === name);
  const found = recorded ? undefined : groupNamed([], record.observed?.snapshot, name);
  return { ...record, groups: groupsAtOpening(found ? [...record.groups, found] : record.groups, name, scale.change) };
}

/** Returns null when the cluster never existed or has been deleted. */
export function statusOf(record: ClusterRecord | null): ClusterStatus | null {
  if (!record || (record.stage === 'deleted' && !record.operation)) return null;
  const { stage, operation } = record;
  if (!operation || isFinal(operation.status)) return stage === 'running' ? 'running' : 'canceled';
  return operation.status === 'processing' ? 'running' : operation.status;
}

/** The health under which a cluster is counted. One that was never built is not lost, and must not page anyone. */
export function countedHealth({ stage, observed }: ClusterRecord): Health {
  const neverBuilt = stage === 'unprovisioned' || (stage === 'canceled' && !observed?.snapshot?.place);
  const health = healthOf(observed);
  return health === 'missing' && neverBuilt ? 'unknown' : health;
}

/** Applies the state of an unfinished operation, and what it has read. Any other operation, or an older state, is ignored. */
export function applyOperation(record: ClusterRecord, operation: Operation | null | undefined): ClusterRecord {
  const known = operationsOf(record).find(({ id }) => id === operation?.id);
  if (!operation || !known) return record;
  const { kind, status, target, observed } = operation;
  if (!isFinal(status)) {
    if (operation.revision < known.revision) return record;
    const operations = operationsOf(record).map((each) => (each === known ? operation : each));
    return withOperations(applyObserved(record, observed), operations);
  }
  // A success without a read comes from 0.1, and confirms the target.
  const confirmed = new Map(status === 'succeeded' && !observed?.snapshot ? Object.entries(target) : []);
  const groups = record.groups.map((group) => ({ ...group, workers: confirmed.get(group.name) ?? group.workers }));
  const stage = KIND_RULES[kind].stageAfter[status] ?? record.stage;
  const others = operationsOf(record).filter((each) => each !== known);
  const ended = withOperations({ ...applyObserved({ ...record, groups }, observed), stage }, others);
  return afterEnd(ended, operation);
}

function afterEnd(record: ClusterRecord, operation: Operation): ClusterRecord {
  const { id, status, change, observed } = operation;
  const name = groupOf(operation);
  const apply = status === 'succeeded' ? groupsAtSuccess : groupsAtCancel;
  const ended = change && name !== undefined ? { ...record, groups: apply(record.groups, name, change) } : record;
  return status === 'succeeded' ? releaseHold(ended, id, observed?.snapshot) : ended;
}

/** `snapshot` is the reading that shows what the finished operation has left at the core. */
export function releaseHold(record: ClusterRecord, id: string, snapshot?: Snapshot): ClusterRecord {
  return record.accounts ? { ...record, accounts: withoutHold(record.accounts, id, snapshot) } : record;
}

export function applyObserved(record: ClusterRecord, read: ObservedState | undefined): ClusterRecord {
  if (!read) return record;
  const observed = mergeObserved(record.observed, read);
  const { snapshot } = observed;
  if (!snapshot?.exists || snapshot !== read.snapshot) return { ...record, observed };
  // A canceled provision or delete is no dead end for a cluster that stands ready.
  const stands = record.stage === 'canceled' && snapshot.ready && !snapshot.deleting && !clusterWideOperation(record);
  return {
    ...record,
    observed,
    groups: groupsAfter(record, snapshot),
    stage: stands ? 'running' : record.stage,
    version: snapshot.version ?? record.version,
    createdAt: record.externalId ? (snapshot.createdAt ?? record.createdAt) : (record.createdAt ?? snapshot.createdAt),
    ...(record.accounts && { accounts: afterSnapshot(record.accounts, snapshot) }),
  };
}

function groupsAfter(record: ClusterRecord, snapshot: Snapshot): Group[] {
  const [previous, targeted] = [record.observed?.snapshot, operationsOf(record).map(groupOf)];
  return groupsAfterReading(record.groups, { snapshot, previous, targeted, adopted: Boolean(record.externalId) });
}

/** Whether the read would change more than the record's times. */
export function isNews(record: ClusterRecord, read: ObservedState): boolean {
  const { stage, groups, observed } = applyObserved(record, read);
  return stage !== record.stage || groups.length !== record.groups.length || !sameObserved(observed, record.observed);
}

/** Whether the running operations publish all that is new in this read, so that the record need not be told. */
export function isWatched(record: ClusterRecord, read: ObservedState): boolean {
  const watched = operationsOf(record).flatMap((operation) =>
    clockRuns(operation.status) ? [groupOf(operation)] : [],
  );
  const names = Object.keys({ ...record.observed?.snapshot?.groups, ...read.snapshot?.groups });
  const others = names.filter((name) => !watched.includes(name));
  return watched.includes(undefined) || (watched.length > 0 && sameObserved(record.observed, read, others));
}
