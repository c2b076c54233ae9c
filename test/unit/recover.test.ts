// What `dogwatch recover` makes of a cluster in a backup. test/production/restore.test.ts has the whole drill.
import { expect, test } from 'vitest';
import { parseTime } from '../../src/cli/options.js';
import { compare } from '../../src/cli/recover/compare.js';
import { caveatOf } from '../../src/client/display/format.js';
import type { ClusterRecord } from '../../src/rule/cluster.js';
import { type Answer, type Facts, factsIn } from '../../src/rule/facts.js';
import { nextStep } from '../../src/rule/follow.js';
import { snapshotOf } from '../../src/rule/observed.js';
import { restored } from '../../src/rule/operation.js';
import { caughtUp } from '../../src/rule/recovery.js';

const web = (ready: number, total = ready, more = {}): Facts => ({
  ready: true,
  groups: { web: { ready, total, ...more } },
});
const at = (version: string, desiredVersion: string): Facts => ({ ...web(3), version, desiredVersion });
const order = (fields: object): any => ({
  id: 'op',
  attempt: 1,
  status: 'error',
  trigger: 'manual',
  target: {},
  ...fields,
});
const SCALE = order({ kind: 'scale', target: { web: 6 } });
const CHANGE = order({ kind: 'scale', target: { web: 6 }, change: { action: 'change', min: 0, max: 8 } });
const UPGRADE = order({ kind: 'upgrade', version: 'v1.35.0' });
const PROVISION = order({ kind: 'provision', target: { web: 3 } });
const DELETE = order({ kind: 'delete' });
const FOLLOWING = { discover: true, abandonedFor: 0, restartWrites: false };

function recordOf(before: Facts | null, operations: any[] = []): ClusterRecord {
  const groups = [{ name: 'web', workers: 3, min: 0, max: 9, parameters: { disk: 10 } }];
  const observed = { snapshot: snapshotOf(before, 1000) };
  return { id: 'c', name: 'shop', core: 'main', stage: 'running', groups, operation: null, operations, observed };
}

function compared(record: ClusterRecord, answer: Answer) {
  const operations: any[] = record.operations!.map((operation) => ({ operation, from: { web: 3 } }));
  const address = { id: 'c', tenant: 'acme', name: 'shop', core: 'main' };
  const observed = { snapshot: snapshotOf(factsIn(answer), 2000) };
  return compare({ address, record, operations }, { answer, observed }, false);
}

const ROLLED_BACK: Answer = { absent: true, failure: { token: 'op-1', code: 'quota', message: 'No room.' } };

test.for<[string, any, Facts | null, Answer, string]>([
  ['a scale that stands past its target', SCALE, web(4, 6), web(12), 'succeeded'],
  ['a scale that has lost a node, on a core without desired', SCALE, web(4), web(3), 'watched'],
  ['a scale that was taken back', SCALE, web(4, 6, { desired: 6 }), web(3, 3, { desired: 3 }), 'canceled'],
  ['a scale that the core never got', SCALE, web(3, 3, { desired: 3 }), web(3, 3, { desired: 3 }), 'watched'],
  ['a scale whose group was removed', SCALE, web(4, 6), { ready: true, groups: {} }, 'canceled'],
  ['a change whose range was changed again', CHANGE, web(4, 6, { max: 8 }), web(4, 6, { max: 20 }), 'canceled'],
  ['an upgrade that is still under way', UPGRADE, at('v1.34.0', 'v1.34.0'), at('v1.34.0', 'v1.35.0'), 'watched'],
  ['an upgrade that another has replaced', UPGRADE, at('v1.34.0', 'v1.35.0'), at('v1.34.0', 'v1.35.2'), 'canceled'],
  ['an upgrade that another has followed', UPGRADE, at('v1.34.0', 'v1.35.0'), at('v1.36.0', 'v1.36.0'), 'succeeded'],
  ['a provision that never built anything', PROVISION, null, null, 'watched'],
  ['a provision that was rolled back', PROVISION, web(1, 3), ROLLED_BACK, 'watched'],
  ['a provision whose cluster was deleted', PROVISION, web(1, 3), null, 'canceled, dropped'],
  ['a scale whose cluster was missing already', SCALE, null, null, 'watched'],
  ['a delete that is done', DELETE, web(3), null, 'succeeded, dropped'],
])('%s', ([, operation, before, now, expected]) => {
  const { cluster, operations } = compared(recordOf(before, [operation]), now);
  const { outdated, observation } = operations[0].recovery;
  const fate = outdated ? 'canceled' : observation?.verdict === 'matches' ? 'succeeded' : 'watched';
  expect(cluster.gone ? `${fate}, dropped` : fate).toBe(expected);
});

test("the next order stops the backup's attempt and the one after it, on a core without running too", () => {
  expect(compared(recordOf(web(4), [SCALE]), web(4)).cluster.attempts).toEqual([
    { token: 'op-1', group: 'web' },
    { token: 'op-2', group: 'web' },
  ]);
});

function after(before: Facts, now: Facts, reshapes = true) {
  const record = recordOf(before);
  return caughtUp(record, compared(record, now).cluster.catchUp!, reshapes);
}

test('a record keeps the parameters that were ordered, unless the core reports others', () => {
  expect(after(web(3), web(3)).groups[0].parameters).toEqual({ disk: 10 });
  expect(after(web(3), web(3, 3, { parameters: { disk: 50 } })).groups[0].parameters).toBeUndefined();
});

test('only a core with the feature groups has its groups taken over', () => {
  const now = { ready: true, groups: { gpu: { ready: 1, total: 1 } } };
  expect(after(web(3), now).groups).toMatchObject([{ name: 'gpu' }]);
  expect(after(web(3), now, false).groups).toMatchObject([{ name: 'web' }]);
});

test('only a change that came after the backup, and is unfinished, opens an operation', () => {
  const opened = (before: Facts, now: Facts) => nextStep(after(before, now), FOLLOWING, 3000)?.open;
  const short = web(4, 6, { desired: 6 });
  expect(opened(web(3), short)).toMatchObject({ kind: 'scale', target: { web: 6 }, readOnly: true });
  expect(opened(web(3), web(6, 6, { desired: 6 }))).toBeUndefined();
  expect(opened(short, short)).toBeUndefined();
  expect(opened(web(3), at('v1.34.0', 'v1.35.0'))).toMatchObject({ kind: 'upgrade' });
  expect(opened(at('v1.34.0', 'v1.34.0'), at('v1.35.0', 'v1.35.0'))).toBeUndefined();
});

test('discovery does not end a restored delete that the core does not work on, and its caveat says what it is', () => {
  const operation = restored({ ...DELETE, revision: 3 });
  expect(nextStep(recordOf(web(3), [operation]), FOLLOWING, 3000)).toBeNull();
  expect(caveatOf(operation)).toMatch(/restored from a backup/);
});

test('--since needs a whole time', () => {
  expect(parseTime('2027-01-04T10:00:00+01:00')).toBe(Date.UTC(2027, 0, 4, 9));
  expect(() => parseTime('yesterday')).toThrow(/a time with its zone/);
});
