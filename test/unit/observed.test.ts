import { describe, expect, test } from 'vitest';
import { admit, bearingOn } from '../../src/rule/admission.js';
import { applyObserved, applyOperation, countedHealth, isNews } from '../../src/rule/cluster.js';
import { judge } from '../../src/rule/judge.js';
import { healthOf, mergeObserved, snapshotOf } from '../../src/rule/observed.js';
import { changed } from '../../src/rule/operation.js';
import { shapeOf } from '../../src/rule/shape.js';
import { iso } from '../../src/rule/time.js';
import { viewOf } from '../../src/rule/view.js';
import { provisionOrder, running, runningGroups, scaleOrder, submit } from '../support/orders.js';

const facts = (ready, total = ready, desired?, rest = {}) => ({
  ready: true,
  groups: { default: { ready, total, desired } },
  ...rest,
});
const read = (answer, at = 1) => ({ snapshot: snapshotOf(answer, at, 'here') });
const moved = (record, id, status) =>
  applyOperation(
    record,
    changed(
      record.operations.find((each) => each.id === id),
      { status, cause: 'core', at: 1 },
    ),
  );

describe('what was read', () => {
  test.each([
    ['ok', read(facts(3))],
    ['ok', read(facts(3, 5, 3))],
    ['degraded', read(facts(2, 3))],
    ['degraded', read(facts(3, 3, 4))],
    ['degraded', read(facts(3, 3, 3, { ready: false }))],
    ['missing', read(null)],
    ['unknown', { ...read(facts(3)), failedAt: iso(2) }],
    ['unknown', undefined],
  ])('health is %s for %j', (health, observed) => expect(healthOf(observed)).toBe(health));

  test('an absent cluster is counted as missing only if it was built', () => {
    const absent = (stage, place?) =>
      countedHealth({ ...running(3), stage, observed: { snapshot: snapshotOf(null, 1, 'here', place) } });
    expect([absent('running'), absent('canceled', 'here')]).toEqual(['missing', 'missing']);
    expect([absent('unprovisioned', 'here'), absent('canceled')]).toEqual(['unknown', 'unknown']);
  });

  test('the read that began last wins in any order, and a failed read keeps the last counts', () => {
    const [early, failed, late] = [read(facts(3), 1), { failedAt: iso(2) }, read(facts(5), 3)];
    for (const order of [
      [early, failed, late],
      [late, failed, early],
      [failed, late, early],
    ]) {
      expect(order.reduce(mergeObserved)).toEqual(late);
    }
    expect(mergeObserved(failed, early)).toEqual({ ...early, ...failed });
  });

  test('an absence elsewhere is a failed read in any order, also if its reader had not heard of the cluster', () => {
    const seen = read(facts(3), 1);
    const merged = (absent) => {
      const both = [seen, { snapshot: absent }];
      expect(both.toReversed().reduce(mergeObserved)).toEqual(both.reduce(mergeObserved));
      return both.reduce(mergeObserved);
    };
    expect(merged(snapshotOf(null, 2, 'elsewhere'))).toEqual({ ...seen, failedAt: iso(2) });
    expect(merged(snapshotOf(null, 0, 'elsewhere'))).toEqual(seen);
    expect(healthOf(merged(snapshotOf(null, 2, 'here')))).toBe('missing');
    // This reader saw the cluster at its new place, so the older sighting does not count against it.
    expect(healthOf(merged(snapshotOf(null, 2, 'elsewhere', 'elsewhere')))).toBe('missing');
  });

  test("a group's workers follow it only to where it stands settled", () => {
    const workersAfter = (answer) => viewOf(applyObserved(running(3), read(answer)), 'acme').groups[0].workers;
    expect([facts(20), facts(7, 13), facts(7, 7, 13), null].map(workersAfter)).toEqual([20, 3, 3, 3]);
  });

  test('a read is news only if more than its time differs', () => {
    const record = applyObserved(running(3), read(facts(3)));
    expect(isNews(record, read(facts(3), 9))).toBe(false);
    expect(isNews(record, read(facts(4), 0))).toBe(false);
    for (const next of [read(facts(2, 3), 9), read(null, 9), { failedAt: iso(9) }])
      expect(isNews(record, next)).toBe(true);
    expect(isNews({ ...record, stage: 'canceled' }, read(facts(3), 9))).toBe(true);
  });

  test('a canceled cluster runs again when it is ready and not being deleted', () => {
    const canceled = moved(submit(running(3), { kind: 'delete' }), 'delete', 'canceled');
    const answers = [facts(3), facts(3, 3, 3, { deleting: true }), facts(3, 3, 3, { ready: false }), null];
    const views = answers.map((answer) => viewOf(applyObserved(canceled, read(answer)), 'acme'));
    expect(views.map(({ status }) => status)).toEqual(['running', 'canceled', 'canceled', 'canceled']);
    expect(views.slice(0, 2).map(({ actions }) => actions)).toEqual([
      ['scale', 'groups', 'upgrade', 'delete'],
      ['delete'],
    ]);
  });
});

describe('a retry', () => {
  const outcome = (kind, from, to, answer) => {
    const { verdict, harm } = judge(
      answer,
      { kind, token: 't', target: { default: to }, from: { default: from } },
      true,
    );
    return verdict === 'matches' ? 'resyncs' : (harm?.code ?? 'restarts');
  };

  test.each([
    ['scale', 5, 6, facts(12), 'resyncs'],
    ['scale', 5, 6, facts(9, 12), 'overtaken'],
    ['scale', 5, 6, facts(5, 6), 'restarts'],
    ['scale', 5, 6, facts(2), 'restarts'],
    ['scale', 5, 5, facts(8), 'resyncs'],
    ['scale', 10, 4, facts(2), 'resyncs'],
    ['scale', 10, 4, facts(1, 2), 'overtaken'],
    ['scale', 10, 4, facts(10), 'restarts'],
    ['scale', 10, 4, facts(11), 'overtaken'],
    ['provision', 0, 3, facts(6), 'resyncs'],
    ['provision', 0, 3, facts(5, 6), 'overtaken'],
    ['provision', 0, 3, facts(2), 'restarts'],
    ['provision', 50, 49, facts(48), 'restarts'],
    ['provision', 0, 3, null, 'restarts'],
  ])('of a %s from %i to %i that finds %j: %s', (kind, from, to, answer, expected) => {
    expect(outcome(kind, from, to, answer)).toBe(expected);
  });
});

test.each([
  [null, 'Waiting for the core to report the cluster.'],
  [facts(2, 3), 'Waiting for 1 node of group "default" to become ready.'],
  [facts(3, 5), 'Waiting for 2 nodes to leave group "default".'],
  [
    facts(3, 3, 7),
    'The core aims group "default" at 7 nodes, not 3. It has yet to take this order, or someone has overwritten it.',
  ],
  [facts(3, 3, 3, { ready: false }), 'Waiting for the core to report the cluster as ready.'],
  [facts(2, 3, 3, { message: 'Booting.' }), 'Booting.'],
])('a wait for %j says %j', (answer, message) => {
  expect(judge(answer, { kind: 'scale', target: { default: 3 }, token: 't' }, false).progress.message).toBe(message);
});

test("a job's shape has the targets, and every other group at its size at the core", () => {
  const groups = { web: { ready: 1, total: 1 }, db: { ready: 3, total: 4 }, gpu: { ready: 1, total: 1, desired: 2 } };
  const extra = { ready: 7, total: 7, min: 5, max: 8, parameters: { size: 'large' } };
  const bounds = { web: { min: 1, max: 9 }, db: { min: 1, max: 5 }, gpu: { min: 0, max: 2 } };
  expect(
    shapeOf({ ready: true, groups: { ...groups, extra } }, bounds, [{ kind: 'scale', target: { web: 6 } }]),
  ).toEqual({
    web: { workers: 6, min: 1, max: 9, parameters: {} },
    db: { workers: 4, min: 1, max: 5, parameters: {} },
    gpu: { workers: 2, min: 0, max: 2, parameters: {} },
    extra: { workers: 7, min: 5, max: 8, parameters: { size: 'large' } },
  });
});

describe('several groups', () => {
  const names = ['a', 'b', 'c', 'constructor'];
  const idle = runningGroups(Object.fromEntries(names.map((name) => [name, 1])));
  const busy = names.reduce((record, group) => submit(record, scaleOrder(2, { group }), group), idle);

  test('the worst operation comes first, and a tie goes to the oldest', () => {
    const record = moved(moved(moved(busy, 'b', 'pending'), 'c', 'error'), 'constructor', 'failed');
    expect(record.operations.map(({ id }) => id)).toEqual(['c', 'constructor', 'b', 'a']);
    const older = { ...busy.operations[2], submittedAt: iso(-1), revision: 9 };
    expect(applyOperation(busy, older).operation.id).toBe('c');
  });

  test("an order depends on other groups' operations only without concurrent-groups", () => {
    const ids = (concurrent) => bearingOn(busy, scaleOrder(3, { group: 'b' }), concurrent).map(({ id }) => id);
    expect([ids(true), ids(false)]).toEqual([['b'], names]);
  });

  test('resizing a stuck provision cuts no other group back', () => {
    const order = { ...provisionOrder(), groups: idle.groups.slice(0, 3).map((group) => ({ ...group, workers: 3 })) };
    const stuck = moved(submit({ ...idle, groups: order.groups, stage: 'unprovisioned' }, order), 'provision', 'error');
    const groups = { a: { ready: 2, total: 3 }, b: { ready: 6, total: 6 }, c: { ready: 1, total: 1 } };
    const record = applyObserved(stuck, read({ ready: false, groups }));
    expect(admit(record, scaleOrder(2, { group: 'a', supersede: true }), false)).toMatchObject({
      plan: { kind: 'provision', target: { a: 2, b: 6, c: 3 } },
    });
  });
});
