import { describe, expect, it } from 'vitest';
import { admit } from '../../src/rule/admission.js';
import { withOperations } from '../../src/rule/cluster.js';
import { judge } from '../../src/rule/judge.js';
import { MINUTE } from '../../src/rule/time.js';
import { autoscaleOrder, running, scaleOrder, submit } from '../support/orders.js';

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
    for (const order of [autoscaleOrder(8), autoscaleOrder(3), autoscaleOrder(4, { supersede: true })]) {
      const { deadlines } = record.operation;
      const at = { processing: 0, slowing: 10 * MINUTE, pending: 30 * MINUTE }[status];
      const target = { default: order.workers };
      expect(submit(record, order, 'next', at).operation).toMatchObject({ status, deadlines, target });
    }
  });

  it('keeps the start of the clock for a target that adds more workers, and its phases grow and never shrink', () => {
    const minutes = ({ operation }) =>
      Object.values<string>(operation.deadlines).map((time) => Date.parse(time) / MINUTE);
    const grown = submit(inStatus(autoscaling, 'slowing'), autoscaleOrder(13), 'second', 12 * MINUTE);
    expect([minutes(grown), grown.operation.status]).toEqual([[25, 60, 105], 'processing']);
    const third = submit(grown, autoscaleOrder(4), 'third', 26 * MINUTE);
    expect([minutes(third), third.operation.status]).toEqual([[25, 60, 105], 'slowing']);
    expect(third.operation.clockStartedAt).toBe(autoscaling.operation.submittedAt);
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

  it('refuses a scale from anyone else', () => {
    for (const order of [scaleOrder(5), autoscaleOrder(5)]) expect(admit(idle, order)).toEqual(refusal('conflict'));
  });

  it('is provisioned at the size that its autoscaler has moved on to, while a scale keeps its own target', () => {
    const facts = { ready: true, groups: { default: { ready: 5, total: 5, desired: 5 } } };
    const verdict = (kind) => judge(facts, { kind, target: { default: 3 }, token: 't' }, false).verdict;
    expect([verdict('provision'), verdict('scale')]).toEqual(['matches', 'unfinished']);
  });
});
