// What the CLI and the console say about a cluster's nodes.
import { expect, test } from 'vitest';
import {
  describeResize,
  formatCount,
  formatNodes,
  isUnhealthy,
  summaryOf,
  workersOf,
} from '../../src/client/display/counts.js';

const cluster = (fields: object): any => ({
  health: 'ok',
  observedAt: '2027-01-04T09:00:00Z',
  operations: [],
  ...fields,
});

test.each([
  [{ ready: 3, total: 3 }, 13, 'has 3 nodes, so this adds 10'],
  [{ ready: 13, total: 13, desired: 13 }, 0, 'has 13 nodes, so this removes 13'],
  [{ ready: 10, total: 13 }, 6, 'has 13 nodes, 10 of them ready, so this removes 7'],
  [{ ready: 10, total: 10, desired: 13 }, 12, 'has 10 nodes, on the way to 13, so this adds 2'],
  [{ ready: 0, total: 1 }, 1, 'has 1 node, 0 of them ready, so this adds and removes none'],
])('a group with %j, scaled to %i, %s', (counts, target, text) => {
  expect(describeResize(counts, target)).toBe(text);
});

test("the counts are the core's, and not the size at which each group last settled", () => {
  const groups = [
    { workers: 3, ready: 10, total: 11, desired: 13 },
    { workers: 5, ready: 2, total: 2 },
  ];
  expect(workersOf(cluster({ groups }))).toBe(13);
  expect(summaryOf(cluster({ groups }))).toBe('12 of 15 nodes ready');
});

test('a cluster that was never read is not called ready', () => {
  const unread = cluster({ health: 'unknown', observedAt: null, groups: [{ workers: 3 }] });
  expect([summaryOf(unread), workersOf(unread), isUnhealthy(unread)]).toEqual(['not read yet', 3, false]);
});

const PROVISION = { kind: 'provision', target: { web: 3, gpu: 3 } };
const UPGRADE = { kind: 'upgrade', target: {} };
const scaleOf = (group: string) => ({ kind: 'scale', target: { [group]: 3 } });

test.each([
  { health: 'ok', short: [], operations: [], warned: false },
  { health: 'degraded', short: [], operations: [scaleOf('web')], warned: true },
  { health: 'degraded', short: ['web'], operations: [scaleOf('web')], warned: false },
  { health: 'degraded', short: ['web', 'gpu'], operations: [scaleOf('web')], warned: true },
  { health: 'missing', short: [], operations: [scaleOf('web')], warned: true },
  { health: 'missing', short: [], operations: [PROVISION], warned: false },
  { health: 'degraded', short: ['web'], operations: [UPGRADE], warned: false },
  { health: 'missing', short: [], operations: [UPGRADE], warned: true },
  { health: 'unknown', short: [], operations: [PROVISION], warned: true },
])('health $health, short in $short, during $operations gets a warning: $warned', ({ short, warned, ...fields }) => {
  const groups = (short as string[]).map((name) => ({ name, ready: 2, total: 3 }));
  expect(isUnhealthy(cluster({ ...fields, groups }))).toBe(warned);
});

test('one of anything is singular', () => {
  expect([0, 1, 2].map((count) => formatNodes(count))).toEqual(['0 nodes', '1 node', '2 nodes']);
  expect([formatNodes(1, 'worker'), formatCount(1, 'operation')]).toEqual(['1 worker node', '1 operation']);
  expect(describeResize({ ready: 1, total: 1 }, 2)).toBe('has 1 node, so this adds 1');
});
