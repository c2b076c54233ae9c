// A stall stays in sight until its nodes come, or a person or a newer order for its group ends it.
import { isDeepStrictEqual as same } from 'node:util';
import { awaitsRetry, GROWTH, type Order, PHASES, type View } from '../journal.js';
import {
  askedAt,
  countsIn,
  endedAt,
  type Evidence,
  groupBy,
  groupsIn,
  hasArrived,
  hasChanged,
  hasUpgraded,
  isLater,
  isSettled,
  sizeOf,
  sum,
} from './evidence.js';

/** Mildest first. */
const STALLS = ['slowing', 'pending', 'failed', 'error'];

export const noStallLeavesSight = [
  unaskedEndings,
  hiddenOperations,
  movedDeadlines,
  falseSuccesses,
  falseChanges,
  falseFailures,
];

function* unaskedEndings(evidence: Evidence) {
  const cancels = new Set(evidence.journal.cancels);
  for (const { end } of evidence.outcomes) {
    if (end.status !== 'canceled') continue;
    const asked = end.events.at(-1).cause === 'canceled' ? cancels.has(end.id) : mayReplace(evidence, end);
    if (!asked) yield `${end.id} was canceled, and nobody had asked for that`;
  }
}

/** The order that an operation names as its successor. */
function successorOf(evidence: Evidence, { reason }): Order | undefined {
  return reason?.code === 'superseded' ? evidence.orderOf(reason.message.match(/operation ([\w-]+)/)?.[1]) : undefined;
}

function mayReplace(evidence: Evidence, end) {
  const successor = successorOf(evidence, end);
  if (!successor || successor.cluster !== evidence.orderOf(end.id)!.cluster) return false;
  const { kind, target, core, trigger, supersede, sentAt } = successor;
  if (kind === 'delete' || Object.keys(target).some((group) => group in end.target)) return true;
  const before = end.events.at(-2);
  // Only an upgrade replaces an upgrade, and only a stalled one. A retry may restart it just as it is replaced.
  const stalled = awaitsRetry(before) || before.cause === 'restarted';
  if (kind === 'upgrade' || end.kind === 'upgrade') return kind === end.kind && stalled;
  // A person may supersede another group's scale only on a core that runs one at a time, and only while that scale runs.
  const ran = !awaitsRetry(before) || !wasShown(evidence, end, sentAt) || wasRetried(evidence, end);
  return core !== 'concurrent' && trigger !== 'autoscale' && supersede && ran;
}

/** Whether the API had shown the operation's last status but one by this time. */
function wasShown({ journal }: Evidence, { id, events }, time: number) {
  const { sequence } = events.at(-2);
  return journal.reads.some(
    ({ at, operation }) => operation.id === id && at <= time && operation.events.at(-1).sequence === sequence,
  );
}

/** Whether a retry was still under way when the operation ended. One that was sent again can apply a second time. */
function wasRetried({ journal }: Evidence, { id, events }) {
  const { sequence } = events.at(-2);
  return (
    journal.signals.some(({ operation, after }) => operation === id && after === sequence) ||
    journal.reads.some(({ operation: it }) => it.id === id && it.retrying && it.events.at(-1).sequence === sequence)
  );
}

/** A cluster lists each unfinished operation, and its status is no milder than any stall that was shown before. */
function* hiddenOperations(evidence: Evidence) {
  const views = groupBy(evidence.journal.views, ({ name }) => name);
  const reads = groupBy(evidence.journal.reads, ({ operation }) => operation.id);
  for (const { order, end } of evidence.outcomes) {
    const until = Math.min(endedAt(end), successorOf(evidence, end)?.sentAt ?? Infinity);
    for (const view of views.get(order.name) ?? []) {
      if (view.sentAt < order.answeredAt || view.at >= until || view.cluster?.stale) continue;
      const stall = statusThroughout(view, reads.get(end.id)!, end);
      if (!view.cluster?.operations.some(({ id }) => id === end.id)) yield `${order.name} did not list ${end.id}`;
      else if (STALLS.indexOf(view.cluster.status) < STALLS.indexOf(stall))
        yield `${order.name} showed ${view.cluster.status} while ${end.id} was in ${stall}`;
    }
  }
}

/** The status that an operation had shown before the view was asked for, if that status outlasted the view. */
function statusThroughout({ sentAt, at }: View, reads: { at: number; operation: any }[], end) {
  const known = reads.findLast((read) => read.at <= sentAt)?.operation.events.at(-1);
  const next = end.events.find(({ sequence }) => sequence > known?.sequence);
  return next && Date.parse(next.at) <= at ? undefined : known?.status;
}

function* movedDeadlines(evidence: Evidence) {
  for (const { at, operation } of evidence.journal.reads) {
    const { id, attempt, deadlines, events } = operation;
    const workers = workersOf(evidence, evidence.ends.get(id) ?? operation);
    const ruled = (number: number) => deadlinesOf(operation, number, workers);
    if (!same(deadlines, ruled(attempt))) yield `attempt ${attempt} of ${id} moved a deadline`;
    for (const event of events.filter(({ cause }) => cause === 'timer')) {
      const due = ruled(event.attempt)[event.status];
      if (event.at !== due || at < Date.parse(due)) yield `${id} entered ${event.status} off its deadline`;
    }
  }
}

/** The worker nodes by which the phases grow. For an upgrade, they are all those of a read at its submission. */
function workersOf(evidence: Evidence, end): number {
  if (end.kind !== 'upgrade') return end.kind === 'scale' ? end.addedWorkers : 0;
  const read = evidence.basisOf(evidence.orderOf(end.id)!).map((facts) => sum(groupsIn(facts).map(sizeOf)));
  return read.find((workers) => same(end.deadlines, deadlinesOf(end, end.attempt, workers))) ?? read[0] ?? 0;
}

/** The deadlines that the rule gives an attempt. */
function deadlinesOf(operation, attempt: number, workers: number) {
  const extraWorkers = Math.max(0, workers - GROWTH.freeWorkers);
  let time = askedAt(operation, attempt);
  const after = (ms: number) => new Date((time += ms + extraWorkers * GROWTH.perExtraWorker)).toISOString();
  return Object.fromEntries(Object.entries(PHASES).map(([phase, ms]) => [phase, after(ms)]));
}

function* falseSuccesses(evidence: Evidence) {
  for (const { order, end } of evidence.outcomes) {
    if (end.status !== 'succeeded') continue;
    const { at, cause } = end.events.at(-1);
    const shown = evidence.shown(order.cluster, Date.parse(end.submittedAt), Date.parse(at));
    const stands = (facts, [group, target]: [string, any]) => {
      const counts = countsIn(facts, group);
      if (!isSettled(counts)) return false;
      if (end.kind === 'provision') return counts.total >= target;
      if (cause !== 'resynced') return counts.total === target;
      return evidence.basisOf(order).some((basis) => hasArrived(counts.total, target, countsIn(basis, group).total));
    };
    const matches = (facts) =>
      end.kind === 'upgrade'
        ? hasUpgraded(facts, end.version) && (cause === 'resynced' || facts.version === end.version)
        : facts?.ready && Object.entries(end.target).every((group) => stands(facts, group));
    const proven = end.kind === 'delete' ? shown.filter((facts) => facts === null).length >= 2 : shown.some(matches);
    if (!proven) yield `${end.id} succeeded, and the core had not shown that`;
  }
}

/** A change may move no count, and a core need not report it, so it is judged by what was really there. */
function* falseChanges(evidence: Evidence) {
  for (const { order, end } of evidence.outcomes) {
    if (end.status !== 'succeeded' || !end.change) continue;
    const reads = evidence.logged(order.cluster, 'showed', Date.parse(end.submittedAt), endedAt(end));
    if (!reads.some(({ real }) => hasChanged(real, end)))
      yield `${end.id} succeeded, and the core did not ${end.change.action} the group`;
  }
}

/** A failure stops the clock, so it must be the core's own word and not a gateway's. */
function* falseFailures(evidence: Evidence) {
  for (const { order, end } of evidence.outcomes) {
    for (const { status, cause, attempt, at, reason } of end.events) {
      if (status !== 'failed' || cause !== 'core') continue;
      const shown = evidence.shown(order.cluster, Date.parse(end.submittedAt), Date.parse(at));
      const isPast = (facts, [group, target]: [string, any]) => {
        const { total } = countsIn(facts, group);
        const wentDown = evidence.basisOf(order).some((basis) => target < countsIn(basis, group).total);
        return total > target || (wentDown && total < target);
      };
      // Dogwatch gives these two reasons itself, when it holds back a job.
      const heldBack = {
        'cluster-missing': shown.includes(null),
        overtaken: shown.some(
          (facts) =>
            facts &&
            (isLater(facts.desiredVersion ?? facts.version, end.version) ||
              Object.entries(end.target).some((group) => isPast(facts, group))),
        ),
      };
      const said =
        heldBack[reason?.code] ??
        evidence
          .logged(order.cluster, 'failed')
          .some(({ token, code }) => token === `${end.id}-${attempt}` && code === reason?.code);
      if (!said) yield `${end.id} failed with ${reason?.code}, and the core had not said so`;
    }
  }
}
