// A query that has waited for a Temporal worker is handed events that no workflow task has taken yet. If the workflow
// ran on them, it would have the clock of the task before, and a replay would have the true one.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { eventually, story } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });
const { stack, api, hung, failed } = await useScriptedStack({
  cores: (url) => ({
    soon: { type: 'http', url, timeouts: { provision: { slowing: '50m', pending: '2m', error: '30d' } } },
  }),
});

test('a query that waits out an outage, in which two deadlines pass, leaves a history that replays', async () => {
  const { cluster, operation } = await hung('queried', { core: 'soon' });
  const handle = stack.client.workflow.getHandle(operation.workflowId);
  await eventually(() => expect(cluster.calls.length).toBeGreaterThan(3));

  await stack.worker.kill();
  const query = handle.query('status').catch(() => {});
  await sleep(Date.parse(operation.deadlines.pending) + 100 - Date.now());
  stack.worker.start();
  await query;

  expect(story(await api.until(operation, 'pending')).slice(1)).toEqual(['slowing/timer', 'pending/timer']);
  await api.cancel(operation);
  await handle.result();
  const workflowBundle = { code: await readFile('dist/workflow-bundle.js', 'utf8') };
  await Worker.runReplayHistory({ workflowBundle }, await handle.fetchHistory(), operation.workflowId);
});

/** Sends a query and then a retry while no worker runs, and lets the next worker take the query before the task. */
async function queryAheadOfRetry(name: string, meanwhile: (handle) => Promise<unknown> = async () => {}) {
  const { operation } = await failed(name);
  const handle = stack.client.workflow.getHandle(operation.workflowId);
  await eventually(async () => expect((await handle.describe()).raw.pendingWorkflowTask).toBeFalsy());
  await stack.worker.kill();
  const query = handle.query<any>('status');
  await sleep(500);
  const sentAt = Date.now();
  await handle.signal('retry');
  await meanwhile(handle);
  stack.worker.start();
  return { operation, handle, sentAt, answer: await query };
}

// A second query activates the workflow in the next task. Reading the memo does not.
test.each([
  ['queried', (handle) => handle.query('status')],
  ['left-alone', async (handle) => (await handle.describe()).memo.operation],
])(
  'a retry that a waiting query runs ahead of gets the true time, in a workflow that is then %s',
  async (how, read) => {
    const { operation, handle, sentAt, answer } = await queryAheadOfRetry(`ahead-${how}`);
    await eventually(async () => expect((await read(handle)).attempt).toBe(2));
    const { events } = await api.until(operation, 'provisioning');
    expect(Date.parse(events.at(-1).at)).toBeGreaterThanOrEqual(sentAt);
    expect(events.slice(0, answer.events.length)).toEqual(answer.events);
  },
);

test('a terminated workflow answers a query, although it ends in events that no task took', async () => {
  const { answer } = await queryAheadOfRetry('terminated', (handle) => handle.terminate());
  expect(answer).toMatchObject({ status: 'failed', retrying: false });
});

test('a workflow task that fails is logged with its cause', async () => {
  await stack.cli('workflow', 'start', '--task-queue', 'dogwatch', '--type', 'unheardOf');
  await eventually(() => expect(stack.worker.output).toMatch(/unheardOf.*"msg":"Failing workflow task"/));
});
