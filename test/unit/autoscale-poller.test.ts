import { once } from 'node:events';
import { afterEach, expect, test, vi } from 'vitest';
import { Refused } from '../../src/rule/refusal.js';
import { AutoscalePoller } from '../../src/worker/autoscale-poller.js';
import { observedOrder } from '../support/orders.js';

afterEach(() => vi.useRealTimers());

function size(workers: number, sequence: number, name = 'shop', group = 'default') {
  return { cluster: { id: `${name}-id`, tenant: 'acme', name }, group, workers, sequence };
}

function polling(...sizes) {
  const desiredSizes = vi.fn(async () => sizes);
  const submit = vi.fn(async (): Promise<any> => ({ id: 'op' }));
  const logger: any = { info: vi.fn(), warn: vi.fn() };
  const stopping = new AbortController();
  const poller = new AutoscalePoller({ desiredSizes }, { submit }, logger);
  async function polls(count: number) {
    for (let poll = 0; poll < count; poll++) await poller.poll(stopping.signal);
  }
  const submitted = () => submit.mock.calls.map(([, name, { group, workers }]) => `${name}/${group}=${workers}`);
  return { desiredSizes, submit, logger, stopping, polls, submitted };
}

const refused = (code) => new Refused({ code, message: code });

test("each change is submitted once, as an autoscale in the cluster's tenant", async () => {
  const { desiredSizes, submit, polls } = polling(size(5, 1));
  await polls(5);
  desiredSizes.mockResolvedValue([size(4, 2)]);
  await polls(5);
  expect(submit.mock.calls).toEqual([
    [{ tenant: 'acme' }, 'shop', observedOrder(5, 1)],
    [{ tenant: 'acme' }, 'shop', observedOrder(4, 2)],
  ]);
});

test.each(['invalid', 'not-found'])('a size that is refused as %s is not submitted again', async (code) => {
  const { submit, logger, polls } = polling(size(5, 1));
  submit.mockRejectedValue(refused(code));
  await polls(10);
  expect(submit).toHaveBeenCalledOnce();
  expect(logger.warn).not.toHaveBeenCalled();
});

test.each([
  ['a busy cluster', refused('conflict'), 0],
  ['an outage of Temporal', refused('unavailable'), 2],
  ['an unknown error', new Error('boom'), 2],
])('after %s, the size is submitted every third poll until it is accepted', async (_cause, error, warnings) => {
  const { submit, logger, polls } = polling(size(5, 1));
  submit.mockRejectedValueOnce(error).mockRejectedValueOnce(error);
  await polls(3);
  expect(submit).toHaveBeenCalledTimes(1);
  await polls(10);
  expect(submit).toHaveBeenCalledTimes(3);
  expect(logger.warn).toHaveBeenCalledTimes(warnings);
});

test('a new size does not wait for the pause of a refused one', async () => {
  const { desiredSizes, submit, polls, submitted } = polling(size(5, 1));
  submit.mockRejectedValueOnce(refused('conflict'));
  await polls(1);
  desiredSizes.mockResolvedValue([size(7, 2)]);
  await polls(5);
  expect(submitted()).toEqual(['shop/default=5', 'shop/default=7']);
});

test('an error with one group holds up no other', async () => {
  const { submit, polls, submitted } = polling(size(5, 1), size(2, 1, 'shop', 'gpu'), size(9, 1, 'blog'));
  submit.mockRejectedValueOnce(new Error('boom'));
  await polls(4);
  expect(submitted()).toEqual(['shop/default=5', 'shop/gpu=2', 'blog/default=9', 'shop/default=5']);
});

test('a list that fails forgets nothing, and a group that has gone is forgotten', async () => {
  const { desiredSizes, submit, polls } = polling(size(5, 1));
  await polls(1);
  desiredSizes.mockRejectedValueOnce(new Error('502'));
  await expect(polls(1)).rejects.toThrow('502');
  await polls(1);
  expect(submit).toHaveBeenCalledTimes(1);
  desiredSizes.mockResolvedValueOnce([]);
  await polls(2);
  expect(submit).toHaveBeenCalledTimes(2);
});

test('a list that hangs is given up after a minute', async () => {
  vi.useFakeTimers();
  const { desiredSizes, polls } = polling();
  desiredSizes.mockImplementation(({ signal }) => once(signal, 'abort').then(() => Promise.reject(signal.reason)));
  await Promise.all([expect(polls(1)).rejects.toThrow('too long'), vi.advanceTimersByTimeAsync(60_000)]);
});

test('a Temporal worker that is stopping submits nothing more', async () => {
  const { submit, stopping, polls } = polling(size(5, 1), size(9, 1, 'blog'));
  submit.mockImplementation(async () => (stopping.abort(), { id: 'op' }));
  await expect(polls(1)).rejects.toThrow(/abort/);
  expect(submit).toHaveBeenCalledOnce();
});
