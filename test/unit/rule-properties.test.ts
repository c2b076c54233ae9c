import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admit } from '../../src/rule/admission.js';
import { applyOperation } from '../../src/rule/cluster.js';
import { deadlinesFrom, DEFAULT_TIMEOUTS, phasesFor } from '../../src/rule/deadlines.js';
import { judge } from '../../src/rule/judge.js';
import { LIMITS } from '../../src/rule/limits.js';
import { changed } from '../../src/rule/operation.js';
import { CAUSES, isFinal, STATUSES } from '../../src/rule/status.js';
import { MINUTE } from '../../src/rule/time.js';
import { running, scaleOrder, submit } from '../support/orders.js';

const holds = (property) => fc.assert(property, { seed: 20_20_40, numRuns: 200 });

const size = fc.integer({ min: 1, max: 100 });
const unfinished = fc.constantFrom(...STATUSES.filter((status) => !isFinal(status)));
const change = fc.record({ status: unfinished, cause: fc.constantFrom(...CAUSES), at: fc.nat() });

// Few names and small counts, so that facts often meet their target.
const name = fc.constantFrom('default', 'gpu', 'constructor');
const target = fc.dictionary(name, fc.nat(2), { minKeys: 1, noNullPrototype: true });
const facts = fc.record({
  ready: fc.boolean(),
  groups: fc.dictionary(name, fc.record({ ready: fc.nat(2), total: fc.nat(2) }), { noNullPrototype: true }),
});
const goalFor = (sizes) => ({ kind: 'scale', target: sizes, token: 'mine' }) as const;
const factsAt = (sizes) => ({
  ready: true,
  groups: Object.fromEntries(Object.entries<number>(sizes).map(([group, n]) => [group, { ready: n, total: n }])),
});

test('a scale has 60 minutes in all, and 9 more for each added worker beyond five', () => {
  holds(
    fc.property(size, size, (from, to) => {
      const { deadlines } = submit(running(from), scaleOrder(to)).operation;
      expect(Date.parse(deadlines.error)).toBe((60 + 9 * Math.max(0, to - from - 5)) * MINUTE);
    }),
  );
});

test('adding more workers never brings a deadline closer', () => {
  holds(
    fc.property(fc.nat(LIMITS.workers), fc.nat(100), (added, more) => {
      const [few, many] = [added, added + more].map((n) => deadlinesFrom(0, phasesFor('scale', n, DEFAULT_TIMEOUTS)));
      for (const phase of Object.keys(few))
        expect(Date.parse(many[phase])).toBeGreaterThanOrEqual(Date.parse(few[phase]));
    }),
  );
});

test('deadlines come in order and accumulate no rounding error, at any speed', () => {
  holds(
    fc.property(fc.nat(), fc.integer({ min: 1, max: 100_000 }), (start, speed) => {
      const unit = MINUTE / speed;
      const ends = deadlinesFrom(start, { slowing: 20 * unit, pending: 20 * unit, error: 40 * unit });
      expect(ends.slowing < ends.pending && ends.pending < ends.error).toBe(true);
      expect(Math.abs(Date.parse(ends.error) - start - 80 * unit)).toBeLessThanOrEqual(0.501);
    }),
  );
});

test('facts at the target match whatever other groups do, and stop matching when one count is off', () => {
  const count = fc.constantFrom('ready', 'total');
  holds(
    fc.property(target, facts, count, fc.constantFrom(-1, 1), fc.boolean(), (sizes, others, key, off, resync) => {
      const observed = { ready: true, groups: { ...others.groups, ...factsAt(sizes).groups } };
      expect(judge(observed, goalFor(sizes), resync).verdict).toBe('matches');
      expect(judge({ ...observed, ready: false }, goalFor(sizes), resync).verdict).toBe('unfinished');
      observed.groups[Object.keys(sizes)[0]][key] += off;
      expect(judge(observed, goalFor(sizes), resync).verdict).toBe('unfinished');
    }),
  );
});

test("another attempt's failure changes no observation, and this attempt's failure always fails a watch", () => {
  holds(
    fc.property(target, facts, fc.boolean(), (sizes, observed, resync) => {
      const goal = goalFor(sizes);
      const failing = (token) => ({ ...observed, failure: { token, code: 'broken', message: 'It broke.' } });
      expect(judge(failing('theirs'), goal, resync)).toEqual(judge(observed, goal, resync));
      expect(judge(failing('mine'), goal, false).verdict).toBe('failed');
    }),
  );
});

test('an idle cluster accepts exactly the sizes between its min and max', () => {
  holds(
    fc.property(size, size, fc.nat(110), (min, max, workers) => {
      const record = { ...running(min), groups: [{ name: 'default', workers: min, min, max }] };
      expect('plan' in admit(record, scaleOrder(workers))).toBe(min <= workers && workers <= max);
    }),
  );
});

test('a delete is admitted in every status', () => {
  holds(
    fc.property(fc.constantFrom(...STATUSES), size, (status, workers) => {
      const record = submit(running(3), scaleOrder(workers));
      const later = applyOperation(record, changed(record.operation, { status, cause: 'core', at: 1 }));
      expect(admit(later, { kind: 'delete' })).toHaveProperty('plan.kind', 'delete');
    }),
  );
});

test('duplicate or out-of-order operation updates have the same effect as the latest update alone', () => {
  const ending = fc.constantFrom('succeeded', 'canceled', 'error');
  holds(
    fc.property(fc.array(change, { maxLength: 8 }), ending, fc.array(fc.nat()), size, (changes, status, picks, to) => {
      const record = submit(running(3), scaleOrder(to));
      const updates = [record.operation];
      for (const next of [...changes, { status, cause: 'core', at: 1 } as const])
        updates.push(changed(updates.at(-1), next));
      const some = picks.map((pick) => updates[pick % updates.length]);
      const result = [...some, updates.at(-1), ...some].reduce(applyOperation, record);
      expect(result).toEqual(applyOperation(record, updates.at(-1)));
      expect(result.groups[0].workers).toBe(status === 'succeeded' ? to : 3);
    }),
  );
});

test('an update from another operation changes nothing', () => {
  holds(
    fc.property(fc.constantFrom(...STATUSES), (status) => {
      const record = submit(running(3), scaleOrder(9));
      expect(
        applyOperation(record, changed({ ...record.operation, id: 'other' }, { status, cause: 'core', at: 1 })),
      ).toBe(record);
    }),
  );
});

test('an operation keeps its first event and its latest, up to the limit', () => {
  holds(
    fc.property(fc.nat(3 * LIMITS.events), change, (count, next) => {
      let { operation } = submit(running(3), scaleOrder(9));
      for (let i = 0; i < count; i++) operation = changed(operation, next);
      const kept = Math.min(count, LIMITS.events - 1);
      const latest = Array.from({ length: kept }, (_, i) => count + 2 - kept + i);
      expect(operation.events.map(({ sequence }) => sequence)).toEqual([1, ...latest]);
    }),
  );
});
