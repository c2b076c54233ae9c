import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { httpCore } from '../../src/cores/http/core.js';
import { factsIn } from '../../src/rule/facts.js';
import { startSandbox } from '../../src/sandbox/server.js';

const cluster = { id: 'c1', tenant: 'acme', name: 'shop' };
const call = { signal: new AbortController().signal };
const observeCall = { ...call, resync: false };
const job = (fields = {}): any => ({
  ...{ cluster, token: 'op-1', attempt: 1, kind: 'provision', version: null, parameters: {}, groups: { a: 3 } },
  spec: { groups: {} },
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
    const { groups } = await get('/clusters/c1');
    expect(Object.entries(groups)).toEqual([
      ['a', { ready: 5, total: 5, desired: 5 }],
      ['constructor', { ready: 1, total: 1, desired: 1 }],
    ]);
    await core.start(job({ kind: 'delete', token: 'delete-1', groups: {} }), call);
    await reaches('finished', 'finished', 'finished');
    expect(await core.observe(cluster, observeCall)).toBeNull();
    expect(await core.kubeconfig(cluster, call)).toBeNull();
  });

  it.each([
    [{ version: 'v1.33.1' }, 'v1.33.1'],
    [{ spec: { groups: { a: { workers: 3 }, b: { workers: 9 } } } }, 'v1.34.3'],
  ])('builds only the groups of a job with %j, and reports the version', async (fields, version) => {
    const { url, get } = await open();
    const body = JSON.stringify({ kind: 'provision', tenant: 'acme', name: 'shop', groups: { a: 3 }, ...fields });
    const request = { method: 'PUT', headers: { 'content-type': 'application/json' }, body };
    expect((await fetch(`${url}/clusters/c1/attempts/op-1`, request)).status).toBe(202);
    const facts = await get('/clusters/c1');
    expect([Object.keys(facts.groups), facts.version]).toEqual([['a'], version]);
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
    const ready = async (resync) => factsIn(await core.observe(cluster, { ...call, resync })).ready;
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

describe("a change behind Dogwatch's back", () => {
  async function provisioned(groups: object = { a: 3 }) {
    const sandbox = await open();
    await sandbox.core.start(job({ groups }), call);
    await sandbox.reaches('finished');
    async function post(path: string) {
      const response = await fetch(`${sandbox.url}/clusters/${path}`, { method: 'POST' });
      return { status: response.status, body: JSON.parse((await response.text()) || 'null') };
    }
    return { ...sandbox, post };
  }

  it('resizes the only group, by name or by id, with no attempt', async () => {
    const { post, get, states } = await provisioned();
    expect((await post('shop/resize?workers=12')).body.groups.a).toEqual({ ready: 12, total: 12, desired: 12 });
    await post('c1/resize?workers=0');
    expect((await get('/clusters/c1')).groups.a).toEqual({ ready: 0, total: 0, desired: 0 });
    expect(await states()).toEqual(['finished']);
  });

  it('breaks nodes, a group or the cluster, and mends them', async () => {
    const { post } = await provisioned({ a: 3, b: 2 });
    const after = async (path) => {
      const { ready, groups, message } = (await post(path)).body;
      return [ready, groups.a.ready, groups.b.ready, message];
    };
    expect(await after('shop/break?group=a&nodes=1')).toEqual([true, 2, 2, 'Simulated: some nodes are not ready']);
    expect(await after('shop/break?group=b')).toEqual([true, 2, 0, 'Simulated: some nodes are not ready']);
    expect(await after('shop/break')).toEqual([false, 2, 0, 'Simulated: the control plane is not ready']);
    expect(await after('shop/mend')).toEqual([true, 3, 2, 'Simulated: all nodes are ready']);
  });

  it('brings the nodes of a hung attempt, which goes on running', async () => {
    const { core, post } = await provisioned();
    await core.start(jobWithFates({ scale: 'hang' }, { kind: 'scale', token: 'scale-1', groups: { a: 9 } }), call);
    expect((await post('shop/mend')).body).toMatchObject({ groups: { a: { ready: 9 } }, running: ['scale-1'] });
  });

  it('deletes the cluster', async () => {
    const { core, post } = await provisioned();
    expect((await post('shop/delete')).status).toBe(204);
    expect(await core.observe(cluster, observeCall)).toBeNull();
    expect(await post('shop/mend')).toMatchObject({ status: 404, body: { code: 'not-found' } });
  });

  it('needs the tenant when two clusters share a name', async () => {
    const { core, post, get } = await provisioned();
    await core.start(job({ cluster: { id: 'c2', tenant: 'globex', name: 'shop' } }), call);
    expect(await post('shop/delete')).toMatchObject({ status: 409, body: { code: 'ambiguous-name' } });
    await post('shop/delete?tenant=globex');
    const { items } = await get('/clusters');
    expect(items.filter(({ exists }) => exists).map(({ id }) => id)).toEqual(['c1']);
  });

  it.each([
    ['resize?workers=4', 'group: must be one of a, b'],
    ['resize?group=constructor&workers=4', 'group: must be one of a, b'],
    ['resize?group=a', 'workers'],
    ['resize?group=a&workers=', 'workers'],
    ['resize?group=a&workers=5001', 'workers'],
    ['break?node=1', 'node'],
    ['delete?group=a', 'group'],
  ])('refuses %s, and changes nothing', async (path, problem) => {
    const { post, get } = await provisioned({ a: 3, b: 2 });
    const before = await get('/clusters/c1');
    expect(await post(`shop/${path}`)).toMatchObject({
      status: 400,
      body: { message: expect.stringContaining(problem) },
    });
    expect(await get('/clusters/c1')).toEqual(before);
  });
});
