// What a deadline costs Temporal. The benchmark measures a whole wave of them.
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { loadBundle } from '../../src/worker/worker.js';
import { clusterWorkflowId, DEFAULT_TENANT, TASK_QUEUE } from '../../src/workflows/definitions/names.js';
import { accepted, eventually } from '../support/api.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung } = await useScriptedStack({
  config: { syncInterval: '10m', watchWindow: '30d' },
  cores: (url) => ({ soon: { type: 'http', url, timeouts: { provision: { ...RESTING.main, slowing: '30m' } } } }),
});
const { client } = stack;

async function listedAs(status: string) {
  return (await api.read(`/v1/clusters?status=${status}`)).items.map(({ name }) => name);
}

async function eventsOf(workflowId: string) {
  return (await client.workflow.getHandle(workflowId).fetchHistory()).events!;
}

test('a deadline takes one workflow task of the operation, which sends no signal, and its cluster is listed with it', async () => {
  const { operation } = await hung('slow', { core: 'soon' });
  await eventually(async () => expect(await listedAs('slowing')).toContain('slow'));

  const events = await eventsOf(operation.workflowId);
  const fired = events.findIndex((event) => event.timerFiredEventAttributes);
  expect(fired).toBeGreaterThan(0);
  expect(events.filter((event) => event.signalExternalWorkflowExecutionInitiatedEventAttributes)).toEqual([]);
  // On a busy machine, the start's result can come after the deadline, and takes a task of its own.
  const count = (type: string) => events.slice(fired).filter((event) => event[`${type}EventAttributes`]).length;
  expect(count('workflowTaskCompleted')).toBeLessThanOrEqual(1 + count('activityTaskCompleted'));
});

test("an operation's workflow tasks give way to those of clusters", async () => {
  const { operation } = await hung('patient');
  const priorityOf = async (id: string) => (await eventsOf(id))[0].workflowExecutionStartedEventAttributes!.priority;
  expect(await priorityOf(operation.workflowId)).toMatchObject({ priorityKey: 4 });
  // Temporal's default is 3.
  expect((await priorityOf(clusterWorkflowId(DEFAULT_TENANT, 'patient')))?.priorityKey || 3).toBe(3);
});

test('the sync tells a cluster of a deadline whose Temporal worker died before it could', async () => {
  core.cluster('unheard', { hangs: true });
  await stack.worker.stop();
  const connection = await NativeConnection.connect({ address: stack.address });
  onTestFinished(() => connection.close());
  const lost: unknown[] = [];
  const forgetful = await Worker.create({
    connection,
    namespace: client.options.namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: await loadBundle('dist/workflow-bundle.js', { stackTraces: false }),
    enableNonLocalActivities: false,
    sinks: { metrics: { countEvent: { fn() {} } }, relay: { send: { fn: (_, change) => void lost.push(change) } } },
  });
  await forgetful.runUntil(async () => {
    const order = { name: 'unheard', workers: 3, core: 'slowing' };
    await api.until(await eventually(async () => accepted(await api.create(order, 'unheard'))), 'slowing');
    await eventually(async () => expect(await listedAs('provisioning')).toContain('unheard'));
  });
  expect(lost).toHaveLength(1);

  stack.worker.start();
  await eventually(async () => expect(await listedAs('slowing')).toContain('unheard'));
});
