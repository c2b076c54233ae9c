// What an administrator does to a running Dogwatch.
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { accepted, eventually } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung, scaling } = await useScriptedStack();

describe.concurrent.for(['cancel', 'terminate'])("Temporal's own %s wedges no cluster", (verb) => {
  async function end(operation) {
    await stack.cli('workflow', verb, '--workflow-id', operation.workflowId);
    await api.until(operation, 'canceled');
  }

  function expectStoppedFirst({ calls, begun: all }) {
    const [old, next] = all.slice(-2);
    const stop = calls.findIndex((call) => call.verb === 'stop' && call.token === old.token);
    expect(stop).toBeGreaterThan(-1);
    expect(stop).toBeLessThan(calls.indexOf(next));
  }

  test('after a scale, the next one stops its attempt and succeeds', async () => {
    const name = `${verb}-scale`;
    const { cluster, operation } = await scaling(name, 5);
    await end(operation);
    expect(await api.cluster(name)).toMatchObject({ status: 'running', operation: null, groups: [{ workers: 1 }] });
    cluster.hangs = false;
    await api.until(accepted(await api.scale(name, { workers: 2 })), 'succeeded');
    expectStoppedFirst(cluster);
  });

  test('after a provision, a delete stops its attempt and frees the name', async () => {
    const name = `${verb}-provision`;
    const { cluster, operation } = await hung(name);
    await end(operation);
    cluster.hangs = false;
    await api.until(accepted(await api.delete(name)), 'succeeded');
    expectStoppedFirst(cluster);
    await api.provision({ name, workers: 1 });
  });
});

test('on SIGTERM the API and the Temporal worker finish what they have begun, and take nothing new', async () => {
  // The API has received this create, and its body is still to come.
  const headers = { 'content-type': 'application/json', expect: '100-continue' };
  const create = request(`${api.url}/v1/clusters`, { method: 'POST', headers });
  await once(create, 'continue');
  let answerStart: (() => void) | undefined;
  const cluster = core.cluster('drained', {
    intercept: ({ verb }) =>
      verb === 'start' && !answerStart ? new Promise((resolve) => (answerStart = () => resolve(undefined))) : undefined,
  });

  const apiExit = stack.api.stop();
  await eventually(() => expect(fetch(`${api.url}/healthz`)).rejects.toThrow());
  const [response] = await once(create.end(JSON.stringify({ name: 'drained', workers: 1 })), 'response');
  expect(response.statusCode).toBe(202);
  // On a connection that stayed open, the client's next request could be cut off.
  expect(response.headers.connection).toBe('close');
  const operation = await json(response);

  await eventually(() => expect(answerStart).toBeDefined());
  const workerExit = stack.worker.stop();
  // A worker that did not drain would have exited after this. It would never report this start, so the next worker
  // would repeat it.
  await sleep(1000);
  answerStart!();
  for (const exit of [apiExit, workerExit]) expect(await exit).toMatchObject({ exitCode: 0 });

  await stack.start();
  await api.until(operation, 'succeeded');
  expect(cluster.tokens('start')).toHaveLength(1);
});
