import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { CoreBusy } from '../../src/cores/core.js';
import { withSharedList } from '../../src/cores/shared-list.js';

const [LISTED, DIRECT] = ['listed', 'direct'].map((message) => ({ ready: true, groups: {}, message }));
const IDS = [...Array(1000).keys()].map(String);

function open(list = async () => ({ items: IDS.map((id) => ({ id, name: id, facts: LISTED })), problems: [] })) {
  const calls = { lists: 0, reads: 0, open: 0, mostOpen: 0 };
  const inner: any = {
    list: () => (calls.lists++, list()),
    async observe() {
      calls.reads += 1;
      calls.mostOpen = Math.max(calls.mostOpen, ++calls.open);
      await sleep(1);
      calls.open -= 1;
      return DIRECT;
    },
  };
  const core = withSharedList(inner, 1);
  const { signal } = new AbortController();
  const observe = (id: string, call = {}) =>
    core.observe({ id } as any, { resync: false, signal: AbortSignal.any([signal]), ...call });
  const untilNews = (id: string, isNews, own = signal) => core.untilNews!({ id } as any, isNews, { signal: own });
  return { calls, observe, untilNews, list: () => core.list!({ signal }) };
}

test('1,000 watches and the poller share one list', async () => {
  const { calls, observe, list } = open();
  const [, ...answers] = await Promise.all([list(), ...IDS.map((id) => observe(id))]);
  expect(answers).toEqual(IDS.map(() => LISTED));
  expect(calls).toMatchObject({ lists: 1, reads: 0 });
});

test('a retry, a direct read and a cluster that the list lacks are read from the core', async () => {
  const { calls, observe } = open();
  const answers = [await observe('1', { resync: true }), await observe('1', { direct: true }), await observe('other')];
  expect(answers).toEqual([DIRECT, DIRECT, DIRECT]);
  expect(calls).toMatchObject({ lists: 1, reads: 3 });
});

test('while the list fails, watches read directly, two at a time', async () => {
  const { calls, observe } = open(() => Promise.reject(new Error('HTTP 500')));
  expect(await Promise.all(IDS.slice(0, 20).map((id) => observe(id)))).toEqual(Array(20).fill(DIRECT));
  expect(calls).toMatchObject({ lists: 1, mostOpen: 2 });
});

test('a core that asks for a pause gets no direct read instead', async () => {
  const { calls, observe } = open(() => Promise.reject(new CoreBusy('HTTP 429', 5000)));
  await expect(observe('1')).rejects.toMatchObject({ retryAfter: 5000 });
  expect(calls.reads).toBe(0);
});

test('a watch sleeps through the lists without news, and then reads the list that has it', async () => {
  const { calls, observe, untilNews } = open();
  const since = await untilNews('1', () => calls.lists === 3);
  expect(await observe('1', { since })).toEqual(LISTED);
  await sleep(20);
  expect(calls).toMatchObject({ lists: 3, reads: 0 });
});

test.each([
  ['lacks its cluster', 'other', undefined],
  ['fails', '1', () => Promise.reject(new Error('HTTP 500'))],
])('a list that %s wakes a watch, which then reads directly', async (_, id, list) => {
  const { calls, observe, untilNews } = open(list);
  expect(await observe(id, { since: await untilNews(id, () => false) })).toEqual(DIRECT);
  expect(calls).toMatchObject({ lists: 1, reads: 1 });
});

test('the lists end with the last watch', async () => {
  const { calls, untilNews } = open();
  const watch = new AbortController();
  const isNews = () => void (calls.lists === 2 && watch.abort());
  await expect(untilNews('1', isNews, watch.signal)).rejects.toThrow(/abort/i);
  await sleep(20);
  expect(calls.lists).toBe(2);
});
