import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { httpCore } from '../../src/cores/http/core.js';
import { startSandbox } from '../../src/sandbox/server.js';

const cluster = { id: 'c1', tenant: 'acme', name: 'shop' };
const call = { signal: new AbortController().signal };
const observeCall = { ...call, resync: false };
const job = (fields = {}): any => ({
  ...{ cluster, token: 'op-1', attempt: 1, kind: 'provision', version: null, parameters: {}, groups: { a: 3 } },
  ...fields,
});
const jobWithFates = (sandbox, fields = {}) => job({ parameters: { sandbox }, ...fields });

let dataDir, opened;
beforeEach(async () => {
  dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-sandbox-'));
  opened = [];
});
afterEach(async () => {
  await Promise.all(opened.map((sandbox) => sandbox.close()));
  await rm(dataDir, { recursive: true });
});

async function open() {
  const sandbox = await startSandbox({
    dataDir,
    speed: 6000,
    host: '127.0.0.1',
    port: 0,
    logger: pino({ enabled: false }),
  });
  opened.push(sandbox);
  const get = async (path): Promise<any> => (await fetch(sandbox.url + path)).json();
  const states = async () =>
    (await get('/clusters')).items.flatMap(({ attempts }) => attempts.map(({ state }) => state));
  const reaches = (...expected) => expect.poll(states, { timeout: 4000 }).toEqual(expected);
  return { ...sandbox, get, states, reaches, core: httpCore({ url: sandbox.url, timeout: 10_000 }) };
}

describe('the sandbox, through the HTTP core', () => {
  it('provisions, scales and deletes a cluster', async () => {
    const { core, reaches, get } = await open();
    expect(await get('/healthz')).toMatchObject({ status: 'ok' });
    expect(await core.observe(cluster, observeCall)).toBeNull();
    await core.start(job({ groups: { a: 3, constructor: 1 } }), call);
    await reaches('finished');
    expect(parse(await core.kubeconfig(cluster, call))).toMatchObject({ 'current-context': 'simulated-c1' });
    await core.start(job({ kind: 'scale', token: 'scale-1', groups: { a: 5 } }), call);
    await reaches('finished', 'finished');
    const { groups } = await core.observe(cluster, observeCall);
    expect(Object.entries(groups)).toEqual([
      ['a', { ready: 5, total: 5 }],
      ['constructor', { ready: 1, total: 1 }],
    ]);
    await core.start(job({ kind: 'delete', token: 'delete-1', groups: {} }), call);
    await reaches('finished', 'finished', 'finished');
    expect(await core.observe(cluster, observeCall)).toBeNull();
    expect(await core.kubeconfig(cluster, call)).toBeNull();
  });

  it('applies a fate to the first attempt only', async () => {
    const { core, reaches } = await open();
    await core.start(jobWithFates({ provision: 'hang' }), call);
    await core.stop(cluster, 'op-1', call);
    await core.start(jobWithFates({ provision: 'hang' }, { token: 'op-2', attempt: 2 }), call);
    await reaches('stopped', 'finished');
  });

  it('hides a lost sync, across a restart, until a resync', async () => {
    const before = await open();
    await before.core.start(jobWithFates({ provision: 'lost-sync' }), call);
    await before.close();
    const { core, reaches } = await open();
    await reaches('finished');
    const ready = async (resync) => (await core.observe(cluster, { ...call, resync })).ready;
    expect([await ready(false), await ready(true), await ready(false)]).toEqual([false, true, true]);
  });

  it('never starts a token that was stopped first, even on an absent cluster', async () => {
    const { core, states } = await open();
    await core.stop(cluster, 'op-1', call);
    await core.start(job(), call);
    expect(await core.observe(cluster, observeCall)).toBeNull();
    expect(await states()).toEqual([]);
  });

  it('starts each token once when two servers share the folder', async () => {
    const servers = [await open(), await open()];
    await Promise.all(
      Array.from({ length: 20 }, (_, n) =>
        servers[n % 2].core.start(job({ token: `op-${n % 5}` }), { signal: new AbortController().signal }),
      ),
    );
    const { attempts } = await servers[0].get('/clusters/c1');
    expect(attempts.map(({ token }) => token).sort()).toEqual(['op-0', 'op-1', 'op-2', 'op-3', 'op-4']);
  });

  it.each([{ provision: 'explode' }, { scale: 7 }, { provison: 'hang' }, 'hang'])(
    'refuses the fates %j, and still lets the cluster be deleted',
    async (fates) => {
      const { core } = await open();
      const refusal = { code: 'invalid-fate', message: expect.stringContaining('parameters.sandbox') };
      await expect(core.start(jobWithFates(fates), call)).rejects.toMatchObject(refusal);
      await core.start(jobWithFates(fates, { kind: 'delete', token: 'delete-1', groups: {} }), call);
      expect(await core.observe(cluster, observeCall)).toBeNull();
    },
  );

  it('refuses to scale an absent cluster', async () => {
    const { core } = await open();
    await expect(core.start(job({ kind: 'scale' }), call)).rejects.toMatchObject({ code: 'no-such-cluster' });
  });

  it.each(['../outside', 'a\\b', '.hidden', 'x'.repeat(201)])('writes no file for the id %j', async (id) => {
    const { core } = await open();
    await expect(core.start(job({ cluster: { ...cluster, id } }), call)).rejects.toMatchObject({
      code: 'invalid-request',
    });
    expect(await readdir(dataDir, { recursive: true })).toEqual(['sandbox']);
  });

  it('answers a body that is not JSON with a code and a message', async () => {
    const { url } = await open();
    const request = { method: 'PUT', headers: { 'content-type': 'application/json' }, body: '{' };
    const response = await fetch(`${url}/clusters/c1/attempts/op-1`, request);
    expect(response.status).toBe(400);
    expect(await response.json()).toEqual({ code: 'invalid-request', message: expect.stringContaining('JSON') });
  });
});
