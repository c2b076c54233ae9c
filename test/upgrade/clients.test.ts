// Programs that were written against the release, on today's API.
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { Api, eventually } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { released } from './release.js';

const { stack, api, core, hung, failed } = await useScriptedStack({
  // The release reads this config too, and knows no such key.
  config: { syncInterval: undefined },
});
const oldClient = await import(pathToFileURL(released.client).href);

function oldCli(...args: string[]) {
  const env = { DOGWATCH_URL: api.url, DOGWATCH_TOKEN: undefined, FORCE_COLOR: undefined };
  return execa(process.execPath, [released.main, ...args], { env, reject: false });
}

/** Matches a document that has all of this one, whatever its prose says, and whatever has been added. */
function containing(value: any) {
  if (Array.isArray(value)) return expect.arrayContaining(value.map(containing));
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).filter(([key]) => !['description', 'summary', 'info'].includes(key));
  return expect.objectContaining(Object.fromEntries(entries.map(([key, child]) => [key, containing(child)])));
}

test("the OpenAPI document has every route and schema of the release's", async () => {
  const port = await reservePort();
  stack.build(released.main)('api', '--port', String(port)).start();
  const old = new Api(`http://127.0.0.1:${port}`);
  await stack.await(() => old.read('/healthz'));
  const [today, before] = [await api.read('/openapi.json'), await old.read('/openapi.json')];
  // A scale's group was a DNS label, and may now be any name that an adopted cluster's group has.
  const [wide, narrow] = [today, before].map(({ components }) => components.schemas.ScaleRequest.properties.group);
  expect('abcdefghijklmnopqrstuvwxyz-0123456789').toMatch(new RegExp(wide.pattern));
  expect(wide.maxLength).toBeGreaterThanOrEqual(narrow.maxLength);
  Object.assign(narrow, { pattern: wide.pattern, maxLength: wide.maxLength });
  // A list's filter took one status, and now also takes several.
  for (const path of ['/v1/clusters', '/v1/operations']) {
    const filter = today.paths[path].get.parameters.find(({ name }) => name === 'status');
    [filter.schema] = filter.schema.anyOf;
  }
  expect(today).toEqual(containing(before));
});

test('the package still has every export, and the client every method', async () => {
  const current = await import('../../src/client/index.js');
  expect(Object.keys(current)).toEqual(expect.arrayContaining(Object.keys(oldClient)));
  const methodsOf = ({ Dogwatch }) => Object.getOwnPropertyNames(Dogwatch.prototype);
  const wasPrivate = ['stateOf', 'submit', 'act'];
  const wasPublic = methodsOf(oldClient).filter((name) => !wasPrivate.includes(name));
  expect(methodsOf(current)).toEqual(expect.arrayContaining(wasPublic));
});

test("the release's client takes a cluster through its life", async () => {
  const client = new oldClient.Dogwatch({ url: api.url });
  const cluster = core.cluster('portal', { kubeconfig: 'kind: Config\n' });
  const provision = await client.wait(await client.create({ name: 'portal', workers: 3 }));
  expect(provision).toMatchObject({ status: 'succeeded', progress: { ready: 3 } });
  expect(await client.kubeconfig('portal')).toBe(cluster.kubeconfig);
  expect(await client.session()).toMatchObject({ tenant: 'default', role: 'operator' });
  expect((await client.deadlines({ add: 10 })).core).toBe('main');

  cluster.hangs = true;
  const scale = await client.scale('portal', { workers: 5 });
  await expect(client.scale('portal', { workers: 6 })).rejects.toMatchObject({
    status: 409,
    problem: { code: 'conflict', operation: scale.id },
  });
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  cluster.fail();
  expect(await client.retryAndWait(await client.wait(scale))).toMatchObject({ outcome: 'restarted' });
  expect(await client.cancel(scale)).toMatchObject({ status: 'canceled', attempt: 2 });
  await eventually(async () => {
    expect((await client.operations({ cluster: 'portal' })).items).toHaveLength(2);
    expect((await client.clusters({ prefix: 'portal' })).items).toMatchObject([{ status: 'running' }]);
    expect(await client.counts({ prefix: 'portal' })).toMatchObject({ running: 1 });
  });

  cluster.hangs = false;
  expect(await client.wait(await client.delete('portal'))).toMatchObject({ status: 'succeeded' });
  await expect(client.cluster('portal')).rejects.toMatchObject({ status: 404 });
});

test("the release's command line prints the same, and exits with the same codes", async () => {
  const prints = async (text: RegExp, exitCode: number, ...args: string[]) =>
    expect(await oldCli(...args)).toMatchObject({ exitCode, stdout: expect.stringMatching(text) });
  core.cluster('shop', { kubeconfig: 'kind: Config\n' });
  await prints(/succeeded; 3 of 3 nodes ready/, 0, 'create', 'shop', '--workers', '3', '--wait');
  await prints(/scale to 13, attempt 1, succeeded/, 0, 'scale', 'shop', '--workers', '13', '--wait');
  await prints(/^shop is running.*default +13 /s, 0, 'status', 'shop');
  await eventually(() => prints(/\nshop +running +13 /, 0, 'list'));
  await prints(/^kind: Config$/, 0, 'kubeconfig', 'shop');
  await prints(/slowing.*pending.*error/s, 0, 'deadlines', '--add', '10');
  await prints(/delete, attempt 1, succeeded/, 0, 'delete', 'shop', '--wait');

  const { cluster } = await failed('broken');
  await prints(/attempt 1, failed/, 2, 'status', 'broken', '--wait');
  cluster.hangs = false;
  await prints(/Restarted/, 0, 'retry', 'broken', '--wait');
  await hung('dropped');
  await prints(/canceled/, 0, 'cancel', 'dropped');
  await prints(/canceled/, 4, 'status', 'dropped', '--wait');
});
