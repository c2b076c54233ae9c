// A retry never builds twice, and never removes a ready node that its operation did not ask to remove.
import { isDeepStrictEqual as same } from 'node:util';
import { countsIn, type Evidence, hasArrived, isSettled } from './evidence.js';

export const retryDoesNoHarm = [doubleStarts, harmfulRestarts];

/** The core ignores a token that it knows, so what counts is that the same work never comes under a second one. */
function* doubleStarts({ journal, outcomes }: Evidence) {
  const attempts = new Map<string, object>();
  for (const { order, end } of outcomes) {
    for (let attempt = 1; attempt <= end.attempt; attempt++) {
      attempts.set(`${end.id}-${attempt}`, { cluster: order.cluster, kind: end.kind, groups: end.target, attempt });
    }
  }
  const begun = new Set<string>();
  for (const entry of journal.core) {
    if (entry.what !== 'offered' && entry.what !== 'began') continue;
    const { cluster, token, job } = entry;
    const work = { cluster, kind: job.kind, groups: job.groups, attempt: job.attempt };
    if (!same(attempts.get(token), work)) yield `${token} is not the token of ${JSON.stringify(work)}`;
    if (entry.what !== 'began') continue;
    if (begun.has(token)) yield `${token} began twice`;
    begun.add(token);
  }
}

/** Judges each restart by what was really there when it began. */
function* harmfulRestarts(evidence: Evidence) {
  for (const { order, end, began, askedAt } of evidence.attempts()) {
    const { token, job, before } = began;
    if (job.attempt === 1 || job.kind === 'delete') continue;
    // No read can see a change that comes between the read and the start.
    const changes = evidence.logged(order.cluster, 'changed', askedAt, began.at);
    if (changes.some(({ groups }) => !groups || groups.some((group) => group in end.target))) continue;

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
    if (before?.ready && stood) yield `${token} built again what already stood`;
  }
}
