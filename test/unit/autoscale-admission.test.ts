import { describe, expect, it } from 'vitest';
import { admit, standsAt } from '../../src/rule/admission.js';
import { withOperations } from '../../src/rule/cluster.js';
import { judge } from '../../src/rule/judge.js';
import { autoscaleOrder, observedOrder, provisionOrder, running, scaleOrder, submit } from '../support/orders.js';

const autoscaled = (record) => ({ ...record, groups: record.groups.map((group) => ({ ...group, autoscaled: true })) });
const inStatus = (record, status) => withOperations(record, [{ ...record.operation, status }]);
const refusal = (code, fields = {}) => ({ refusal: expect.objectContaining({ code, ...fields }) });
const fresh = (workers, trigger = 'autoscale') => ({ plan: { kind: 'scale', trigger, target: { default: workers } } });

const RUNNING = ['processing', 'slowing', 'pending'];
const STOPPED = ['failed', 'error'];

describe('an autoscaler that calls the API', () => {
  const autoscaling = submit(running(3), autoscaleOrder(5));

  it('may ask for min and for max, and for nothing beyond', () => {
    for (const workers of [1, 100]) expect(admit(running(3), autoscaleOrder(workers))).toEqual(fresh(workers));
    for (const workers of [0, 101]) expect(admit(autoscaling, autoscaleOrder(workers))).toEqual(refusal('invalid'));
  });

  it.each(RUNNING)('gets the running operation for a repeat in %s', (status) => {
    expect(admit(inStatus(autoscaling, status), autoscaleOrder(5))).toEqual({ existing: 'scale' });
  });

  it.each(RUNNING)('keeps the clock and the status for a new target in %s, even with supersede', (status) => {
    const record = inStatus(autoscaling, status);
    for (const order of [autoscaleOrder(50), autoscaleOrder(3), autoscaleOrder(4, { supersede: true })]) {
      const { deadlines } = record.operation;
      expect(submit(record, order).operation).toMatchObject({ status, deadlines, target: { default: order.workers } });
    }
  });

  it.each(STOPPED)('gets a new operation with a fresh clock in %s, also after a manual scale', (status) => {
    for (const record of [autoscaling, submit(running(3), scaleOrder(5))]) {
      for (const size of [5, 9]) expect(admit(inStatus(record, status), autoscaleOrder(size))).toEqual(fresh(size));
    }
  });

  it.each(RUNNING)('never replaces a manual scale in %s', (status) => {
    const manual = inStatus(submit(running(3), scaleOrder(8)), status);
    for (const order of [autoscaleOrder(2), autoscaleOrder(8), autoscaleOrder(2, { supersede: true })]) {
      expect(admit(manual, order)).toEqual(refusal('conflict', { operation: 'scale' }));
    }
  });

  it('is replaced by a manual scale only with supersede, and then the clock is fresh', () => {
    expect(admit(autoscaling, scaleOrder(5))).toEqual(refusal('conflict'));
    expect(admit(autoscaling, scaleOrder(5, { supersede: true }))).toEqual(fresh(5, 'manual'));
  });

  it("waits for another group's autoscale", () => {
    const record = { ...autoscaling, groups: [...autoscaling.groups, { name: 'gpu', workers: 1, min: 0, max: 9 }] };
    expect(admit(record, autoscaleOrder(5, { group: 'gpu' }))).toEqual(refusal('conflict', { operation: 'scale' }));
  });
});

describe("a group that is handed to its core's autoscaler", () => {
  const idle = autoscaled(running(3));
  const following = submit(idle, observedOrder(5, 1));

  it('refuses a scale from anyone else', () => {
    for (const order of [scaleOrder(5), autoscaleOrder(5)]) expect(admit(idle, order)).toEqual(refusal('conflict'));
  });

  it('is followed beyond min and max, since that size is a fact', () => {
    for (const workers of [0, 101]) expect(admit(idle, observedOrder(workers, 1))).toEqual(fresh(workers));
  });

  it('opens nothing for the confirmed size, unless it is on its way to another', () => {
    expect([idle, following].map((record) => standsAt(record, observedOrder(3, 2)))).toEqual([true, false]);
    expect(admit(following, observedOrder(3, 2))).toMatchObject({
      plan: { target: { default: 3 }, clock: { of: 'scale' } },
    });
  });

  it.each(STOPPED)('stays in %s when the same size is observed again, and leaves it for a new one', (status) => {
    expect(admit(inStatus(following, status), observedOrder(5, 2))).toEqual({ existing: 'scale' });
    expect(admit(inStatus(following, status), observedOrder(9, 2))).toEqual(fresh(9));
  });

  it('ignores the size of an earlier cluster with the same name', () => {
    expect(admit(idle, observedOrder(5, 1, 'earlier-id'))).toEqual(refusal('not-found'));
  });

  it.each([provisionOrder(3), { kind: 'delete' as const }])('waits while its $kind is unfinished', (order) => {
    expect(admit(submit(idle, order), observedOrder(5, 1))).toEqual(refusal('conflict', { operation: order.kind }));
  });

  it('is provisioned at the size that its autoscaler has moved on to, while a scale keeps its own target', () => {
    const facts = { ready: true, groups: { default: { ready: 5, total: 5, desired: 5 } } };
    const verdict = (kind) => judge(facts, { kind, target: { default: 3 }, token: 't' }, false).verdict;
    expect([verdict('provision'), verdict('scale')]).toEqual(['matches', 'unfinished']);
  });
});
