// Compares a cluster of the backup with what its core shows now.
import { isDeepStrictEqual } from 'node:util';
import type { Read } from '../../activities/read.js';
import { leftoverTokens } from '../../rule/adoption.js';
import { entryOf, type Facts, factsIn, groupIn, sizeOf } from '../../rule/facts.js';
import { judge } from '../../rule/judge.js';
import { changesVersion, removesCluster } from '../../rule/kinds.js';
import { mergeObserved, type ObservedState, type Snapshot } from '../../rule/observed.js';
import { goalOf, groupOf, isRestoredOrder, type Operation, ownTokens } from '../../rule/operation.js';
import { sameVersion } from '../../rule/version.js';
import type { ClusterRecovery, OperationRecovery } from '../../workflows/definitions/payloads.js';
import type { OpenOperation, Subject } from './survey.js';

/** What is to be sent to a cluster's workflows. */
export interface Finding {
  subject: Subject;
  cluster: Omit<ClusterRecovery, 'policy'>;
  operations: (OpenOperation & { recovery: OperationRecovery })[];
  /** Why the core could not be read. */
  error?: string;
}

/** The last reading in the backup. */
export function lastReading({ record, operations }: Subject): ObservedState {
  return operations.reduce((last, { operation }) => mergeObserved(last, operation.observed), record?.observed ?? {});
}

/** Without a reading, the operations still stop writing. */
export function unread(subject: Subject, error: string): Finding {
  const operations = subject.operations.map((each) => ({ ...each, recovery: {} }));
  return {
    subject,
    cluster: { clusterId: subject.address.id, attempts: attemptsOf(subject, null) },
    operations,
    error,
  };
}

/** `replaced` says that a core lists a later cluster of this tenant and name. */
export function compare(subject: Subject, read: Read, replaced: boolean): Finding {
  const { answer, observed } = read;
  const facts = factsIn(answer);
  const before = lastReading(subject).snapshot;
  const gone = !facts && (replaced || wasDeleted(subject, read, before));
  const operations = subject.operations.map((each) => {
    const { operation } = each;
    const judged = judge(answer, { ...goalOf(operation, each), readOnly: true }, true, before);
    const outdated = judged.verdict !== 'matches' && (gone || hasMovedOn(operation, facts, before));
    return { ...each, recovery: { observation: { ...judged, observed }, outdated } };
  });
  const ended = operations
    .filter(({ recovery }) => recovery.outdated || recovery.observation.verdict === 'matches')
    .map(({ operation }) => operation.id);
  const changedParameters = (subject.record?.groups ?? [])
    .filter(({ name, parameters }) => !isDeepStrictEqual(parameters, groupIn(facts, name).parameters ?? parameters))
    .map(({ name }) => name);
  const { snapshot } = observed;
  const outcome = gone ? { gone } : { catchUp: snapshot && { snapshot, ended, changedParameters } };
  const cluster = { clusterId: subject.address.id, attempts: attemptsOf(subject, facts), ...outcome };
  return { subject, cluster, operations };
}

/** A cluster that was absent in the backup too, or that a failed attempt has rolled back, stays in sight. */
function wasDeleted({ record, operations }: Subject, { answer }: Read, before?: Snapshot): boolean {
  if (operations.some(({ operation }) => removesCluster(operation.kind))) return true;
  return answer === null && (before ? before.exists : record?.stage === 'running');
}

/**
 * Whether the core wants something that is neither the order's target nor what it wanted in the backup. Counts alone
 * never show that, because nodes come and go by themselves. The cluster replaces an operation that only follows.
 */
function hasMovedOn(operation: Operation, facts: Facts | null, before?: Snapshot): boolean {
  if (!facts || !before?.exists || (operation.readOnly && !isRestoredOrder(operation))) return false;
  const name = groupOf(operation);
  if (name !== undefined) return groupHasMovedOn(operation, name, facts, before);
  const { desiredVersion } = facts;
  const expected = [operation.version, before.desiredVersion].some((each) => sameVersion(each, desiredVersion));
  return changesVersion(operation.kind) && desiredVersion !== undefined && !expected;
}

function groupHasMovedOn({ target, change }: Operation, name: string, facts: Facts, before: Snapshot): boolean {
  const [now, then] = [entryOf(facts.groups, name), entryOf(before.groups, name)];
  if (!now) return then !== undefined && facts.ready && change?.action !== 'remove';
  const isNew = (value: number | undefined, ...known: unknown[]): boolean =>
    value !== undefined && !known.includes(value);
  if (!change?.autoscaled && isNew(now.desired, target[name], then && sizeOf(then))) return true;
  return change !== undefined && (['min', 'max'] as const).some((key) => isNew(now[key], change[key], then?.[key]));
}

/** Each order's attempt, the one that a lost retry would have begun, and whatever else the core says is running. */
function attemptsOf({ operations }: Subject, facts: Facts | null): ClusterRecovery['attempts'] {
  const known = operations.flatMap(({ operation, restartWrites }) => {
    const next = { id: operation.id, attempt: operation.attempt + 1, readOnly: operation.readOnly && !restartWrites };
    return [...ownTokens(operation), ...ownTokens(next)].map((token) => ({ token, group: groupOf(operation) }));
  });
  return [...known, ...(facts ? leftoverTokens(facts) : []).map((token) => ({ token }))];
}
