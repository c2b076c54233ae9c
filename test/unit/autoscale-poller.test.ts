import { once } from 'node:events';
import { afterEach, expect, test, vi } from 'vitest';
import { Follower } from '../../src/worker/autoscale-poller.js';
import { Refused } from '../../src/service/cluster-service.js';
import { FakeCore } from '../support/fake-core.js';
import { observedOrder } from '../support/orders.js';

afterEach(() => vi.useRealTimers());

function size(workers: number, sequence: number, name = 'shop', group = 'default') {
  return { cluster: { id: `${name}-id`, tenant: 'acme', name }, group, workers, sequence };
}

function following(...sizes) {
  const desiredSizes = vi.fn(async () => sizes);
  const submit = vi.fn(async (): Promise<any> => ({ id: 'op' }));
  const logger: any = { info: vi.fn(), warn: vi.fn() };
  const stopping = new AbortController();
  const follower = new Follower(Object.assign(new FakeCore(), { desiredSizes }), { submit }, logger);
  async function rounds(count: number) {
    for (let round = 0; round < count; round++) await follower.round(stopping.signal);
  }
  const offers = () => submit.mock.calls.map(([, name, { group, workers }]) => `${name}/${group}=${workers}`);
  return { desiredSizes, submit, logger, stopping, rounds, offers };
}

const refused = (code) => new Refused({ code, message: code });

test("each change is offered once, as an autoscale in the cluster's tenant", async () => {
  const { desiredSizes, submit, rounds } = following(size(5, 1));
  await rounds(5);
  desiredSizes.mockResolvedValue([size(4, 2)]);
  await rounds(5);
  expect(submit.mock.calls).toEqual([
    [{ tenant: 'acme' }, 'shop', observedOrder(5, 1)],
    [{ tenant: 'acme' }, 'shop', observedOrder(4, 2)],
  ]);
});

test.each(['invalid', 'not-found'])('a size that is refused as %s is not offered again', async (code) => {
  const { submit, logger, rounds } = following(size(5, 1));
  submit.mockRejectedValue(refused(code));
  await rounds(10);
  expect(submit).toHaveBeenCalledOnce();
  expect(logger.warn).not.toHaveBeenCalled();
});

test.each([
  ['a busy cluster', refused('conflict'), 0],
  ['an outage of Temporal', refused('unavailable'), 2],
  ['an unknown fault', new Error('boom'), 2],
])('after %s, the size is offered every third round until it is taken', async (_cause, error, warnings) => {
  const { submit, logger, rounds } = following(size(5, 1));
  submit.mockRejectedValueOnce(error).mockRejectedValueOnce(error);
  await rounds(3);
  expect(submit).toHaveBeenCalledTimes(1);
  await rounds(10);
  expect(submit).toHaveBeenCalledTimes(3);
  expect(logger.warn).toHaveBeenCalledTimes(warnings);
});

test('a new size does not wait for the pause of a refused one', async () => {
  const { desiredSizes, submit, rounds, offers } = following(size(5, 1));
  submit.mockRejectedValueOnce(refused('conflict'));
  await rounds(1);
  desiredSizes.mockResolvedValue([size(7, 2)]);
  await rounds(5);
  expect(offers()).toEqual(['shop/default=5', 'shop/default=7']);
});

test('a fault with one group holds up no other', async () => {
  const { submit, rounds, offers } = following(size(5, 1), size(2, 1, 'shop', 'gpu'), size(9, 1, 'blog'));
  submit.mockRejectedValueOnce(new Error('boom'));
  await rounds(4);
  expect(offers()).toEqual(['shop/default=5', 'shop/gpu=2', 'blog/default=9', 'shop/default=5']);
});

test('a list that fails forgets nothing, and a group that has gone is forgotten', async () => {
  const { desiredSizes, submit, rounds } = following(size(5, 1));
  await rounds(1);
  desiredSizes.mockRejectedValueOnce(new Error('502'));
  await expect(rounds(1)).rejects.toThrow('502');
  await rounds(1);
  expect(submit).toHaveBeenCalledTimes(1);
  desiredSizes.mockResolvedValueOnce([]);
  await rounds(2);
  expect(submit).toHaveBeenCalledTimes(2);
});

test('a list that hangs is given up after a minute', async () => {
  vi.useFakeTimers();
  const { desiredSizes, rounds } = following();
  desiredSizes.mockImplementation(({ signal }) => once(signal, 'abort').then(() => Promise.reject(signal.reason)));
  await Promise.all([expect(rounds(1)).rejects.toThrow('too long'), vi.advanceTimersByTimeAsync(60_000)]);
});

test('a Temporal worker that is stopping offers nothing more', async () => {
  const { submit, stopping, rounds } = following(size(5, 1), size(9, 1, 'blog'));
  submit.mockImplementation(async () => (stopping.abort(), { id: 'op' }));
  await expect(rounds(1)).rejects.toThrow(/abort/);
  expect(submit).toHaveBeenCalledOnce();
});
