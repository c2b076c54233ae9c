// With the sync off, a cluster that the release's API creates stays 0.1's until today's API first writes to it.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { accepted, Api, eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { released } from './release.js';

const { stack, api, core } = await useScriptedStack();
const [port, config] = [await reservePort(), join(stack.dir, 'release.yaml')];
await writeFile(config, stringify({ speed: 60, cores: { main: { type: 'http', url: core.url } } }));
stack.build(released.main)('api', '--port', String(port), '--config', config).start();
const old = new Api(`http://127.0.0.1:${port}`, {}, { earlierRelease: true });
await stack.await(() => old.read('/readyz'));

async function created(name: string) {
  await old.provision({ name, workers: 5 });
  expect(await api.cluster(name)).toMatchObject({ health: 'unknown', groups: [{ workers: 5 }] });
  return core.cluster(name);
}

test('a scale migrates the cluster, and counts from the core', async () => {
  (await created('scaled')).resize('default', 2);
  expect(accepted(await api.scale('scaled', { workers: 6 }))).toMatchObject({ addedWorkers: 4 });
});

test('a refresh migrates the cluster', async () => {
  (await created('refreshed')).resize('default', 9);
  const { body } = await api.send('POST', '/v1/clusters/refreshed/refresh');
  expect(body).toMatchObject({ health: 'ok', groups: [{ workers: 9, ready: 9 }] });
});

test('a retry migrates the operation, and so does not cut back a group that has grown', async () => {
  const cluster = Object.assign(await created('retried'), { hangs: true });
  const scale = accepted(await old.scale('retried', { workers: 6 }));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  cluster.fail();
  await old.until(scale, 'failed');
  cluster.resize('default', 12);
  accepted(await api.retry(scale));
  const { events } = await api.until(scale, { status: 'succeeded', attempt: 1 });
  expect(events[1].reason).toMatchObject({ code: 'no-capacity' });
  expect(await old.cluster('retried')).toMatchObject({ status: 'running', groups: [{ workers: 12 }] });
});
