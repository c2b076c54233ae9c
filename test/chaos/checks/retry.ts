// A retry never builds twice, and never removes a ready node that its operation did not ask to remove.
import { isDeepStrictEqual as same } from 'node:util';
import { countsIn, type Evidence, hasArrived, hasChanged, hasUpgraded, isSettled } from './evidence.js';

export const retryDoesNoHarm = [doubleStarts, harmfulRestarts];

/** The core ignores a token that it knows, so what counts is that the same work never comes under a second one. */
function* doubleStarts({ journal, outcomes }: Evidence) {
  const attempts = new Map<string, object>();
  for (const { order, end } of outcomes) {
    for (let attempt = 1; attempt <= end.attempt; attempt++) {
      attempts.set(`${end.id}-${attempt}`, { cluster: order.cluster, attempt, ...workOfOperation(end) });
    }
  }
  const begun = new Set<string>();
  for (const entry of journal.core) {
    if (entry.what !== 'offered' && entry.what !== 'began') continue;
    const { cluster, token, job } = entry;
    const work = { cluster, attempt: job.attempt, ...workOfJob(job) };
    if (!same(attempts.get(token), work)) yield `${token} is not the token of ${JSON.stringify(work)}`;
    if (entry.what !== 'began') continue;
    if (begun.has(token)) yield `${token} began twice`;
    begun.add(token);
  }
}

function workOfOperation({ kind, target, version, change }: any) {
  const { action, ...settings } = change ?? {};
  const [group] = Object.keys(target);
  const set = action === 'add' || action === 'change' ? { [group]: { autoscaled: false, ...settings } } : undefined;
  return { kind, groups: target, version, change: set, remove: action === 'remove' ? [group] : undefined };
}

function workOfJob({ kind, groups, version, change, remove }: any) {
  return { kind, groups, version: kind === 'upgrade' ? version : undefined, change, remove };
}

/** Judges each restart by what was really there when it began. */
function* harmfulRestarts(evidence: Evidence) {
  for (const { order, end, began, askedAt } of evidence.attempts()) {
    const { token, job, before } = began;
    if (job.attempt === 1 || job.kind === 'delete') continue;
    // No read can see a change that comes between the read and the start.
    const changes = evidence.logged(order.cluster, 'changed', askedAt, began.at);
    const concerns = (group: string) => end.kind === 'upgrade' || group in end.target;
    if (changes.some(({ groups }) => !groups || groups.some(concerns))) continue;

    const groups = Object.entries<number>(end.target).map(([name, target]) => ({
      name,
      target,
      counts: countsIn(before, name),
      totalsAtSubmission: evidence.basisOf(order).map((facts) => countsIn(facts, name).total),
    }));
    for (const { name, target, counts, totalsAtSubmission } of groups) {
      if (counts.ready > Math.max(target, ...totalsAtSubmission))
        yield `${token} cut ${name} from ${counts.ready} to ${target}, which its order did not ask`;
    }
    const stood = groups.every(({ target, counts, totalsAtSubmission }) => {
      if (!isSettled(counts)) return false;
      if (end.kind === 'provision') return counts.total >= target;
      return totalsAtSubmission.every((from) => hasArrived(counts.total, target, from));
    });
    if (before?.ready && stood && wasDone(evidence, before, end)) yield `${token} built again what already stood`;
  }
}

/** All but the sizes. A retry has to repeat a change that the core does not report, or whose attempt it says has failed. */
function wasDone(evidence: Evidence, before, end) {
  if (end.kind === 'upgrade') return hasUpgraded(before, end.version);
  if (!end.change) return true;
  const { cluster, core, sentAt } = evidence.orderOf(end.id)!;
  const failed = evidence.logged(cluster, 'failed').some(({ token }) => token.startsWith(end.id));
  // After an add that did not succeed, the group's presence does not say whose settings it has.
  const addsAgain = evidence
    .sentFor(cluster, sentAt - 1)
    .some(
      ({ end: other }) =>
        other.change?.action === 'add' &&
        other.status !== 'succeeded' &&
        same(Object.keys(other.target), Object.keys(end.target)),
    );
  const provedByCounts = end.change.action === 'remove' || (end.change.action === 'add' && !addsAgain);
  return hasChanged(before, end) && !failed && (core === 'concurrent' || provedByCounts);
}
