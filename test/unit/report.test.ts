// The report's tally, its scan, and its text.
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { timeOf } from '../../src/client/display/period.js';
import { csvOf } from '../../src/client/display/report-csv.js';
import { cellsOf, formatDeadline, formatShare, retentionOf, shortfallsOf } from '../../src/client/display/report.js';
import { deadlinesFrom } from '../../src/rule/deadlines.js';
import { sum } from '../../src/rule/facts.js';
import { changed, type Operation, restarted, terminated } from '../../src/rule/operation.js';
import type { Cause, Status } from '../../src/rule/status.js';
import { iso, MINUTE } from '../../src/rule/time.js';
import { Tally } from '../../src/service/report-tally.js';
import { Reports, SCAN_TIMEOUT_MS } from '../../src/service/report.js';
import { operation as sample } from '../support/api-on-mocks.js';

const PHASES = { slowing: 20 * MINUTE, pending: 20 * MINUTE, error: 40 * MINUTE };

/** "minute status/cause", such as "20 slowing/timer", or "90 restart". */
type Step = string;

let opened = 0;
function played(steps: Step[], fields: Partial<Operation> = {}): Operation {
  return steps.reduce(
    (operation, step) => {
      const [minute, status, cause] = step.split(/[ /]/);
      const at = Number(minute) * MINUTE;
      if (status === 'restart') return restarted(operation, PHASES, { at });
      return changed(operation, { status: status as Status, cause: cause as Cause, at });
    },
    { ...sample, workflowId: `w${opened++}`, ...fields },
  );
}

function tallied(...operations: Operation[]) {
  const tally = new Tally();
  for (const operation of operations) tally.add(operation);
  return tally.items();
}

const TO_ERROR = ['20 slowing/timer', '40 pending/timer', '80 error/timer'];
const done = (minute: number, fields = {}) => played([`${minute} succeeded/core`], fields);
const counted = (operation: Operation) =>
  Object.entries(tallied(operation)[0]).flatMap(([name, value]) => (value === 1 && name !== 'total' ? name : []));
const binsOf = ({ histogram }) =>
  Object.entries<number[]>(histogram).flatMap(([phase, bins]) =>
    bins.flatMap((n, bin) => Array(n).fill(`${phase} ${bin}`)),
  );

describe('the tally', () => {
  test.each<[Step[], string]>([
    [[], 'inProgress'],
    [['5 succeeded/core'], 'succeeded'],
    [['20 slowing/timer', '30 succeeded/core'], 'succeeded slowed'],
    [['5 failed/core'], 'stuck failed'],
    [['5 failed/core', '6 failed/retry-refused', '7 canceled/superseded'], 'canceled failed refused'],
    [[...TO_ERROR, '90 succeeded/resynced'], 'succeeded slowed timedOut resynced'],
    [['5 failed/core', '6 restart', '7 failed/core', '8 restart'], 'inProgress failed restarted'],
    [[...TO_ERROR, '90 restart', '95 succeeded/core'], 'succeeded slowed timedOut restarted succeededAfterRestart'],
  ])('%j counts once as %s', (steps, counts) => {
    expect(counted(played(steps)).join(' ')).toBe(counts);
  });

  test('a success is placed on the clock of its own attempt, and a resync is not placed', () => {
    const large = { deadlines: deadlinesFrom(0, { ...PHASES, slowing: 100 * MINUTE }) };
    const [item] = tallied(
      ...[done(0), done(30, large), done(20), done(79), done(80.1)],
      played([...TO_ERROR, '1000 restart', '1011 succeeded/core']),
      played(['5 failed/core', '6 succeeded/resynced']),
    );
    expect(binsOf(item)).toEqual(['slowing 0', 'slowing 3', 'slowing 5', 'pending 0', 'error 9', 'error 9']);
    expect(item.deadlines.slowing).toEqual({ min: 20 * MINUTE, median: 20 * MINUTE, max: 100 * MINUTE });
    expect(item).toMatchObject({ p50: 30 * MINUTE, p95: 1011 * MINUTE });
    expect(formatDeadline(item, 'slowing')).toBe('20m to 1h 40m');
  });

  test('an operation that began in pending on a kept clock has slowed, and its duration is its own', () => {
    const kept = { events: [], submittedAt: iso(50 * MINUTE), clockStartedAt: iso(0) };
    const [item] = tallied(played(['50 pending/submitted', '60 succeeded/core'], kept));
    expect(item).toMatchObject({ slowed: 1, timedOut: 0, p50: 10 * MINUTE });
    expect(binsOf(item)).toEqual(['error 5']);
  });

  test('an operation of 0.1 needs no finishedAt, and a terminated one is canceled', () => {
    const old = done(7, { clusterId: undefined, finishedAt: undefined });
    expect(old.finishedAt).toBeUndefined();
    expect(tallied(old, terminated(played(TO_ERROR), 90 * MINUTE))).toMatchObject([
      { total: 2, succeeded: 1, canceled: 1, stuck: 0, timedOut: 1, p95: 7 * MINUTE },
    ]);
  });

  test('dropped events lose no restart, give no wrong deadline, and are owned up to', () => {
    const operation = played([
      '5 failed/core',
      '500 restart',
      '580 error/timer',
      ...Array(100).fill('600 error/retry-refused'),
    ]);
    expect(counted(operation).join(' ')).toBe('stuck slowed timedOut restarted refused abridged');
    const items = tallied(operation);
    expect(items[0]).toMatchObject({ p50: null, p95: null, deadlines: { slowing: null } });
    expect(shortfallsOf({ items, complete: true } as any)).toEqual([expect.stringContaining('dropped from 1 of')]);
  });

  test('rows are by core and kind, and an operation that is listed twice counts once', () => {
    const scale = done(1, { kind: 'scale' });
    const items = tallied(done(1, { kind: 'delete' }), scale, scale, done(1, { core: 'edge' }), done(1));
    const rows = items.map(({ core, kind, total }) => `${core} ${kind} ${total}`);
    expect(rows).toEqual(['edge provision 1', 'main provision 1', 'main scale 1', 'main delete 1']);
  });

  test('the figures of any operations add up, whatever their order', () => {
    const stall = fc.constantFrom(['failed/core'], ['slowing/timer', 'pending/timer', 'error/timer']);
    const attempts = fc.array(stall, { maxLength: 40 }).map((stalls) => stalls.flatMap((each) => [...each, 'restart']));
    const ending = fc.oneof(
      fc.constantFrom([], ['succeeded/core'], ['slowing/timer', 'succeeded/core'], ['canceled/canceled']),
      stall,
      stall.map((each) => [...each, 'succeeded/resynced']),
    );
    const story = fc.tuple(attempts, ending, fc.integer({ min: -1, max: 100 }));
    const property = fc.property(fc.array(story, { minLength: 1, maxLength: 30 }), (stories) => {
      const operations = stories.map(([before, end, pace]) =>
        played([...before, ...end].map((step, index) => `${(index + 1) * pace} ${step}`)),
      );
      const [item] = tallied(...operations);
      expect(tallied(...operations.toReversed())).toEqual([item]);
      expect(item.succeeded + item.canceled + item.stuck + item.inProgress).toBe(stories.length);
      expect(sum(Object.values(item.histogram).flat()) + item.resynced).toBe(item.succeeded);
      expect(item.timedOut).toBeLessThanOrEqual(item.slowed);
      expect(item.restarted).toBe(stories.filter(([before]) => before.length > 0).length);
      const failed = stories.filter(([before, end]) => [...before, ...end].includes('failed/core')).length;
      expect(failed - item.failed).toSatisfy((missed: number) => missed >= 0 && missed <= item.abridged);
      const durations = operations.flatMap(({ status, finishedAt }) =>
        status === 'succeeded' ? Math.max(0, Date.parse(finishedAt!)) : [],
      );
      const least = (share: number) =>
        durations.toSorted((a, b) => a - b).find((_, index) => (index + 1) / durations.length >= share) ?? null;
      expect([item.p50, item.p95]).toEqual([least(0.5), least(0.95)]);
    });
    fc.assert(property, { seed: 50_95, numRuns: 100 });
  });
});

describe('the scan', () => {
  afterEach(() => void vi.useRealTimers());

  function reportsOver(list: () => AsyncGenerator<Operation>, describeNamespace = async () => ({})) {
    const client = { options: {}, withDeadline: (_at, call) => call(), workflowService: { describeNamespace } };
    const allOperations = vi.fn(list);
    return { reports: new Reports(client as any, { allOperations }), allOperations };
  }

  test('callers share a scan, but never across tenants or periods', async () => {
    const { reports, allOperations } = reportsOver(async function* () {
      yield done(1);
    });
    const asked = [reports.of('*', {}), reports.of('*', {}), reports.of('acme', {}), reports.of('*', { until: 0 })];
    expect((await Promise.all(asked)).map(({ items }) => items.length)).toEqual([1, 1, 1, 0]);
    expect(allOperations).toHaveBeenCalledTimes(3);
  });

  test('a scan that runs out of time says so, and one that never got its turn is refused', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const { reports } = reportsOver(async function* () {
      yield done(1);
      vi.advanceTimersByTime(SCAN_TIMEOUT_MS);
      for (;;) yield done(1);
    });
    const [first, , last] = await Promise.allSettled(['a', 'b', 'c'].map((tenant) => reports.of(tenant, {})));
    expect(first).toMatchObject({ value: { complete: false, items: [{ total: 1 }] } });
    expect(shortfallsOf((first as any).value)).toEqual([expect.stringContaining('incomplete')]);
    expect(last).toMatchObject({ reason: { message: expect.stringContaining('Other reports') } });
  });

  test('a failed scan is not kept, and a namespace that cannot be described fails nothing', async () => {
    let down = true;
    const { reports } = reportsOver(
      async function* () {
        if (down) throw new Error('Temporal is down.');
        yield done(1);
      },
      () => Promise.reject(new Error('Request unauthorized.')),
    );
    await expect(reports.of('*', {})).rejects.toThrow('Temporal is down.');
    down = false;
    const report = await reports.of('*', {});
    expect(report).toMatchObject({ complete: true, retention: null, retainedSince: null, items: [{ total: 1 }] });
    expect(retentionOf(report as any)).toContain('did not say');
  });
});

describe('the text', () => {
  const csv = (...operations: Operation[]) =>
    csvOf({ items: tallied(...operations), complete: true } as any).split('\n');

  test('the CSV has a header even with no rows, durations in milliseconds, and an empty cell for none', () => {
    expect(csv()).toEqual([
      expect.stringMatching(/^core,kind,total,succeeded,slowed,timedOut,failed,resynced,restarted,p50,p95,/),
      '',
    ]);
    expect(csv(done(1), played(TO_ERROR, { kind: 'scale' })).slice(1)).toEqual([
      'main,provision,1,1,0,0,0,0,0,60000,60000,0,0,0,0,0,0,1,0,0,1200000,2400000,4800000,true',
      'main,scale,1,0,1,1,0,0,0,,,0,1,0,0,0,0,0,0,0,1200000,2400000,4800000,true',
      '',
    ]);
  });

  test('a name that a spreadsheet would convert or run stays text, and no other name changes', () => {
    const cellOf = (core: string) => csv(done(1, { core }))[1].split(',')[0];
    for (const core of [
      '007',
      '1e5',
      '10-4',
      '2027-01-04',
      'mar-1',
      'sept2',
      'december-25',
      'true',
      '=1+1',
      '@a',
      '-a',
    ])
      expect(cellOf(core)).toBe(`'${core}`);
    for (const core of ['main', 'eu-1', 'marketing-1', 'may', 'truely']) expect(cellOf(core)).toBe(core);
  });

  test('the success rate leaves out what is in progress, and rounding hides no exception', () => {
    expect(cellsOf(tallied(done(1), played([]), played(TO_ERROR))[0]).Rate).toBe('50%');
    expect([0, 1, 999, 1000].map((part) => formatShare(part, 1000))).toEqual(['0%', '<1%', '>99%', '100%']);
    expect(formatShare(0, 0)).toBe('-');
  });

  test('a duration counts back from now, and other text is left alone', () => {
    const now = Date.parse('2027-01-15T12:00:00Z');
    expect(['7d', '1h30m', '2w', '9999999999d'].map((text) => timeOf(text, now)?.slice(0, 16))).toEqual([
      '2027-01-08T12:00',
      '2027-01-15T10:30',
      '2027-01-01T12:00',
      '1970-01-01T00:00',
    ]);
    expect(timeOf('2027-01-04T09:00+07:00', now)).toBe('2027-01-04T09:00:00+07:00');
    for (const text of ['2027-01-04', '7', 'soon', undefined]) expect(timeOf(text, now)).toBe(text);
  });
});
