// The rule for adding, changing and removing groups.
import { describe, expect, test } from 'vitest';
import { jobOf } from '../../src/activities/job.js';
import { admit, checkAgainstConfig, checkAgainstCore } from '../../src/rule/admission.js';
import { adoptedCluster } from '../../src/rule/adoption.js';
import { applyObserved, applyOperation, operationsOf } from '../../src/rule/cluster.js';
import { judge } from '../../src/rule/judge.js';
import { snapshotOf } from '../../src/rule/observed.js';
import { changed, goalOf } from '../../src/rule/operation.js';
import { summaryOf } from '../../src/workflows/details.js';
import {
  autoscaleOrder,
  planFor,
  removeGroupOrder,
  runningGroups,
  scaleOrder,
  setGroupOrder,
  submit,
} from '../support/orders.js';

const at = (size, rest = {}) => ({ ready: size, total: size, ...rest });
const facts = (groups, rest = {}) => ({ ready: true, groups, ...rest });
let clock = 0;
const read = (record, groups) => applyObserved(record, { snapshot: snapshotOf(facts(groups), ++clock) });
const operationIn = (record, id) => operationsOf(record).find((each) => each.id === id);
const move = (record, id, status) =>
  applyOperation(record, changed(operationIn(record, id), { status, cause: 'core', at: 0 }));
const groupOf = (record, name) => record.groups.find((group) => group.name === name);

const shop = read(runningGroups({ web: 3, db: 2 }), { web: at(3), db: at(2) });
const LARGE = { size: 'large' };

describe('admission', () => {
  test.for([
    ['gpu', { max: 4 }, 'workers: is required for a new group'],
    ['GPU', { workers: 1 }, 'group: must be a DNS label'],
    ['gpu', { workers: 5, max: 4 }, 'workers: 5 is outside min 0 and max 4'],
    ['gpu', { workers: 2, min: 1, autoscaled: true }, 'workers: must equal min 1'],
    ['web', { min: 4, autoscaled: true }, 'autoscaled: scale the group first, because 3 is outside min 4'],
    ['web', { min: 101 }, 'min: 101 is above max 100'],
    ['web', { workers: 101 }, 'workers: 101 is outside min 0 and max 100'],
    ['web', { max: 2 }, 'workers: is required, because 3 is outside min 0 and max 2'],
  ] as const)('refuses %s with %j', ([group, fields, message]) => {
    const refusal = { code: 'invalid', message: expect.stringContaining(message) };
    expect(admit(shop, setGroupOrder(group, fields), true)).toMatchObject({ refusal });
  });

  test('refuses the 101st group, and parameters that are too long together', () => {
    const full = runningGroups(Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`g${index}`, 0])));
    expect(() => planFor(full, setGroupOrder('more', { workers: 0 }))).toThrow('at most 100 groups');
    const parameters = { text: 'x'.repeat(40_000) };
    const changing = move(submit(shop, setGroupOrder('web', { parameters }), 'a'), 'a', 'failed');
    expect(() => planFor(changing, setGroupOrder('db', { parameters }))).toThrow('64 KiB');
    expect(planFor(changing, setGroupOrder('web', { parameters })).change.parameters).toBe(parameters);
  });

  test("keeps the size at the core and the bounds, and leaves out the parameters, which are the core's", () => {
    const plan = planFor(read(shop, { web: at(3, { desired: 7 }) }), setGroupOrder('web', { min: 2 }));
    expect([plan.target, plan.change]).toEqual([{ web: 7 }, { action: 'change', min: 2, max: 100 }]);
    expect(checkAgainstCore(shop, setGroupOrder('web', { min: 2 }), false)).toMatchObject({ code: 'unavailable' });
    expect(checkAgainstCore(shop, setGroupOrder('web', { workers: 3 }), false)).toBeNull();
  });

  test('corrects a stalled order field by field, and a plain scale of a group that never came still adds it', () => {
    const failed = (group) =>
      move(submit(shop, setGroupOrder(group, { workers: 6, max: 8, parameters: LARGE }), 'a'), 'a', 'failed');
    expect(planFor(failed('web'), setGroupOrder('web', { min: 1 }))).toMatchObject({
      target: { web: 6 },
      change: { action: 'change', min: 1, max: 8, parameters: LARGE },
    });
    expect(planFor(failed('web'), scaleOrder(4, { group: 'web' })).change).toBeUndefined();
    const change = { action: 'add', min: 0, max: 8, parameters: LARGE };
    expect(planFor(failed('gpu'), scaleOrder(4, { group: 'gpu' })).change).toEqual(change);
  });

  test('never orders a size for a group that the core has handed to an autoscaler', () => {
    const handed = read(shop, { web: at(9, { desired: 9, autoscaled: true, min: 2, max: 10 }) });
    expect(planFor(handed, setGroupOrder('web', { workers: 2, max: 20 }))).toMatchObject({
      target: { web: 9 },
      change: { min: 2, max: 20, autoscaled: true },
    });
    expect(planFor(handed, setGroupOrder('web', { workers: 2, autoscaled: false })).target).toEqual({ web: 2 });
  });

  test('takes a group that only the core knows for one that exists, and knows no other', () => {
    const record = submit(read(shop, { extra: at(4) }), removeGroupOrder('extra'));
    expect(groupOf(record, 'extra')).toMatchObject({ workers: 4 });
    expect(record.operation).toMatchObject({ target: { extra: 0 }, progress: { total: 4 } });
    expect(admit(shop, removeGroupOrder('constructor'), true)).toMatchObject({ refusal: { code: 'not-found' } });
  });

  test('does not let an autoscaler replace a removal that has stalled', () => {
    const stalled = move(submit(shop, removeGroupOrder('db'), 'a'), 'a', 'error');
    expect(() => planFor(stalled, autoscaleOrder(3, { group: 'db' }))).toThrow('being removed');
  });

  test('names the feature that the core lacks, and keeps the last group that is sure to stay', () => {
    const check = (record, order, features, rest = {}) =>
      checkAgainstConfig(record, order, 'main', { features: { main: features }, ...rest } as any)?.message;
    expect(check(shop, removeGroupOrder('db'), ['upgrade'])).toContain('lacks the feature "groups"');
    expect(check(shop, setGroupOrder('db', { autoscaled: true }), ['groups'])).toContain('lacks the feature "list"');
    expect(check(shop, removeGroupOrder('db'), ['groups'])).toBeUndefined();
    const leaving = submit(submit(shop, removeGroupOrder('web'), 'a'), setGroupOrder('gpu', { workers: 1 }), 'b');
    expect(check(leaving, removeGroupOrder('db'), ['groups'])).toContain('last group');
    expect(check(leaving, removeGroupOrder('gpu'), ['groups'])).toBeUndefined();
    expect(check(leaving, removeGroupOrder('db'), ['groups'], { allowNoGroups: ['main'] })).toBeUndefined();
  });
});

describe('the record', () => {
  test('has a delete count the nodes of a group that only the core knows', () => {
    const deleting = submit(read(shop, { web: at(3), db: at(2), foreign: at(4) }), { kind: 'delete' }, 'd');
    expect(deleting.operation.progress).toMatchObject({ ready: 9, total: 9, wanted: 0 });
  });

  test('has a new group at once, and loses it after a cancel only if the core never made it', () => {
    const adding = submit(shop, setGroupOrder('gpu', { workers: 7, parameters: LARGE }), 'a');
    expect(adding.operation.addedWorkers).toBe(7);
    expect(groupOf(read(adding, { web: at(3) }), 'gpu')).toMatchObject({ adding: true, workers: 0 });
    const canceled = move(adding, 'a', 'canceled');
    expect(groupOf(read(canceled, { web: at(3) }), 'gpu')).toMatchObject({ adding: true, stopping: true });
    const stopped = { ...canceled, groups: canceled.groups.map((group) => ({ ...group, stopping: undefined })) };
    expect(groupOf(read(stopped, { web: at(3) }), 'gpu')).toBeUndefined();
    const made = { name: 'gpu', workers: 1, min: 0, max: 5000, parameters: LARGE };
    expect(groupOf(read(canceled, { gpu: at(1) }), 'gpu')).toEqual(made);
  });

  test.for(['succeeded', 'failed', 'canceled'])('takes a change or a removal that has %s only on success', (status) => {
    const ordered = submit(submit(shop, setGroupOrder('web', { max: 9 }), 'a'), removeGroupOrder('db'), 'b');
    const { groups } = move(move(ordered, 'a', status), 'b', status);
    expect(groups.map(({ name, max }) => `${name} ${max}`)).toEqual(
      status === 'succeeded' ? ['web 9'] : ['web 100', 'db 100'],
    );
  });

  test('says that a canceled change may be at the core, until what it sent has been sent again', () => {
    const after = (record, fields, status) => move(submit(record, setGroupOrder('web', fields), 'a'), 'a', status);
    const doubt = (record) => groupOf(read(record, { web: at(3) }), 'web').canceledChange;
    const [bounds, parameters] = [{ max: 9 }, { parameters: LARGE }].map((fields) => after(shop, fields, 'canceled'));
    expect([bounds, parameters].map(doubt)).toEqual(['bounds', 'parameters']);
    expect([bounds, parameters].map((record) => doubt(after(record, { min: 1 }, 'succeeded')))).toEqual([
      undefined,
      'parameters',
    ]);
    expect(doubt(after(parameters, { parameters: {} }, 'succeeded'))).toBeUndefined();
  });

  test('of an adopted cluster keeps what was ordered and the core does not report, and drops what it stops reporting', () => {
    const groups = { web: at(3), db: at(2, { min: 1, max: 4, autoscaled: true, parameters: { key: 'secret' } }) };
    const adopted = adoptedCluster('id', 'shop', {
      core: 'main',
      externalId: 'x',
      facts: facts(groups),
      at: 0,
      place: '',
    });
    const done = move(submit(adopted, setGroupOrder('web', { max: 9, parameters: LARGE }), 'a'), 'a', 'succeeded');
    expect(JSON.stringify(done)).not.toContain('secret');
    expect(read(done, { web: at(3), db: at(2) }).groups).toEqual([
      { name: 'web', workers: 3, min: 0, max: 9, parameters: LARGE },
      { name: 'db', workers: 2, min: 0, max: 5000 },
    ]);
  });
});

describe('the verdict', () => {
  const [bounds, failure] = [
    { min: 0, max: 9 },
    { token: 't', code: 'no', message: 'No.' },
  ];
  const goals = {
    max: { target: { web: 3 }, from: { web: 3 }, change: { action: 'change', ...bounds } },
    grow: { target: { web: 5 }, from: { web: 3 }, change: { action: 'change', ...bounds } },
    roll: {
      target: { web: 3 },
      from: { web: 3 },
      change: { action: 'change', ...bounds, parameters: { a: 1, b: [2] } },
    },
    hand: { target: { web: 3 }, from: {}, change: { action: 'change', ...bounds, autoscaled: true } },
    add: { target: { web: 2 }, from: { web: 0 }, change: { action: 'add', ...bounds } },
    empty: { target: { web: 0 }, from: { web: 0 }, change: { action: 'add', ...bounds } },
    remove: { target: { web: 0 }, from: { web: 3 }, change: { action: 'remove', ...bounds } },
  };

  // The goal, the group, the other facts, and then the verdicts of a watch and of a resync.
  test.for([
    ['max', at(3), {}, 'matches', 'unfinished'],
    ['max', at(3), { running: ['t'] }, 'unfinished', 'unfinished'],
    ['max', at(3), { failure }, 'failed', 'failed'],
    ['max', at(3, { max: 5 }), {}, 'unfinished', 'unfinished'],
    ['max', at(3, bounds), {}, 'matches', 'matches'],
    ['max', at(3, { ...bounds, autoscaled: true }), {}, 'unfinished', 'unfinished'],
    ['grow', at(5), {}, 'matches', 'matches'],
    ['grow', at(5), { failure }, 'failed', 'failed'],
    ['roll', at(3, { upToDate: 1 }), {}, 'unfinished', 'unfinished'],
    ['roll', at(3, { ...bounds, parameters: { a: 1 } }), {}, 'matches', 'unfinished'],
    ['roll', at(3, { ...bounds, parameters: { b: [2], a: 1 } }), {}, 'matches', 'matches'],
    ['hand', at(8, { ...bounds, desired: 8, autoscaled: true }), {}, 'matches', 'matches'],
    ['hand', at(3, { ...bounds, desired: 8, autoscaled: true }), {}, 'unfinished', 'unfinished'],
    ['add', at(2), { running: ['t'] }, 'matches', 'matches'],
    ['add', at(2), { failure }, 'failed', 'matches'],
    ['empty', undefined, {}, 'matches', 'unfinished'],
    ['empty', at(0), {}, 'matches', 'matches'],
    ['remove', at(1), {}, 'unfinished', 'unfinished'],
    ['remove', at(0), { running: ['t'] }, 'unfinished', 'unfinished'],
    ['remove', at(0), {}, 'matches', 'unfinished'],
    ['remove', undefined, { running: ['t'] }, 'matches', 'matches'],
  ] as const)('on "%s" with the group %j and %j is %s, and %s for a resync', ([name, web, rest, ...verdicts]) => {
    const goal = { kind: 'scale', token: 't', ...goals[name] } as any;
    const answer = facts(web ? { web } : {}, rest);
    expect([false, true].map((resync) => judge(answer, goal, resync).verdict)).toEqual(verdicts);
  });

  test('on a change that the core has not accepted is no match, and says what it waits for', () => {
    const goal = { kind: 'scale', token: 't', unsent: true, ...goals.max } as any;
    expect(judge(facts({ web: at(3) }), goal, false).progress.message).toBe(
      'Waiting for the core to change group "web".',
    );
  });
});

describe('the job', () => {
  const job = (record, id, groups) =>
    jobOf(
      { cluster: { id: 'id' }, goal: goalOf(operationIn(record, id)) } as any,
      { version: null, parameters: {}, attempt: 1, bounds: { gone: { min: 0, max: 1 } } },
      facts(groups),
      record,
    );
  const both = { web: at(3), db: at(2) };

  test('of a removal has the group at 0, out of the spec and in remove', () => {
    const { groups, spec, remove, change } = job(submit(shop, removeGroupOrder('db'), 'a'), 'a', both);
    expect([groups, Object.keys(spec.groups), remove, change]).toEqual([{ db: 0 }, ['web'], ['db'], undefined]);
  });

  test('hands a group to the autoscaler and takes it back', () => {
    const handing = submit(shop, setGroupOrder('db', { autoscaled: true, max: 9 }), 'a');
    expect(job(handing, 'a', both).autoscaled).toEqual({ db: { min: 0, max: 9 } });
    const taking = submit(move(handing, 'a', 'succeeded'), setGroupOrder('db', { autoscaled: false }), 'b');
    expect(job(taking, 'b', both)).not.toHaveProperty('autoscaled');
    expect(job(taking, 'b', both).change).toEqual({ db: { min: 0, max: 9, autoscaled: false } });
  });

  test.for([
    ['processing', ['db', 'gpu']],
    ['error', ['db']],
    ['failed', []],
  ] as const)(
    "of another group has the parameters of orders in %s for %j, and the core's above all",
    ([status, expected]) => {
      let record = submit(shop, scaleOrder(4, { group: 'web' }), 'own');
      for (const group of ['db', 'gpu']) {
        record = move(submit(record, setGroupOrder(group, { workers: 2, parameters: LARGE }), group), group, status);
      }
      const { spec, change } = job(record, 'own', { ...both, web: at(3, { parameters: { size: 'small' } }) });
      expect(Object.keys(spec.groups).filter((name) => spec.groups[name].parameters === LARGE)).toEqual(expected);
      expect('gpu' in spec.groups).toBe(status === 'processing');
      expect([spec.groups.web.parameters, change]).toEqual([{ size: 'small' }, undefined]);
    },
  );
});

test("the Temporal web UI's label says what happens to the group", () => {
  const orders = [setGroupOrder('gpu', { workers: 2 }), setGroupOrder('web', { max: 9 }), removeGroupOrder('db')];
  expect(orders.map((order) => summaryOf(submit(shop, order).operation))).toEqual([
    'Add group gpu to shop, with 2 worker nodes',
    'Change group web of shop, with 3 worker nodes',
    'Remove group db from shop',
  ]);
});
