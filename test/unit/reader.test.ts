// What many readers of different operations cost Temporal and its workers.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Crowd } from '../../src/fleet/crowd.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const MEMO = { open: true, busy: false, memo: { operation: { from: 'memo', status: 'succeeded' } } };

/** Its ten queries of this second are spent. */
async function crowded(stored: () => Promise<unknown>, ready = async () => {}) {
  const reads = { operation: vi.fn(async () => ({ from: 'query' })), stored: vi.fn(stored) };
  const crowd = new Crowd(reads as any, ready);
  for (let n = 0; n < 10; n++) expect(await crowd.operation(`w${n}`)).toEqual({ from: 'query' });
  return { crowd, reads };
}

test('beyond ten reads a second all take the memo, until a second has had no more than ten', async () => {
  const { crowd, reads } = await crowded(async () => MEMO);
  for (let n = 0; n < 100; n++) expect(await crowd.operation(`w${n}`)).toEqual(MEMO.memo.operation);
  expect(reads.operation).toHaveBeenCalledTimes(10);
  await vi.advanceTimersByTimeAsync(1000);
  for (let n = 0; n < 10; n++) expect(await crowd.operation(`w${n}`)).toEqual(MEMO.memo.operation);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await crowd.operation('w')).toEqual({ from: 'query' });
});

test('a crowd is forgotten after a second with no read', async () => {
  const { crowd } = await crowded(async () => MEMO);
  expect(await crowd.operation('w')).toEqual(MEMO.memo.operation);
  await vi.advanceTimersByTimeAsync(2000);
  expect(await crowd.operation('w')).toEqual({ from: 'query' });
});

test('a workflow with work waiting is queried all the same', async () => {
  const { crowd } = await crowded(async () => ({ ...MEMO, busy: true }));
  expect(await crowd.operation('w')).toEqual({ from: 'query' });
});

test('a Temporal worker that is behind gets four such queries at once', async () => {
  const { crowd, reads } = await crowded(async () => ({ ...MEMO, busy: true }));
  reads.operation.mockClear().mockImplementation(() => new Promise(() => {}));
  for (let n = 0; n < 100; n++) void crowd.operation(`w${n}`);
  await vi.advanceTimersByTimeAsync(1000);
  expect(reads.operation).toHaveBeenCalledTimes(4);
});

test.for([
  ['an open workflow is stale after 2 s, and is not queried', { ...MEMO, busy: true }, 2000, true],
  ['a closed one answers at once', { ...MEMO, open: false }, 0, undefined],
] as const)('with no Temporal worker, %s', async ([, stored, wait, stale]) => {
  const { crowd } = await crowded(
    async () => stored,
    () => new Promise(() => {}),
  );
  const read = crowd.operation('w');
  await vi.advanceTimersByTimeAsync(wait);
  expect(await read).toEqual({ ...MEMO.memo.operation, stale });
});

test('a slow Temporal gets four reads at once, and one that has waited 3 s for its turn is refused', async () => {
  const { crowd, reads } = await crowded(() => new Promise((resolve) => setTimeout(resolve, 2000, MEMO)));
  const answers = Promise.all(
    Array.from({ length: 100 }, (_, n) => crowd.operation(`w${n}`).catch((error) => error.refusal.code)),
  );
  await vi.advanceTimersByTimeAsync(1000);
  expect(reads.stored).toHaveBeenCalledTimes(4);
  await vi.advanceTimersByTimeAsync(3000);
  expect(await answers).toEqual([...Array(8).fill(MEMO.memo.operation), ...Array(92).fill('unavailable')]);
});
