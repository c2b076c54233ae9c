// An operation's attempts, laid out in time. All times are milliseconds since the epoch.
import { KIND_RULES, removesCluster } from '../../rule/kinds.js';
import { clockRuns, PHASES, type Status } from '../../rule/status.js';
import type { Cluster, Operation, OperationEvent } from '../types.js';

export interface Span {
  /** The operation's status during the span. */
  status: Status;
  from: number;
  to: number;
}

export interface Attempt {
  number: number;
  began: number;
  /** The three phases as they were planned. */
  spans: Span[];
  /** When its clock stopped, and in which status. */
  end?: { at: number; status: Status };
}

/** Oldest first. An earlier attempt whose events have been dropped is left out. */
export function attemptsOf(operation: Operation): Attempt[] {
  const earlier = operation.events
    .filter(({ cause, attempt }) => (cause === 'submitted' || cause === 'restarted') && attempt < operation.attempt)
    .map((event) => layOut(operation, event.attempt, clockBegan(operation, event)));
  return [...earlier.filter(({ end }) => end), currentAttempt(operation)];
}

export function currentAttempt(operation: Operation): Attempt {
  return layOut(operation, operation.attempt, currentClockBegan(operation));
}

/** The first attempt may have kept the clock of an earlier operation. A restart begins a clock of its own. */
function clockBegan({ clockStartedAt, submittedAt }: Operation, began?: OperationEvent): number {
  return Date.parse(began?.cause === 'restarted' ? began.at : (clockStartedAt ?? submittedAt));
}

function currentClockBegan(operation: Operation): number {
  return clockBegan(
    operation,
    operation.events.findLast(({ cause }) => cause === 'restarted'),
  );
}

/** How much of a span has passed at `time`, from 0 to 1. */
export function elapsedFraction({ from, to }: Pick<Span, 'from' | 'to'>, time: number): number {
  return time >= to ? 1 : Math.max(0, (time - from) / (to - from));
}

/**
 * The API returns only the current attempt's deadlines. Every attempt has the same phase lengths, so an earlier
 * attempt's deadlines are the current ones, shifted back.
 */
function layOut(operation: Operation, number: number, began: number): Attempt {
  const events = operation.events.filter(({ attempt }) => attempt === number);
  const shift = began - currentClockBegan(operation);
  let from = began;
  const spans = PHASES.map((phase, index) => {
    const passed = events.find(({ cause, status }) => cause === 'timer' && status === phase);
    const deadline = passed ? Date.parse(passed.at) : Date.parse(operation.deadlines[phase]) + shift;
    // An autoscale from 0.1 that took over a clock has no `clockStartedAt`, and may have begun after a deadline.
    const span = {
      status: PHASES[index - 1] ?? KIND_RULES[operation.kind].firstStatus,
      from,
      to: Math.max(from, deadline),
    };
    from = span.to;
    return span;
  });
  const stop = events.find(({ status }) => !clockRuns(status));
  return { number, began, spans, end: stop && { at: Date.parse(stop.at), status: stop.status } };
}

export function latestFirst(operations: Operation[]): Operation[] {
  return operations.toSorted((one, other) => other.submittedAt.localeCompare(one.submittedAt));
}

/**
 * Leaves out the operations of an earlier cluster with the same name. With no cluster, it keeps those of the last one.
 * An operation from 0.1 does not name its cluster's id, so it counts unless an earlier cluster's delete came after it.
 */
export function ownedBy(cluster: Pick<Cluster, 'id'> | null, operations: Operation[]): Operation[] {
  const sorted = latestFirst(operations);
  const id = cluster?.id ?? sorted[0]?.clusterId;
  const earlier = sorted.filter((each) => (cluster ? each.clusterId !== id : each.id !== sorted[0]?.id));
  const deletedAt = earlier.find(({ kind, status }) => removesCluster(kind) && status === 'succeeded')?.submittedAt;
  return operations.filter(({ clusterId, submittedAt }) =>
    clusterId === undefined ? submittedAt > (deletedAt ?? '') : clusterId === id,
  );
}
