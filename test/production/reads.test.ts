// Reads at the limits of Temporal's production server, and of workflows that are paused there.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Dogwatch } from '../../src/client/index.js';
import { longPoll } from '../../src/temporal/calls.js';
import { isOverLimit, withoutLimitRetries } from '../../src/temporal/limits.js';
import { accepted, eventually, expectProblem } from '../support/api.js';
import { continueAsNew } from '../support/continue-as-new.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

/** The limit counts each method apart, and the Temporal workers' own polls have to fit. */
const MAX_LONG_POLLS = 50;
const TENANTS = Array.from({ length: 30 }, (_, index) => `tenant-${index}`);

const metricsPort = await reservePort();
const { stack, api, core, hung, failed } = await useScriptedStack({
  ownTemporal: true,
  dynamicConfig: {
    'frontend.namespaceCount': MAX_LONG_POLLS,
    'history.longPollExpirationInterval': '5m',
    'frontend.WorkflowPauseEnabled': true,
  },
  workerFlags: ['--metrics-port', String(metricsPort)],
  config: { pollInterval: '10m', syncInterval: '10m' },
});
const { workflowService, options } = stack.client;
const { namespace } = options;

const scrape = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
const pause = (workflowId: string) => workflowService.pauseWorkflowExecution({ namespace, workflowId });
const unpause = (workflowId: string) => workflowService.unpauseWorkflowExecution({ namespace, workflowId });
const listed = async (path: string) => (await api.read(`/v1/${path}`)).items;

test('a paused operation is open and stale, and its cluster hears of its end once it is unpaused', async () => {
  const { cluster, operation } = await hung('held');
  // From its next run on, the cluster waits for the operation in an activity.
  await continueAsNew(stack.client, 'default:cluster:held');
  await pause(operation.workflowId);
  const open = { status: 'provisioning', stale: true };
  await api.until(operation, open);
  await api.untilCluster('held', open);
  await eventually(async () => {
    expect(await listed('operations?status=provisioning')).toMatchObject([open]);
    expect(await listed('clusters?prefix=held')).toMatchObject([open]);
    expect(await scrape()).toContain('dogwatch_operations{status="provisioning"} 1');
  });
  cluster.finish();
  await unpause(operation.workflowId);
  expect((await api.until(operation, 'succeeded')).stale).toBeUndefined();
  await api.until(accepted(await api.delete('held')), { status: expect.stringMatching(/deleting|succeeded/) });
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  cluster.finish();
});

test('a paused cluster is open and stale, and the sync keeps its news until it is unpaused', async () => {
  await api.provision({ name: 'frozen', workers: 2 });
  const [cluster, handle] = [core.cluster('frozen'), stack.client.workflow.getHandle('default:cluster:frozen')];
  await eventually(async () => expect(await listed('clusters')).toMatchObject([{ status: 'running', health: 'ok' }]));
  await pause(handle.workflowId);
  const open = { status: 'running', health: 'ok', stale: true };
  await api.untilCluster('frozen', open);
  await eventually(async () => expect(await listed('clusters')).toMatchObject([open]));
  expect(await api.read('/v1/counts')).toMatchObject({ running: 1 });
  expect(await scrape()).toContain('dogwatch_clusters{health="ok"} 1');
  expectProblem(await api.scale('frozen', { workers: 3 }), 503, 'paused in Temporal');

  const afterReads = (more: number, { length } = cluster.calls) =>
    eventually(() => expect(cluster.calls.length).toBeGreaterThanOrEqual(length + more));
  await afterReads(1);
  const { historyLength } = await handle.describe();
  cluster.breakNodes('default', 1);
  await afterReads(2);
  expect(await handle.describe()).toMatchObject({ historyLength });
  await unpause(handle.workflowId);
  expect((await api.untilCluster('frozen', { health: 'degraded' })).stale).toBeUndefined();
});

test('when Temporal holds no more long polls, a change ends a wait, and writes go on', async () => {
  const [{ cluster, operation }, { operation: idle }] = await Promise.all([hung('awaited'), failed('idle')]);
  await continueAsNew(stack.client, 'default:cluster:awaited');
  const [client, controller] = [withoutLimitRetries(stack.client), new AbortController()];
  setMaxListeners(0, controller.signal);
  let refused = 0;
  async function holdLongPoll() {
    const request = { namespace, execution: idle, waitNewEvent: true, historyEventFilterType: 2 };
    while (!controller.signal.aborted) {
      await longPoll(client, { timeoutMs: 60_000, signal: controller.signal }, () =>
        client.workflowService.getWorkflowExecutionHistory(request),
      ).catch((error) => (refused += Number(isOverLimit(error))));
      await sleep(100);
    }
  }
  const holders = Array.from({ length: MAX_LONG_POLLS + 2 }, holdLongPoll);
  await eventually(() => expect(refused).toBeGreaterThan(0));

  const { revision } = await api.until(operation, { progress: expect.anything() });
  const timeout = Date.now() + 25_000;
  const wait = api.read(`/v1/operations/${operation.id}?after=${revision}&wait=25`);
  await sleep(500);
  cluster.finish();
  expect((await wait).revision).toBeGreaterThan(revision);
  expect(Date.now()).toBeLessThan(timeout);
  await api.until(operation, 'succeeded');
  accepted(await api.scale('awaited', { workers: 5 }));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  controller.abort();
  await Promise.all(holders);
});

test("30 tenants' consoles and a tenant that floods cost others no 503, and the gauges no gap", async () => {
  for (const tenant of TENANTS) {
    core.cluster(tenant, { hangs: true });
    accepted(await api.forTenant(tenant).create({ name: tenant, workers: 1 }));
  }
  let rounds = 0;
  async function repeat(pauseMs: number, work: (round: number) => Promise<unknown>) {
    for (let round = 0; rounds < 3; await sleep(pauseMs)) await work(round++);
  }
  // What the fleet page asks for, without the client's retries.
  const consoles = TENANTS.map((tenant) => {
    const client = new Dogwatch({ url: api.url, patience: 0 }).forTenant(tenant);
    return repeat(3000, () => client.counts().then(() => client.clusters({ status: 'provisioning' })));
  });
  const flood = Array.from({ length: 5 }, (_, index) =>
    repeat(1000, (round) => api.forTenant('greedy').get(`/v1/counts?prefix=${index}-${round}`)),
  );
  const scrapes = repeat(1000, async () => {
    expect(await scrape()).toMatch(/dogwatch_operations\{[^]*dogwatch_clusters\{/);
  });
  const other = repeat(1000, async () => {
    expect(await listed('clusters?prefix=frozen')).toHaveLength(1);
    rounds += 1;
  });
  await Promise.all([...consoles, ...flood, scrapes, other]);
});
