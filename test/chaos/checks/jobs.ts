// A job carries the cluster's whole shape, and must not take back with it what another order, or the core, has done.
import { isDeepStrictEqual as same } from 'node:util';
import { FEATURES } from '../journal.js';
import { endedAt, type Evidence, isLater } from './evidence.js';

export const jobsAskOnlyWhatWasOrdered = [downgrades, revivedGroups, revertedParameters, undeclaredJobs];

function* downgrades(evidence: Evidence) {
  for (const { order, began, askedAt } of evidence.attempts()) {
    const { token, job, before } = began;
    // A delete builds nothing, and goes ahead without a read.
    if (job.kind === 'delete' || !isLater(before?.version, job.version)) continue;
    // No read can see a change that comes between the read and the start.
    const changes = evidence.logged(order.cluster, 'changed', askedAt, began.at);
    if (changes.every(({ groups }) => groups)) yield `${token} asked for ${job.version} on ${before.version}`;
  }
}

/** A group that a removal has taken from the core is in no `spec`, unless the removal was canceled. */
function* revivedGroups(evidence: Evidence) {
  for (const { order, began, askedAt } of evidence.attempts()) {
    const shown = evidence.shown(order.cluster, askedAt, began.at);
    for (const name of Object.keys(began.job.spec.groups)) {
      const last = evidence.sentFor(order.cluster, began.at).findLast(({ end }) => name in end.target);
      if (last?.order.kind !== 'remove-group' || last.order.answeredAt > askedAt) continue;
      const canceled = last.end.status === 'canceled' && endedAt(last.end) <= began.at;
      if (!canceled && !shown.some((facts) => facts?.groups[name]))
        yield `the spec of ${began.token} brought back ${name}`;
    }
  }
}

/** A group has the parameters of an unfinished order, else of a fresh read, else of the last order that took effect. */
function* revertedParameters(evidence: Evidence) {
  for (const { order, end, began, askedAt } of evidence.attempts()) {
    const shown = evidence.shown(order.cluster, askedAt, began.at);
    for (const [name, { parameters }] of Object.entries<any>(began.job.spec.groups)) {
      const settings = settingsOf(evidence.sentFor(order.cluster, began.at), name, began.at);
      const unfinished = settings.filter((each) => endedAt(each.end) >= order.sentAt);
      const read = shown.map((facts) => facts?.groups[name]?.parameters);
      const recorded = read.every(Boolean) ? [] : recordedAt(askedAt, settings);
      const own = name in end.target && end.change?.parameters;
      const allowed = own ? [own] : [...read, ...[...unfinished, ...recorded].map((each) => each.parameters)];
      if (!allowed.some((each) => same(each, parameters)))
        yield `the spec of ${began.token} gave ${name} the parameters ${JSON.stringify(parameters)}`;
    }
  }
}

/** The operations that gave a group parameters. A removal that has succeeded by this time leaves it none. */
function settingsOf(outcomes: Evidence['outcomes'], group: string, time: number) {
  const removed = (end) => end.change?.action === 'remove' && end.status === 'succeeded' && endedAt(end) <= time;
  return outcomes
    .filter(({ end }) => group in end.target)
    .map(({ order, end }) => ({ end, parameters: removed(end) ? {} : (end.change ?? order.settings)?.parameters }))
    .filter(({ parameters }) => parameters);
}

/** A change counts once it has succeeded. A provision or an add counts at once, because it may have made the group. */
function recordedAt(time: number, settings: ReturnType<typeof settingsOf>) {
  const last = settings.findLastIndex(({ end }) => end.status === 'succeeded' && endedAt(end) < time);
  return settings.filter(({ end }, index) => index === last || (index > last && end.change?.action !== 'change'));
}

function* undeclaredJobs({ journal }: Evidence) {
  const cores = new Map(journal.orders.map(({ cluster, core }) => [cluster, core]));
  for (const entry of journal.core) {
    if (entry.what !== 'offered') continue;
    const { kind, change, remove } = entry.job;
    const needed = kind === 'upgrade' ? 'upgrade' : (change ?? remove) && 'groups';
    if (needed && !FEATURES[cores.get(entry.cluster)!].includes(needed))
      yield `${entry.token} went to a core without the feature ${needed}`;
  }
}
