// An autoscaler at a core that has `list` and no `discover`, with the sync off.
import { expect, test } from 'vitest';
import { accepted, eventually, story } from '../support/api.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';

const { api, core } = await useScriptedStack({
  // An abandoned clock is kept for an hour of the rule, which this speed makes longer than the test.
  config: { speed: 6, pollInterval: '1s', timeouts: { scale: { slowing: '18s', pending: '18s', error: '54s' } } },
  cores: (url) => ({
    listing: { type: 'http', url, features: ['list'], timeouts: { provision: RESTING.main } },
  }),
});
const cluster = core.cluster('shop', { reports: ['desired'] });
const opened = async (workers: number) =>
  (await api.untilCluster('shop', { operation: { target: { web: workers } } })).operation;

test('the core is not listed while there is nothing to follow', async () => {
  await api.provision({ name: 'elsewhere', workers: 1 });
  expect(core.lists.calls).toEqual([]);
});

test('an autoscaled group is followed, and any other change is not', async () => {
  const groups = [
    { name: 'web', workers: 2, min: 2, max: 9, autoscaled: true },
    { name: 'db', workers: 1 },
  ];
  await api.provision({ name: 'shop', core: 'listing', groups });
  core.existing('foreign', { ready: true, groups: {} });
  cluster.resize('db', 2, { ready: 1 });
  cluster.resize('web', 3);
  await eventually(async () => {
    const { items } = await api.read('/v1/operations?cluster=shop&status=succeeded');
    expect(items).toContainEqual(expect.objectContaining({ trigger: 'autoscale', target: { web: 3 }, readOnly: true }));
  });
  expect((await api.cluster('shop')).operations).toEqual([]);
  expect((await api.get('/v1/clusters/foreign')).status).toBe(404);
});

test('a stalled scale-up that is taken back again and again is abandoned, and the stall reaches error', async () => {
  cluster.resize('web', 5, { ready: 3 });
  const first = await opened(5);
  cluster.resize('web', 3);
  await api.until(first, { status: 'canceled', reason: { code: 'abandoned' } });
  expect(await api.cluster('shop')).toMatchObject({ operations: [] });

  cluster.resize('web', 5, { ready: 3 });
  const second = await opened(5);
  expect(second).toMatchObject({ deadlines: first.deadlines, clockStartedAt: first.submittedAt });
  await api.until(second, 'error');
});

test('it stays in error through further tries, and resyncs when the nodes come', async () => {
  const stalled = await opened(5);
  for (const desired of [3, 5]) {
    cluster.resize('web', desired, { ready: 3 });
    const lists = core.lists.calls.length;
    await eventually(() => expect(core.lists.calls.length).toBeGreaterThan(lists + 4));
    expect(await api.cluster('shop')).toMatchObject({ status: 'error', operation: { id: stalled.id } });
  }
  cluster.resize('web', 5);
  expect(story(await api.until(stalled, 'succeeded')).at(-1)).toBe('succeeded/resynced');
});

test('Retry gives fresh timers and sends no job', async () => {
  cluster.resize('web', 6, { ready: 5 });
  const stalled = await api.until(await opened(6), 'error');
  accepted(await api.retry(stalled));
  await api.until(stalled, { attempt: 2, readOnly: true });
  expect(cluster.log).toEqual([expect.stringMatching(/^start /)]);
});
