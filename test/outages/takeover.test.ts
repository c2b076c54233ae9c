// A query that has waited for a Temporal worker is handed events that no workflow task has taken yet. The SDK runs the
// workflow on them with the clock of the task before, and a replay runs it with the true one.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { eventually, story } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}) });
const { stack, api, hung } = await useScriptedStack({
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

test('a workflow task that fails is logged with its cause', async () => {
  await stack.cli('workflow', 'start', '--task-queue', 'dogwatch', '--type', 'unheardOf');
  await eventually(() => expect(stack.worker.output).toMatch(/unheardOf.*"msg":"Failing workflow task"/));
});
