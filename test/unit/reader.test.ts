// What reads cost Temporal and its workers.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { OPERATION, WorkflowReader } from '../../src/service/reader.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const IN_MEMO = { from: 'memo', status: 'succeeded' };
const AT_REST = { open: true, taskPending: false, memo: { operation: IN_MEMO } };
const TASK_PENDING = { ...AT_REST, taskPending: true };
const never = () => new Promise<never>(() => {});

function readerOf(describe: () => Promise<any>, ready = async () => {}) {
  const reader = new WorkflowReader({ connection: {}, options: {} } as any);
  vi.spyOn(reader, 'ready').mockImplementation(ready);
  return {
    read: (index = 0) => reader.read(`workflow-${index}`, OPERATION),
    describe: vi.spyOn(reader, 'describe').mockImplementation(describe),
    query: vi.spyOn(reader, 'query').mockResolvedValue({ from: 'query' }),
  };
}

test('the first read and the hundredth both take the memo, and no Temporal worker is queried', async () => {
  const { read, query } = readerOf(async () => AT_REST);
  for (let index = 0; index < 100; index++) expect(await read(index)).toEqual(IN_MEMO);
  expect(query).not.toHaveBeenCalled();
});

test('a workflow with a pending workflow task is queried', async () => {
  expect(await readerOf(async () => TASK_PENDING).read()).toEqual({ from: 'query' });
});

test('a paused workflow is stale, and is not queried', async () => {
  expect(await readerOf(async () => ({ ...TASK_PENDING, paused: true })).read()).toEqual({ ...IN_MEMO, stale: true });
});

test('a Temporal worker that is behind gets four such queries at once', async () => {
  const { read, query } = readerOf(async () => TASK_PENDING);
  query.mockImplementation(never);
  for (let index = 0; index < 100; index++) void read(index);
  await vi.advanceTimersByTimeAsync(1000);
  expect(query).toHaveBeenCalledTimes(4);
});

test.for([
  ['an open workflow is stale after 2 s, and is not queried', TASK_PENDING, 2000, true],
  ['a closed workflow is read at once', { ...AT_REST, open: false }, 0, undefined],
] as const)('with no Temporal worker, %s', async ([, execution, wait, stale]) => {
  const answer = readerOf(async () => execution, never).read();
  await vi.advanceTimersByTimeAsync(wait);
  expect(await answer).toEqual({ ...IN_MEMO, stale });
});

test('a slow Temporal gets four reads at once, and a read that has queued for 3 s is refused', async () => {
  const { read, describe } = readerOf(() => new Promise((resolve) => setTimeout(resolve, 2000, AT_REST)));
  const reads = Array.from({ length: 100 }, (_, index) => read(index).catch((error) => error.refusal.code));
  await vi.advanceTimersByTimeAsync(1000);
  expect(describe).toHaveBeenCalledTimes(4);
  await vi.advanceTimersByTimeAsync(3000);
  expect(await Promise.all(reads)).toEqual([...Array(8).fill(IN_MEMO), ...Array(92).fill('unavailable')]);
});
