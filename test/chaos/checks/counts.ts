// Every node count that is shown, sent in a job or turned into a deadline was read from the core, and says when.
import { CALL_TIMEOUT_MS } from '../journal.js';
import { countsIn, endedAt, type Evidence, groupsIn, isLater, isSettled, sizeOf, sum } from './evidence.js';

export const countsAreTheCores = [clusterCounts, staleRefreshes, operationCounts, addedWorkers, keptSizes, jobShapes];

/** Whether the core gave these counts in answer to a read that began at this time. */
function wasRead(evidence: Evidence, cluster: string, time: string, exists: boolean | undefined, groups: object) {
  const began = Date.parse(time);
  // After a 404 page, the same read makes a call that proves who answers, and then asks again.
  const calls = evidence.logged(cluster, '404 page', began, began + CALL_TIMEOUT_MS).length > 0 ? 3 : 1;
  return evidence.shown(cluster, began, began + calls * CALL_TIMEOUT_MS).some((facts) => {
    if (exists !== undefined && exists !== (facts !== null)) return false;
    return Object.entries(groups).every(([name, counts]) =>
      ['ready', 'total', 'desired'].every((count) => counts[count] === countsIn(facts, name)[count]),
    );
  });
}

function* clusterCounts(evidence: Evidence) {
  for (const { at, cluster } of evidence.journal.views) {
    if (!cluster) continue;
    const { id, name, health, observedAt, groups } = cluster;
    const exists = health === 'unknown' ? undefined : health !== 'missing';
    const byName = Object.fromEntries(groups.map((group) => [group.name, group]));
    if (!observedAt && groups.some(({ total }) => total !== undefined)) yield `${name} showed counts with no time`;
    if (observedAt && !wasRead(evidence, id, observedAt, exists, byName))
      yield `${name} showed counts that the core did not give at ${observedAt}`;

    const shown = evidence.shown(id, -Infinity, at);
    for (const { name: group, workers } of groups) {
      const stood = shown.some(
        (facts) => isSettled(countsIn(facts, group)) && countsIn(facts, group).total === workers,
      );
      if (workers > 0 && !stood) yield `${name} showed ${workers} workers in ${group}, which never stood there`;
    }
  }
}

/** A refresh shows what the core says now, or says that the core could not be read. */
function* staleRefreshes(evidence: Evidence) {
  for (const { refresh, sentAt, at, cluster } of evidence.journal.views) {
    if (!refresh || !cluster || cluster.stale) continue;
    const { id, name, health, groups } = cluster;
    if (health === 'unknown' && evidence.mayHaveFailed(id, sentAt, at)) continue;
    const fresh = evidence
      .shown(id, sentAt, at)
      .some((facts) =>
        groups.every(
          ({ name, ready, total }) => ready === countsIn(facts, name).ready && total === countsIn(facts, name).total,
        ),
      );
    if (!fresh) yield `a refresh of ${name} at ${new Date(sentAt).toISOString()} gave old counts`;
  }
}

function* operationCounts(evidence: Evidence) {
  for (const { at, operation } of evidence.journal.reads) {
    const { id, kind, target, progress, observed } = operation;
    const { cluster = '' } = evidence.orderOf(id) ?? {};
    const snapshot = observed?.snapshot;
    if (snapshot && !wasRead(evidence, cluster, snapshot.at, snapshot.exists, snapshot.groups))
      yield `${id} showed counts that the core did not give at ${snapshot.at}`;

    const given = (facts) => {
      const wide = kind === 'delete' || kind === 'upgrade';
      const groups = wide ? groupsIn(facts) : Object.keys(target).map((name) => countsIn(facts, name));
      if (progress.total !== sum(groups.map(({ total }) => total))) return false;
      if (kind !== 'upgrade') return progress.ready === sum(groups.map(({ ready }) => ready));
      // No node counts until the core aims at the upgrade's version.
      const aims = facts && !isLater(operation.version, facts.desiredVersion ?? facts.version);
      // A node that is not ready may be a new one, so all the old nodes are taken from the ready ones.
      const upgraded = sum(groups.map(({ ready, total, upToDate = total }) => Math.max(0, ready - (total - upToDate))));
      return progress.ready === 0 || (aims && progress.ready === upgraded);
    };
    if (![null, ...evidence.shown(cluster, -Infinity, at)].some(given))
      yield `${id} showed ${progress.ready} of ${progress.total} ready, which the core never gave`;
  }
}

/** The deadlines follow from the target less the ready nodes at submission. */
function* addedWorkers(evidence: Evidence) {
  for (const { order, end } of evidence.outcomes) {
    if (end.kind === 'delete') continue;
    const added = (facts) =>
      sum(Object.entries<number>(end.target).map(([name, size]) => Math.max(0, size - countsIn(facts, name).ready)));
    if (!evidence.basisOf(order).map(added).includes(end.addedWorkers))
      yield `${end.id} counted ${end.addedWorkers} added workers, which no read at its submission gives`;
  }
}

/** A change without `workers` keeps the size of a fresh read, or the target of the order that it replaces. */
function* keptSizes(evidence: Evidence) {
  for (const { order, end } of evidence.outcomes) {
    const [group] = Object.keys(order.target);
    if (order.target[group] !== null) continue;
    const read = evidence.shown(order.cluster, order.sentAt, order.answeredAt).map((facts) => countsIn(facts, group));
    const replaced = evidence
      .sentFor(order.cluster, order.sentAt)
      .filter((other) => other.end !== end && endedAt(other.end) >= order.sentAt);
    if (![...read.map(sizeOf), ...replaced.map((other) => other.end.target[group])].includes(end.target[group]))
      yield `${end.id} kept ${group} at ${end.target[group]} workers, from no fresh read`;
  }
}

/** A group that a job does not target has the size of a fresh read, or the target of another unfinished operation. */
function* jobShapes(evidence: Evidence) {
  for (const { order, began, askedAt } of evidence.attempts()) {
    const { token, job } = began;
    const shown = evidence.shown(order.cluster, askedAt, began.at);
    const others = evidence.sentFor(order.cluster, began.at).filter(({ end }) => endedAt(end) >= order.sentAt);
    for (const [name, { workers }] of Object.entries<any>(job.spec.groups)) {
      const read = shown.map((facts) => sizeOf(countsIn(facts, name)));
      const allowed = name in job.groups ? [job.groups[name]] : [...read, ...others.map(({ end }) => end.target[name])];
      if (!allowed.includes(workers)) yield `the spec of ${token} gave ${name} ${workers} workers, from no fresh read`;
    }
  }
}
