// Two API processes and two Temporal workers on one Temporal.
import { beforeAll, expect, test } from 'vitest';
import { accepted, Api, story } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung } = await useScriptedStack();
const port = await reservePort();
const other = new Api(`http://127.0.0.1:${port}`);
let held;

beforeAll(async () => {
  // Start this operation while there is only one Temporal worker, so that the worker that gets killed is running it.
  held = await hung('held');
  const worker = stack.dogwatch('worker');
  worker.start();
  stack.dogwatch('api', '--port', String(port)).start();
  await stack.await(() => expect(worker.output).toContain('The Temporal worker is running'));
  await stack.await(() => other.read('/readyz'));
});

test('one Idempotency-Key, sent through both APIs at once, gives one operation', async () => {
  for (const send of [
    (each: Api) => each.create({ name: 'shop', workers: 3 }, 'create'),
    (each: Api) => each.scale('shop', { workers: 5 }, 'scale'),
  ]) {
    const operations = (await Promise.all([api, other, api, other].map(send))).map(accepted);
    expect(new Set(operations.map(({ id }) => id)).size).toBe(1);
    await other.until(operations[0], 'succeeded');
  }
  expect(core.cluster('shop').begun.map(({ body }) => body.kind)).toEqual(['provision', 'scale']);
});

test('when one Temporal worker is killed, the other finishes its operation and runs new ones', async () => {
  await stack.worker.kill();
  held.cluster.finish();
  const done = await other.until(held.operation, 'succeeded');
  expect(story(done)).toEqual(['provisioning/submitted', 'succeeded/core']);
  expect(done.deadlines).toEqual(held.operation.deadlines);
  expect(held.cluster.begun).toHaveLength(1);
  await api.provision({ name: 'later', workers: 1 });
});
