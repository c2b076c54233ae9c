// The sync, on one fleet. The tests run in order, and each leaves the fleet as the next one expects it.
import { expect, test } from 'vitest';
import { eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

/** The config's 10 minutes, at the stack's speed. */
const INTERVAL_MS = 1000;
const NAMES = ['steady', 'resized', 'broken', 'deleted', 'unreadable'];

const [firstPort, secondPort] = [await reservePort(), await reservePort()];
const { stack, api, core } = await useScriptedStack({
  config: { syncInterval: '10m' },
  workerFlags: ['--metrics-port', String(firstPort)],
});
await Promise.all(NAMES.map((name) => api.provision({ name, workers: 3 })));
const second = stack.dogwatch('worker', '--metrics-port', String(secondPort));

const readsOf = (name: string) => core.cluster(name).calls.filter(({ verb }) => verb === 'observe').length;

async function passes(count: number) {
  const wanted = readsOf('steady') + count;
  await eventually(() => expect(readsOf('steady')).toBeGreaterThanOrEqual(wanted));
}

function untilHealth(port: number, wanted: object) {
  return eventually(async () => {
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    const series = [...text.matchAll(/^dogwatch_clusters\{health="(\w+)"\} (\d+)$/gm)];
    expect(Object.fromEntries(series.map(([, health, count]) => [health, Number(count)]))).toEqual(wanted);
  });
}

function historyLengths() {
  const lengthOf = async (name: string) =>
    (await stack.client.workflow.getHandle(`default:cluster:${name}`).describe()).historyLength;
  return Promise.all(NAMES.map(lengthOf));
}

test('a resize, a break, a delete and an outage at the core show with nobody asking, also in the metrics', async () => {
  await untilHealth(firstPort, { ok: 5, degraded: 0, missing: 0, unknown: 0 });
  core.cluster('resized').resize('default', 7);
  core.cluster('broken').breakNodes('default', 2);
  core.cluster('deleted').change({ cluster: null });
  core.cluster('unreadable').intercept = () => ({ status: 502 });

  await untilHealth(firstPort, { ok: 2, degraded: 1, missing: 1, unknown: 1 });
  await api.untilCluster('resized', { health: 'ok', groups: [{ workers: 7, ready: 7, total: 7 }] });
  await api.untilCluster('broken', { health: 'degraded', groups: [{ workers: 3, ready: 1, total: 3 }] });
  await api.untilCluster('deleted', { health: 'missing', groups: [{ ready: 0, total: 0 }] });
  await api.untilCluster('unreadable', { health: 'unknown', groups: [{ ready: 3, total: 3 }] });
  expect(NAMES.map((name) => core.cluster(name).log.length)).toEqual([1, 1, 1, 1, 1]);
});

test('a cluster that has not changed adds nothing to its history, whatever its health', async () => {
  second.start();
  // A pass that listed a cluster just before its last change may report that change again.
  await passes(2);
  const before = await historyLengths();
  await passes(4);
  expect(await historyLengths()).toEqual(before);
});

test('with two Temporal workers, each cluster is read once for each interval', async () => {
  await untilHealth(secondPort, { ok: 2, degraded: 1, missing: 1, unknown: 1 });
  const [since, before] = [performance.now(), NAMES.map(readsOf)];
  await passes(7);
  const reads = NAMES.map((name, index) => readsOf(name) - before[index]);
  // A slow machine only lowers the rate. The span can cut into a pass at each of its ends.
  const intervals = (performance.now() - since) / INTERVAL_MS;
  expect(Math.max(...reads)).toBeLessThanOrEqual(intervals + 2);
  expect(Math.min(...reads)).toBeGreaterThan(0);
});

test('another Temporal worker takes the sync over when the one that runs it stops', async () => {
  const { raw } = await stack.client.workflow.getHandle('dogwatch-sync').describe();
  expect(raw.pendingActivities).toMatchObject([
    { lastWorkerIdentity: expect.stringContaining(`${stack.worker.pid}@`) },
  ]);
  await stack.worker.stop();

  core.cluster('broken').resize('default', 3);
  core.cluster('unreadable').intercept = undefined;
  await untilHealth(secondPort, { ok: 4, degraded: 0, missing: 1, unknown: 0 });
  await api.untilCluster('broken', { health: 'ok', groups: [{ ready: 3 }] });
});

test('a deleted cluster leaves the metrics and the sync', async () => {
  await api.until((await api.delete('deleted')).body, 'succeeded');
  await untilHealth(secondPort, { ok: 4, degraded: 0, missing: 0, unknown: 0 });
  await passes(2);
  const before = readsOf('deleted');
  await passes(2);
  expect(readsOf('deleted')).toBe(before);
});
