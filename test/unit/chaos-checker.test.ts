import { describe, expect, it } from 'vitest';
import { breaches } from '../chaos/checker.js';
import { Journal } from '../chaos/journal.js';

const iso = (time: number) => new Date(time).toISOString();
const deadlinesFrom = (at: number) => ({ slowing: iso(at + 1500), pending: iso(at + 3000), error: iso(at + 5000) });

/** A scale to 3 that becomes slowing, fails, is retried and succeeds. */
function goodRun(): any {
  const story = [
    [0, 1, 'processing', 'submitted'],
    [1500, 1, 'slowing', 'timer'],
    [1600, 1, 'failed', 'core'],
    [2000, 2, 'processing', 'restarted'],
    [2500, 2, 'succeeded', 'core'],
  ] as const;
  const target = { default: 3 };
  const reading = (length: number) => {
    const events = story.slice(0, length).map(([at, attempt, status, cause], index) => {
      return { sequence: index + 1, at: iso(at), attempt, status, cause };
    });
    const [at, attempt, status] = story[length - 1];
    const deadlines = deadlinesFrom(attempt === 1 ? 0 : 2000);
    const scale = { id: 'op', cluster: 'shop', kind: 'scale', target, submittedAt: iso(0) };
    return { at: at + 10, operation: { ...scale, status, attempt, deadlines, events } };
  };
  const job = (attempt: number) => ({ kind: 'scale', groups: target, attempt });
  return Object.assign(new Journal(), {
    orders: [{ key: 'key', name: 'shop', cluster: 'id', kind: 'scale', target, answers: ['op', 'op'] }],
    signals: [{ verb: 'retry', operation: 'op', after: 3, at: 2010 }],
    reads: [1, 2, 3, 4, 5].map(reading),
    listed: ['op'],
    core: [
      { at: 100, what: 'began', token: 'op-1', job: job(1) },
      { at: 2100, what: 'stopped', token: 'op-1' },
      { at: 2200, what: 'began', token: 'op-2', job: job(2) },
      { at: 2300, what: 'finished', token: 'op-2' },
      { at: 2400, what: 'showed', facts: { ready: true, groups: { default: { ready: 3, total: 3 } } } },
    ].map((entry) => ({ cluster: 'id', ...entry })),
  });
}

describe("the chaos run's checker", () => {
  it('finds nothing in a good run', () => {
    expect(breaches(goodRun())).toEqual([]);
  });

  it.each<[string, (run) => unknown, string]>([
    ['an order that vanished', (run) => (run.listed = []), 'is gone'],
    ['an order that became another', (run) => (run.orders[0].target = { default: 4 }), 'is not what key asked'],
    ['an operation that never ended', (run) => run.reads.pop(), 'never ended'],
    ['a key with two operations', (run) => run.orders[0].answers.push('twin'), 'got the operations'],
    ['an operation that nobody was told of', (run) => run.listed.push('twin'), 'one operation too many'],
    ['a lost retry', (run) => (run.signals[0].after = 4), 'the retry of op had no effect'],
    ['a lost cancel', (run) => (run.signals[0].verb = 'cancel'), 'the cancel of op had no effect'],
    ['a lost event', (run) => (run.reads[2].operation.events[2].at = iso(1700)), 'events that it later lost'],
    ['a token that began twice', (run) => run.core.push(run.core[0]), 'op-1 began twice'],
    ['an attempt under a second token', (run) => (run.core[2].job.attempt = 1), 'op-2 is not the token of'],
    ['two live attempts', (run) => run.core.push(...run.core.splice(1, 1)), 'op-2 began while op-1 ran'],
    ['an attempt that outlives its operation', (run) => run.core.splice(3, 1), 'op-2 was left running'],
    ['a moved deadline', (run) => (run.reads[1].operation.deadlines.error = iso(5001)), 'moved a deadline'],
    ['a timer that fired early', (run) => (run.reads[1].at = 1499), 'entered slowing off its deadline'],
    ['a success with a node missing', (run) => (run.core[4].facts.groups.default.ready = 2), 'had not shown'],
    ['a success before the facts', (run) => (run.core[4].at = 2511), 'had not shown'],
    ["a success on another cluster's facts", (run) => (run.core[4].cluster = 'other'), 'had not shown'],
    ['an answer outside the contract', (run) => run.unexpected.push('got 500'), 'got 500'],
  ])('finds %s', (_what, spoil, words) => {
    const run = goodRun();
    spoil(run);
    expect(breaches(run)).toContainEqual(expect.stringContaining(words));
  });
});
