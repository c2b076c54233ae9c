import { type Deadlines, deadlinesFrom, type Phases } from './deadlines.js';
import type { Reason, Sizes } from './facts.js';
import type { Goal, Progress, StartingPoint } from './goal.js';
import type { GroupChange } from './groups.js';
import { type Kind, KIND_RULES } from './kinds.js';
import { LIMITS, truncate } from './limits.js';
import type { ObservedState } from './observed.js';
import { type Action, actionsIn, type Cause, clockRuns, isFinal, type Status, type Trigger } from './status.js';
import { iso } from './time.js';

/** Who asked for a change. */
export interface Author {
  /** The name of the API token, or of the user who signed in with OIDC. */
  by?: string;
  /** The end user for whom the caller says that it acts. */
  actor?: string;
}

/** The fields of an `Author` that are set, and no other. */
export function authorOf({ by, actor }: Author): Author {
  return { ...(by && { by }), ...(actor && { actor }) };
}

export interface OperationEvent extends Author {
  /** Counts an operation's events from 1. A gap shows where old ones were dropped. */
  sequence: number;
  at: string;
  attempt: number;
  status: Status;
  cause: Cause;
  reason?: Reason;
}

/** An operation as the `status` query and the API show it. One that 0.1 opened has no optional field until it migrates. */
export interface Operation {
  id: string;
  workflowId: string;
  cluster: string;
  kind: Kind;
  trigger: Trigger;
  status: Status;
  attempt: number;
  target: Sizes;
  addedWorkers: number;
  submittedAt: string;
  deadlines: Deadlines;
  progress: Progress;
  reason: Reason | null;
  actions: Action[];
  /** A retry has been accepted and its outcome is not known yet. */
  retrying: boolean;
  /** Grows with every change. */
  revision: number;
  events: OperationEvent[];
  tenant?: string;
  clusterId?: string;
  core?: string;
  finishedAt?: string | null;
  /** The operation is canceled, and its attempt has neither stopped nor been handed to the next operation to stop. */
  stopping?: boolean;
  /** The current attempt sends no job: it follows a change that was made at the core, or was restored from a backup. */
  readOnly?: boolean;
  /** Only for a scale that adds, changes or removes its group. */
  change?: GroupChange;
  /** Only for an upgrade: the version that it wants, and the one that ran at its submission. */
  version?: string;
  fromVersion?: string;
  /** When the clock began, if the operation took it over from an earlier one. A restart begins a clock of its own. */
  clockStartedAt?: string;
  /** What the operation last read from the core. A change of this alone is not a new revision. */
  observed?: ObservedState;
}

/** False for an operation that still runs 0.1's rule. */
export function isMigrated({ clusterId }: Operation): boolean {
  return clusterId !== undefined;
}

/** The one group that a scale takes. The other kinds take the whole cluster. */
export function groupOf({ kind, target }: Pick<Operation, 'kind' | 'target'>): string | undefined {
  return KIND_RULES[kind].scope === 'group' ? Object.keys(target)[0] : undefined;
}

/** Whether the operation may start an attempt without anyone asking again. */
export function isWriting({ status, retrying, readOnly }: Operation): boolean {
  return !readOnly && (clockRuns(status) || retrying);
}

/** A clock that a new operation takes over. `of` is the id of the operation that had it. */
export interface Clock {
  of: string;
  status: Status;
  deadlines: Deadlines;
  /** 0.1 did not pass this on. */
  startedAt?: string;
}

export function clockOf(operation: Operation): Clock {
  const { id, status, deadlines } = operation;
  return { of: id, status, deadlines, startedAt: iso(attemptBegan(operation)) };
}

export interface Change extends Author {
  status: Status;
  cause: Cause;
  at: number;
  reason?: Reason;
}

export function revised(operation: Operation, fields: Partial<Operation>): Operation {
  return { ...operation, ...fields, revision: operation.revision + 1 };
}

/** Records an event. Every event settles the retry that was under way, if any. */
export function changed(operation: Operation, { status, cause, at, reason, ...author }: Change): Operation {
  const sequence = (operation.events.at(-1)?.sequence ?? 0) + 1;
  const event = { sequence, at: iso(at), attempt: operation.attempt, status, cause, ...authorOf(author) };
  const migrated = isMigrated(operation);
  const kept = migrated && reason && { reason: { ...reason, message: truncate(reason.message, LIMITS.eventMessage) } };
  const events = [...operation.events, { ...event, ...kept }];
  if (events.length > LIMITS.events) events.splice(1, 1);
  const end = migrated &&
    isFinal(status) && { finishedAt: event.at, stopping: status === 'canceled' && !operation.readOnly };
  const actions = actionsIn(status);
  return revised(operation, { status, reason: reason ?? null, actions, retrying: false, events, ...end });
}

/** The next attempt, with fresh timers counted from the retry. */
export function restarted(operation: Operation, phases: Phases, retry: Author & { at: number }): Operation {
  const next = {
    ...operation,
    attempt: operation.attempt + 1,
    deadlines: deadlinesFrom(retry.at, phases),
    progress: { ...operation.progress, message: null },
  };
  return changed(next, { ...retry, status: KIND_RULES[operation.kind].firstStatus, cause: 'restarted' });
}

/**
 * An operation from a backup, which sends no more jobs. A waiting client may have seen later revisions than the backup
 * has, and would ignore any below them.
 */
export function restored(operation: Operation): Operation {
  return { ...operation, readOnly: true, retrying: false, revision: operation.revision + 1_000_000 };
}

/** Whether a person ordered the operation, although it only watches now. */
export function isRestoredOrder({ readOnly, trigger }: Pick<Operation, 'readOnly' | 'trigger'>): boolean {
  return readOnly === true && trigger === 'manual';
}

/** The final state of an operation whose workflow was terminated in Temporal, and so could record nothing. */
export function terminated(operation: Operation, at: number): Operation {
  if (isFinal(operation.status)) return operation;
  const message = 'Its workflow was ended in Temporal. The next operation on this cluster stops its attempt.';
  const ended = changed(operation, {
    status: 'canceled',
    cause: 'canceled',
    at,
    reason: { code: 'terminated', message },
  });
  return ended.stopping ? { ...ended, stopping: false } : ended;
}

/** When the current attempt's clock began: at the submission, at a retry, or with the operation that it came from. */
export function attemptBegan({ events, clockStartedAt, submittedAt }: Operation): number {
  return Date.parse(events.findLast(({ cause }) => cause === 'restarted')?.at ?? clockStartedAt ?? submittedAt);
}

export function tokenOf({ id, attempt }: Pick<Operation, 'id' | 'attempt'>): string {
  return `${id}-${attempt}`;
}

/** The token that may run at the core for the current attempt. An attempt that sends no job has none. */
export function ownTokens(operation: Pick<Operation, 'id' | 'attempt' | 'readOnly'>): string[] {
  return operation.readOnly ? [] : [tokenOf(operation)];
}

export function goalOf(operation: Operation, { from, overwrites, addsAgain }: StartingPoint = {}): Goal {
  const { kind, target, change, version } = operation;
  const wanted = { kind, target, token: tokenOf(operation), ...(change && { change }), ...(version && { version }) };
  return { ...wanted, from, overwrites, addsAgain };
}
