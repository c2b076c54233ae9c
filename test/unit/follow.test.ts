// Properties of following, over any run of changes at the core. test/workflows/follow.ts has the single cases.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withGroup, withHold } from '../../src/rule/accounts.js';
import { adoptedCluster } from '../../src/rule/adoption.js';
import { applyObserved, applyOperation, operationsOf, releaseHold, withOperations } from '../../src/rule/cluster.js';
import { clockStart, DEFAULT_TIMEOUTS, statusAt } from '../../src/rule/deadlines.js';
import { nextStep } from '../../src/rule/follow.js';
import { snapshotOf } from '../../src/rule/observed.js';
import { changed, groupOf } from '../../src/rule/operation.js';
import { openOperation } from '../../src/rule/orders.js';
import { MINUTE } from '../../src/rule/time.js';

const FOLLOWING = { discover: true, abandonedFor: 60 * MINUTE, restartWrites: false };
const START = Date.parse('2027-01-01T00:00:00Z');

/** A cluster workflow without Temporal, whose operations pass their deadlines and never finish by themselves. */
class Follower {
  now = START;
  opened = 0;
  record;

  constructor(facts) {
    this.record = adoptedCluster('id', 'shop', { core: 'main', externalId: 'x', facts, at: START, place: 'here' });
  }

  /** Returns the number of steps that the reading took. */
  read(facts, minutes = 1) {
    this.now += minutes * MINUTE;
    for (const operation of operationsOf(this.record)) {
      const status = statusAt(operation.deadlines, this.now);
      if (status) this.move(operation, status);
    }
    this.record = applyObserved(this.record, { snapshot: snapshotOf(facts, this.now) });
    for (let steps = 0; ; steps++) {
      const step = nextStep(this.record, FOLLOWING, this.now);
      if (!step || steps > 20) return steps;
      this.take(step);
    }
  }

  private take({ open, abandon, resync, group, provisioned }: any) {
    if (abandon ?? resync) this.move(abandon ?? resync, abandon ? 'canceled' : 'succeeded');
    if (open) {
      const replaced = operationsOf(this.record).filter((other) => [undefined, groupOf(other)].includes(groupOf(open)));
      for (const other of replaced) this.move(other, 'canceled');
      const id = String(++this.opened);
      const submission = { id, workflowId: id, at: this.now, tenant: 'default' };
      const { operation } = openOperation(this.record, open, submission, DEFAULT_TIMEOUTS);
      const accounts = withHold(this.record.accounts, operation);
      this.record = withOperations({ ...this.record, accounts }, [...operationsOf(this.record), operation]);
    }
    const accounts = { ...this.record.accounts, ...(provisioned !== undefined && { provisioned }) };
    this.record.accounts = group ? withGroup(accounts, group.name, group.size, group.abandoned) : accounts;
  }

  private move(operation, status) {
    this.record = applyOperation(this.record, changed(operation, { status, cause: 'timer', at: this.now }));
    if (status === 'canceled') this.record = releaseHold(this.record, operation.id, this.record.observed.snapshot);
  }
}

const count = fc.integer({ min: 0, max: 4 });
const group = fc.record({ ready: count, total: count, desired: count, autoscaled: fc.boolean() });
const rarely = fc.integer({ min: 0, max: 9 }).map((each) => each === 0);
const anyFacts = fc.record({
  ready: rarely.map((broken) => !broken),
  deleting: rarely,
  groups: fc.dictionary(fc.constantFrom('web', 'constructor'), group),
});
const readings = fc.array(fc.tuple(anyFacts, fc.integer({ min: 1, max: 70 })), { maxLength: 25 });

test('every reading is followed in a few steps, leaves one operation for each group, and opens none when repeated', () => {
  const property = fc.property(anyFacts, readings, (first, later) => {
    const follower = new Follower(first);
    for (const [facts, minutes] of [[first, 0], ...later] as const) {
      expect(follower.read(facts, minutes)).toBeLessThan(10);
      const groups = operationsOf(follower.record).map(groupOf);
      expect(groups).toEqual(groups.includes(undefined) ? [undefined] : [...new Set(groups)]);
      expect(follower.read(facts, 0)).toBe(0);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an autoscaler that keeps trying and never gets a node is in error after 80 minutes, however it flaps', () => {
  const tries = fc.tuple(
    fc.integer({ min: 4, max: 8 }),
    fc.integer({ min: 1, max: 15 }),
    fc.integer({ min: 1, max: 30 }),
  );
  const wanting = (desired: number) => ({
    ready: true,
    groups: { web: { ready: 3, total: desired, desired, autoscaled: true } },
  });
  const property = fc.property(fc.infiniteStream(tries), (stream) => {
    const follower = new Follower(wanting(3));
    follower.read(wanting(5), 0);
    while (follower.now < START + 80 * MINUTE) {
      const [desired, trying, resting] = stream.next().value;
      follower.read(wanting(3), trying);
      follower.read(wanting(desired), resting);
    }
    follower.read(wanting(3));
    expect(follower.record.operation).toMatchObject({ status: 'error', trigger: 'autoscale' });
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test.for([
  ['2026-12-01T00:00:00.000Z', '2026-12-01T00:00:00.000Z'],
  ['2099-01-01T00:00:00.000Z', '2027-01-01T00:00:00.000Z'],
  ['0001-01-01T00:00:00.000Z', '2027-01-01T00:00:00.000Z'],
  ['1970-01-01T00:00:00.000Z', '2027-01-01T00:00:00.000Z'],
])('a clock that the core dates to %s starts at %s', ([since, start]) => {
  expect(clockStart(since, START)).toBe(Date.parse(start));
});
