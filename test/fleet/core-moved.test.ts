// A core's URL is changed in the config.
import { readFile, writeFile } from 'node:fs/promises';
import { afterAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { accepted, eventually, story } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const elsewhere = await startScriptedCore();
afterAll(elsewhere.close);
const { stack, api, core } = await useScriptedStack();

async function restartWith(url: string) {
  await Promise.all([stack.api.stop(), stack.worker.stop()]);
  const config = parse(await readFile(stack.configFile, 'utf8'));
  config.cores.main.url = url;
  await writeFile(stack.configFile, stringify(config));
  await stack.start();
  // A task that went to the worker as it stopped is repeated after 10 s, and a write that waits for it gets 503.
  for await (const { workflowId } of stack.client.workflow.list({ query: "ExecutionStatus = 'Running'" })) {
    const handle = stack.client.workflow.getHandle(workflowId);
    await eventually(async () => expect((await handle.describe()).raw.pendingWorkflowTask).toBeFalsy());
  }
}

test('absence at another URL is `core-moved`, and a retry works once the core is pointed back', async () => {
  const names = ['deleted', 'scaled', 'idle'];
  await Promise.all(names.map((name) => api.provision({ name, workers: 3 })));

  await restartWith(elsewhere.url);
  const orders = [accepted(await api.delete('deleted')), accepted(await api.scale('scaled', { workers: 5 }))];
  for (const order of orders) {
    await api.until(order, { status: 'failed', reason: { code: 'core-moved' } });
    accepted(await api.retry(order));
    const refused = await api.until(order, { retrying: false });
    expect(refused).toMatchObject({ status: 'failed', attempt: 1, reason: { code: 'core-moved' } });
    expect(story(refused).at(-1)).toBe('failed/retry-refused');
  }
  expect((await api.refresh('idle')).body).toMatchObject({ health: 'unknown', groups: [{ total: 3 }] });
  for (const name of names) {
    expect(elsewhere.cluster(name).begun).toEqual([]);
    expect(core.cluster(name).machines).toMatchObject({ groups: { default: { total: 3 } } });
  }

  await restartWith(core.url);
  for (const order of orders) {
    accepted(await api.retry(order));
    await api.until(order, { status: 'succeeded', attempt: 2 });
  }
  expect(core.cluster('deleted').machines).toBeNull();
  await api.untilCluster('scaled', { status: 'running', groups: [{ workers: 5 }] });
  expect((await api.refresh('idle')).body).toMatchObject({ health: 'ok' });
});

test('a cluster that is found at the new URL is deleted there', async () => {
  await api.provision({ name: 'followed', workers: 3 });
  await restartWith(core.url.replace('127.0.0.1', 'localhost'));
  const deletion = await api.until(accepted(await api.delete('followed')), 'succeeded');
  expect(story(deletion)).toEqual(['deleting/submitted', 'succeeded/core']);
  expect(core.cluster('followed').machines).toBeNull();
});
