import { expect, test } from 'vitest';
import { countdownOf, formatTimeSpan, phaseRows } from '../../src/client/display/format.js';
import { attemptsOf, ownedBy } from '../../src/client/display/timeline.js';
import { newCluster, openOperation } from '../../src/rule/orders.js';
import { deadlinesFrom, DEFAULT_TIMEOUTS, phasesFor } from '../../src/rule/deadlines.js';
import { changed, restarted } from '../../src/rule/operation.js';
import { iso, MINUTE } from '../../src/rule/time.js';

const record = newCluster({ groups: [] } as any, 0);
const opened = (plan, at = 0) =>
  openOperation(record, { target: {}, ...plan }, { id: 'a', workflowId: 'w', at }, DEFAULT_TIMEOUTS);
const minutes = ({ spans }) => spans.map(({ status, from, to }) => `${status} ${from / MINUTE}-${to / MINUTE}`);

test('each attempt has its own three phases, and an end once its clock has stopped', () => {
  const { operation, phases } = opened({ kind: 'provision' });
  const failed = changed(operation, { status: 'failed', cause: 'core', at: 5 * MINUTE });
  const again = restarted(failed, phases, { at: 100 * MINUTE });
  const attempts = attemptsOf(again);
  expect(attempts.map(minutes)).toEqual([
    ['provisioning 0-20', 'slowing 20-40', 'pending 40-80'],
    ['provisioning 100-120', 'slowing 120-140', 'pending 140-180'],
  ]);
  expect(attempts.map(({ end }) => end)).toEqual([{ at: 5 * MINUTE, status: 'failed' }, undefined]);
  expect([110.5, 121].map((now) => countdownOf(again, now * MINUTE))).toEqual(['slowing in 9m 30s', 'slowing is due']);
  expect(countdownOf(failed, 0)).toBeNull();
});

test('an autoscale from 0.1 that took over a clock has empty spans for the phases that had already passed', () => {
  const clock = { status: 'slowing', deadlines: deadlinesFrom(0, DEFAULT_TIMEOUTS.scale) };
  const { operation } = opened({ kind: 'scale', clock }, 15 * MINUTE);
  const spans = attemptsOf({ ...operation, clockStartedAt: undefined }).map(minutes);
  expect(spans).toEqual([['processing 15-15', 'slowing 15-30', 'pending 30-60']]);
});

test('a kept clock begins the first attempt, and a restart begins a clock of its own', () => {
  const { operation, phases } = opened({ kind: 'scale' }, 15 * MINUTE);
  const kept = { ...operation, deadlines: deadlinesFrom(0, phases), clockStartedAt: iso(0) };
  const first = ['processing 0-10', 'slowing 10-30', 'pending 30-60'];
  expect(attemptsOf(kept).map(minutes)).toEqual([first]);
  const late = changed(kept, { status: 'error', cause: 'timer', at: 60 * MINUTE });
  expect(attemptsOf(restarted(late, phases, { at: 100 * MINUTE })).map(minutes)).toEqual([
    first,
    ['processing 100-110', 'slowing 110-130', 'pending 130-160'],
  ]);
});

test.for([
  [90.5, '1h 30m'],
  [4320, '3 days'],
  [4321, '3 days'],
  [1565, '1 day 2 hours'],
] as const)('%d minutes read as %s', ([length, text]) => {
  expect(formatTimeSpan(length * MINUTE)).toBe(text);
});

test.each([
  [20, ['55 min', '120 min', '195 min']],
  [50, ['145 min', '5h', '7h 45m']],
  [4988, ['10 days 9 hours', '20 days 18 hours', '31 days 4 hours']],
])('the deadlines of a scale by %i read %j', (added, deadlines) => {
  const phases = phasesFor('scale', added, DEFAULT_TIMEOUTS);
  expect(phaseRows('scale', { phases, speed: 1 }).map(({ at }) => at)).toEqual(deadlines);
});

test('a reused name keeps the histories of its clusters apart, even where an operation names no cluster', () => {
  const history = (...clusterIds: (string | undefined)[]): any[] =>
    ['provision', 'delete', 'provision', 'delete']
      .slice(0, clusterIds.length)
      .map((kind, id) => ({ id, kind, status: 'succeeded', submittedAt: iso(id), clusterId: clusterIds[id] }));
  const owned = (cluster, operations) => ownedBy(cluster, operations).map(({ id }) => id);
  for (const old of ['old', undefined]) {
    expect(owned({ id: 'new' }, history(old, old, 'new'))).toEqual([2]);
    expect(owned({ id: 'new' }, history(old, old, undefined))).toEqual([2]);
    expect(owned({ id: 'new' }, history(old, old, undefined, 'new'))).toEqual([2, 3]);
    expect(owned(null, history(old, old, 'new', 'new'))).toEqual([2, 3]);
    expect(owned(null, history(old, old, undefined, undefined))).toEqual([2, 3]);
  }
});
