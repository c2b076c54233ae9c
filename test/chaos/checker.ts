// The promises that must hold whatever was killed. This file shares no code with src/.
import { isDeepStrictEqual as same } from 'node:util';
import { isFinal, type Journal, latest, PHASES } from './journal.js';

const RETRY_OUTCOMES = ['resynced', 'restarted', 'retry-refused', 'canceled', 'superseded'];

function* lostOrders(journal: Journal) {
  const ends = latest(journal);
  for (const { key, name, kind, target, answers } of journal.orders) {
    const end = ends.get(answers[0]);
    if (new Set(answers).size > 1) yield `the key ${key} got the operations ${answers}`;
    if (!end || !journal.listed.includes(end.id)) yield `the operation of ${key} is gone`;
    else if (!same([end.cluster, end.kind, end.target], [name, kind, target]))
      yield `${end.id} is not what ${key} asked`;
    else if (!isFinal(end)) yield `${end.id} never ended`;
  }
  const ordered = new Set(journal.orders.map(({ answers }) => answers[0]));
  for (const id of journal.listed) if (!ordered.delete(id)) yield `${id} is one operation too many`;
}

function* lostSignals(journal: Journal) {
  const ends = latest(journal);
  for (const { verb, operation, after, at } of journal.signals) {
    const { events = [] } = ends.get(operation) ?? {};
    const [next, last] = [events.find(({ sequence }) => sequence > after), events.at(-1)];
    // A cancel may lose to a success, but only to one that came before its 202.
    const tooLate = last?.status === 'succeeded' && Date.parse(last.at) <= at;
    const applied = verb === 'retry' ? RETRY_OUTCOMES.includes(next?.cause) : last?.cause === 'canceled' || tooLate;
    if (!applied) yield `the ${verb} of ${operation} had no effect`;
  }
}

function* forgottenEvents(journal: Journal) {
  const ends = latest(journal);
  for (const { operation } of journal.reads) {
    const { id, events } = operation;
    if (!same(events, ends.get(id)?.events.slice(0, events.length))) yield `${id} showed events that it later lost`;
  }
}

/** The core ignores a token that it knows, so what counts is that the same work never comes under a second one. */
function* doubleStarts(journal: Journal) {
  const ends = latest(journal);
  const attempts = new Map<string, object>();
  for (const { answers, cluster, kind, target } of journal.orders) {
    for (let attempt = 1; attempt <= ends.get(answers[0])?.attempt; attempt++) {
      attempts.set(`${answers[0]}-${attempt}`, { cluster, kind, groups: target, attempt });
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

function* overlaps({ core }: Journal) {
  const live = new Map<string, string>();
  for (const entry of core) {
    if (entry.what === 'finished' || entry.what === 'stopped') live.delete(entry.token);
    if (entry.what !== 'began') continue;
    for (const [token, cluster] of live) if (cluster === entry.cluster) yield `${entry.token} began while ${token} ran`;
    live.set(entry.token, entry.cluster);
  }
  for (const token of live.keys()) yield `${token} was left running`;
}

function* movedDeadlines({ reads }: Journal) {
  const first = new Map<string, object>();
  for (const { at, operation } of reads) {
    const { id, attempt, deadlines, events } = operation;
    const key = `attempt ${attempt} of ${id}`;
    if (!first.has(key)) first.set(key, deadlines);
    if (!same(deadlines, first.get(key)) || !same(deadlines, ruled(operation, attempt)))
      yield `${key} moved a deadline`;
    for (const event of events.filter(({ cause }) => cause === 'timer')) {
      const due = ruled(operation, event.attempt)[event.status];
      if (event.at !== due || at < Date.parse(due)) yield `${id} entered ${event.status} off its deadline`;
    }
  }
}

/** The deadlines that the rule gives an attempt. */
function ruled({ submittedAt, events }, attempt: number) {
  const restart = events.find((event) => event.cause === 'restarted' && event.attempt === attempt);
  let time = Date.parse(restart?.at ?? submittedAt);
  return Object.fromEntries(Object.entries(PHASES).map(([phase, ms]) => [phase, new Date((time += ms)).toISOString()]));
}

function* falseSuccesses(journal: Journal) {
  const ends = latest(journal);
  for (const { answers, cluster, kind, target } of journal.orders) {
    const end = ends.get(answers[0]);
    if (end?.status !== 'succeeded') continue;
    const [from, to] = [end.submittedAt, end.events.at(-1).at].map(Date.parse);
    const wanted = { default: { ready: target.default, total: target.default } };
    const shown = journal.core.some((entry) => {
      if (entry.what !== 'showed' || entry.cluster !== cluster || entry.at < from || entry.at > to) return false;
      return kind === 'delete' ? entry.facts === null : entry.facts?.ready && same(entry.facts.groups, wanted);
    });
    if (!shown) yield `${end.id} succeeded, and the core had not shown that`;
  }
}

/** Empty when all is well. */
export function breaches(journal: Journal): string[] {
  const checks = [lostOrders, lostSignals, forgottenEvents, doubleStarts, overlaps, movedDeadlines, falseSuccesses];
  return [...new Set([...journal.unexpected, ...checks.flatMap((check) => [...check(journal)])])];
}
