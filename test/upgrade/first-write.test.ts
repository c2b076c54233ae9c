// With the sync off, a cluster that the release's API creates stays 0.1's until today's API first writes to it.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { accepted, Api, eventually, expectProblem } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { ALL_FACTS } from '../support/scripted-cluster.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';
import { released } from './release.js';

const { stack, api, core } = await useScriptedStack({
  cores: (url) => ({
    featured: { type: 'http', url, features: ['groups', 'upgrade'], timeouts: { upgrade: RESTING.main } },
  }),
});
const [port, config] = [await reservePort(), join(stack.dir, 'release.yaml')];
const http = { type: 'http', url: core.url };
await writeFile(config, stringify({ speed: 60, cores: { main: http, featured: http } }));
stack.build(released.main)('api', '--port', String(port), '--config', config).start();
const old = new Api(`http://127.0.0.1:${port}`, {}, { earlierRelease: true });
await stack.await(() => old.read('/readyz'));

/** The release passes on the kind "upgrade", which its own OpenAPI document lacks. */
const readUnchecked = async (path: string): Promise<any> => (await fetch(old.url + path)).json();

async function created(name: string, fields: object = {}) {
  await old.provision({ name, workers: 5, ...fields });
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

test('an upgrade migrates the cluster, a group can be added, and the release reads the cluster throughout', async () => {
  const cluster = await created('grown', { core: 'featured', version: 'v1.34.3' });
  Object.assign(cluster, { hangs: true, reports: ALL_FACTS });
  async function carryOut(operation, starts: number) {
    await eventually(() => expect(cluster.begun).toHaveLength(starts));
    const { id, kind } = operation;
    expect(await readUnchecked('/v1/clusters/grown')).toMatchObject({ status: 'running', operation: { id, kind } });
    await eventually(async () => expect((await readUnchecked('/v1/clusters?prefix=grown')).items).toHaveLength(1));
    cluster.finish();
    await eventually(async () => expect((await readUnchecked(`/v1/operations/${id}`)).status).toBe('succeeded'));
  }

  await carryOut(accepted(await api.upgrade('grown', { version: 'v1.35.0' })), 2);
  await carryOut(accepted(await api.setGroup('grown', 'gpu', { workers: 1, parameters: { flavor: 'a100' } })), 3);
  await carryOut(accepted(await old.scale('grown', { group: 'gpu', workers: 2 })), 4);
  const spec = { groups: { default: { workers: 5 }, gpu: { workers: 2, parameters: { flavor: 'a100' } } } };
  expect(cluster.starts.at(-1)).toMatchObject({ version: 'v1.35.0', spec });
  await old.untilCluster('grown', { operation: null, groups: [{ workers: 5 }, { name: 'gpu', workers: 2 }] });
});

test('a core of 0.1 is sent no job that it does not know', async () => {
  const cluster = await created('plain');
  expectProblem(await api.upgrade('plain', { version: 'v1.35.0' }), 400, 'lacks the feature "upgrade"');
  expectProblem(await api.setGroup('plain', 'gpu', { workers: 1 }), 400, 'lacks the feature "groups"');
  expectProblem(await api.removeGroup('plain', 'default'), 400, 'lacks the feature "groups"');
  await api.until(accepted(await api.scale('plain', { workers: 6 })), 'succeeded');
  const jobs = cluster.starts.map(({ kind, change, remove }) => ({ kind, change, remove }));
  expect(jobs).toEqual([{ kind: 'provision' }, { kind: 'scale' }]);
});
