// The rule for upgrades. test/workflows/upgrade.ts has the deadlines and the retries.
import { describe, expect, test } from 'vitest';
import { admit } from '../../src/rule/admission.js';
import { applyObserved, applyOperation } from '../../src/rule/cluster.js';
import { judge } from '../../src/rule/judge.js';
import { snapshotOf } from '../../src/rule/observed.js';
import { changed } from '../../src/rule/operation.js';
import { viewOf, withActionsOfCore } from '../../src/rule/view.js';
import { detailsOf, summaryOf } from '../../src/workflows/details.js';
import {
  autoscaleOrder,
  removeGroupOrder,
  running,
  scaleOrder,
  setGroupOrder,
  submit,
  upgradeOrder,
} from '../support/orders.js';

const [OLD, NEW, NEXT] = ['v1.34.3', 'v1.35.0', 'v1.36.0'];
const group = (ready, total, upToDate?, desired = 3) => ({ ready, total, upToDate, desired });
const facts = (version, desiredVersion, counts = group(3, 3), rest = {}) => ({
  ready: true,
  version,
  desiredVersion,
  groups: { default: counts },
  ...rest,
});
const cluster = (...given: Parameters<typeof facts>) =>
  applyObserved(running(3), { snapshot: snapshotOf(facts(...given), 0) });
const move = (record, status) => applyOperation(record, changed(record.operation, { status, cause: 'core', at: 0 }));
const answer = (record, order) => {
  const admission = admit(record, order, true);
  return 'refusal' in admission ? admission.refusal.code : 'admitted';
};

describe('admission', () => {
  test('refuses a lower version than the cluster runs, or than someone else has asked for', () => {
    const versions = ['v1.34.2', '1.34', NEW, NEXT];
    const answers = (record) => versions.map((version) => answer(record, upgradeOrder(version)));
    expect(answers(cluster(OLD, OLD))).toEqual(['invalid', 'admitted', 'admitted', 'admitted']);
    expect(answers(cluster(OLD, NEXT))).toEqual(['invalid', 'invalid', 'invalid', 'admitted']);
    expect(answers({ ...cluster(OLD, NEXT), orderedVersion: NEXT })).toEqual(answers(cluster(OLD, OLD)));
    expect(answers(cluster('stable', undefined))).not.toContain('invalid');
  });

  test.for([
    ['the control plane', facts(OLD, NEXT, group(3, 3, 0), { controlPlane: { upToDate: 1, total: 3 } })],
    ['a worker', facts(OLD, NEXT, group(3, 4, 1))],
  ] as const)('never takes back a version that %s runs, nor does a restart', ([, given]) => {
    const ordered = { ...submit(cluster(OLD, OLD), upgradeOrder(NEXT)), orderedVersion: NEXT };
    for (const status of ['error', 'canceled']) {
      const record = applyObserved(move(ordered, status), { snapshot: snapshotOf(given, 1) });
      expect(answer(record, upgradeOrder(NEW))).toBe('invalid');
    }
    const goal = { kind: 'upgrade', target: {}, token: 't', version: NEW, overwrites: NEXT } as const;
    expect(judge(given, goal, true).harm).toMatchObject({ code: 'overtaken' });
  });

  test("a stalled upgrade is no licence to overwrite someone else's later version", () => {
    const stalled = move(submit(cluster(OLD, OLD), upgradeOrder(NEW)), 'error');
    expect(answer(applyObserved(stalled, { snapshot: snapshotOf(facts(OLD, NEXT), 1) }), upgradeOrder(NEW))).toBe(
      'invalid',
    );
  });

  test.for(['processing', 'pending', 'failed', 'error'])('with an upgrade in %s', (status) => {
    const record = move(submit(cluster(OLD, NEXT), upgradeOrder(NEXT)), status);
    const stalled = status === 'failed' || status === 'error';
    const scales = [
      scaleOrder(4, { supersede: true }),
      autoscaleOrder(4),
      setGroupOrder('gpu', { workers: 1 }),
      removeGroupOrder('default'),
    ];
    expect(scales.map((order) => answer(record, order))).toEqual(Array(4).fill('conflict'));
    expect(answer(record, upgradeOrder(NEXT))).toBe(stalled ? 'admitted' : 'conflict');
    expect(answer(record, upgradeOrder(NEW))).toBe(stalled ? 'admitted' : 'invalid');
    expect(viewOf(record, 'default')).toMatchObject({
      status: status === 'processing' ? 'running' : status,
      desiredVersion: NEXT,
      actions: stalled ? ['upgrade', 'delete'] : ['delete'],
    });
    expect(viewOf(move(record, 'canceled'), 'default').status).toBe('running');
  });

  test.for(['processing', 'error'])('an ordered scale in %s is in the way', (status) => {
    expect(answer(move(submit(cluster(OLD, OLD), scaleOrder(4)), status), upgradeOrder())).toBe('conflict');
  });

  test('a portal is offered only what the core can do', () => {
    const offered = (features) =>
      withActionsOfCore(viewOf(running(3), 'default'), { features: { main: features } } as any).actions;
    expect([offered([]), offered(['upgrade'])]).toEqual([
      ['scale', 'delete'],
      ['scale', 'upgrade', 'delete'],
    ]);
  });
});

describe('the verdict', () => {
  const goal = { kind: 'upgrade', target: {}, token: 't', version: NEW, overwrites: OLD } as const;

  test.for([
    [
      'the core has yet to take the order',
      facts(OLD, OLD, group(3, 3, 3)),
      0,
      'aims the cluster at v1.34.3, not v1.35.0',
    ],
    ['the core reports no more than the old version', facts(OLD, undefined), 0, 'from v1.34.3 to v1.35.0'],
    ['the core reports no version', facts(undefined, undefined), 0, "report the cluster's version"],
    [
      'the control plane is not done',
      facts(OLD, NEW, group(3, 3, 0), { controlPlane: { upToDate: 1, total: 3 } }),
      0,
      'the control plane',
    ],
    [
      'only the control plane has the version',
      facts(NEW, NEW, group(3, 3, 1)),
      1,
      '2 nodes of group "default" to be up to date',
    ],
    [
      'the last new node does not join',
      facts(OLD, NEW, group(3, 4, 3)),
      2,
      '1 node of group "default" to be up to date',
    ],
    ['a surge node has yet to leave', facts(NEW, NEW, group(4, 4, 4)), 4, '1 node to leave'],
    ['a new node is not ready', facts(NEW, NEW, group(2, 3, 3)), 2, '1 node of group "default" to become ready'],
    [
      'the cluster is not ready',
      facts(NEW, NEW, group(3, 3, 3), { ready: false, scalable: true }),
      3,
      'the cluster as ready',
    ],
    ['a group has a message', facts(OLD, NEW, { ...group(3, 4, 1), message: 'Machine "m"' } as any), 0, 'Machine "m"'],
  ] as const)('is unfinished while %s', ([, given, ready, message]) => {
    for (const resync of [false, true]) {
      const progress = { ready, wanted: 3, message: expect.stringContaining(message) };
      expect(judge(given, goal, resync)).toMatchObject({ verdict: 'unfinished', progress });
    }
  });

  test.for([facts(NEW, NEW, group(3, 3, 3)), facts('1.35.0', undefined), facts(`${NEW}+k3s1`, '1.35')])(
    'is a match for %j',
    (given) => expect(judge(given, goal, false)).toMatchObject({ verdict: 'matches', progress: { ready: 3 } }),
  );

  test('on an upgrade that takes a mistaken one back waits for the core to drop that, and sees no harm', () => {
    const observation = judge(facts(OLD, 'v1.99.0'), { ...goal, version: OLD, overwrites: 'v1.99.0' }, true);
    expect([observation.verdict, observation.harm]).toEqual(['unfinished', undefined]);
  });

  // An autoscaler wants 5 nodes. Each row is the last reading and this one: ready, total and up to date.
  test.for([
    ['a surge node may be the fifth ready one', [4, 6, 3], [5, 6, 3], 'unfinished'],
    ['the old node that left was never replaced', [5, 6, 3], [4, 6, 4], 'unfinished'],
    ['nodes came and an old one left between two readings', [3, 4, 1], [5, 6, 4], 'unfinished'],
    ['an old node has left, and five are still ready', [5, 6, 3], [5, 6, 4], 'matches'],
    ['the group stands settled between two surges', [4, 6, 3], [5, 5, 3], 'matches'],
  ] as const)('on a scale during an upgrade, if %s', ([, before, now, verdict]) => {
    const [previous, given] = [before, now].map(([ready, total, upToDate]) =>
      facts(OLD, NEW, group(ready, total, upToDate, 5)),
    );
    const scale = { kind: 'scale', target: { default: 5 }, token: 't', readOnly: true } as const;
    expect(judge(given, scale, false, snapshotOf(previous, 0)).verdict).toBe(verdict);
  });
});

test('the Temporal web UI shows the version, the control plane and the nodes that are up to date', () => {
  const { operation } = submit(cluster(OLD, OLD), upgradeOrder());
  expect(summaryOf(operation)).toBe('Upgrade shop to v1.35.0');
  const progress = { ready: 1, total: 4, wanted: 3, message: null, controlPlane: { upToDate: 3, total: 3 } };
  expect(detailsOf({ ...operation, progress })).toContain(
    'Control plane: 3 of 3 up to date. Worker nodes: 1 of 3 up to date.',
  );
});
