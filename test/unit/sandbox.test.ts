import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { httpCore } from '../../src/cores/http/core.js';
import { sandboxCore } from '../../src/cores/sandbox/core.js';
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
  async function post(path: string) {
    const response = await fetch(`${sandbox.url}/clusters/${path}`, { method: 'POST' });
    return { status: response.status, body: JSON.parse((await response.text()) || 'null') };
  }
  return { ...sandbox, get, post, states, reaches, core: httpCore({ url: sandbox.url, timeout: 10_000 }, ['list']) };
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
      ['a', { ready: 5, total: 5, desired: 5, upToDate: 5 }],
      ['constructor', { ready: 1, total: 1, desired: 1, upToDate: 1 }],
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

  it("reports a provision's bounds, and never writes the size of an autoscaled group that exists", async () => {
    const { core, post, get, reaches } = await open();
    const spec = { groups: { a: { workers: 3, min: 0, max: 5 }, gpu: { workers: 1, min: 1, max: 8 } } };
    const fields = { groups: { a: 3, gpu: 1 }, spec, autoscaled: { gpu: { min: 1, max: 8 } } };
    await core.start(jobWithFates({ provision: 'hang' }, fields), call);
    await post('shop/resize?group=gpu&workers=4');
    await core.stop(cluster, 'op-1', call);
    await core.start(job({ ...fields, token: 'op-2', attempt: 2 }), call);
    await reaches('stopped', 'finished');
    expect((await get('/clusters/c1')).groups).toEqual({
      a: { ready: 3, total: 3, desired: 3, upToDate: 3, min: 0, max: 5 },
      gpu: { ready: 4, total: 4, desired: 4, upToDate: 4, min: 1, max: 8, autoscaled: true },
    });
  });

  it('adds, changes and removes a group, whose own fate comes before that of the cluster', async () => {
    const { core, get, reaches } = await open();
    const order = (token, fields) =>
      core.start(jobWithFates({ scale: 'fail' }, { kind: 'scale', token, groups: { gpu: 2 }, ...fields }), call);
    const parameters = { machine: 'a100', sandbox: { scale: 'ok' } };
    await core.start(job(), call);
    await reaches('finished');
    await order('add', { change: { gpu: { min: 0, max: 4, autoscaled: false, parameters } } });
    await reaches('finished', 'finished');
    await order('change', { change: { gpu: { min: 1, max: 8, autoscaled: true } } });
    expect((await get('/clusters/c1')).groups.gpu).toMatchObject({
      ready: 2,
      min: 1,
      max: 8,
      autoscaled: true,
      parameters,
    });
    await order('remove', { groups: { gpu: 0 }, remove: ['gpu'] });
    await reaches('finished', 'finished', 'finished', 'finished');
    expect(Object.keys((await get('/clusters/c1')).groups)).toEqual(['a']);
  });

  it('upgrades a cluster, and keeps the version in a later scale', async () => {
    const { core, reaches } = await open();
    await core.start(job(), call);
    await reaches('finished');
    await core.start(job({ kind: 'upgrade', token: 'up-1', groups: {}, version: 'v1.35.0' }), call);
    await reaches('finished', 'finished');
    await core.start(job({ kind: 'scale', token: 'scale-1', version: 'v1.34.3' }), call);
    expect(await core.observe(cluster, observeCall)).toMatchObject({ version: 'v1.35.0', desiredVersion: 'v1.35.0' });
  });

  it.each([
    [{ kind: 'upgrade', version: 'v1.35.0' }, 'no-such-cluster', 'to upgrade'],
    [{ kind: 'upgrade' }, 'invalid-request', 'version: an upgrade needs one'],
    [
      { spec: { groups: { a: { min: 0, max: 3, parameters: { sandbox: { delete: 'hang' } } } } } },
      'invalid-fate',
      'groups.a.parameters.sandbox',
    ],
  ])('refuses a job with %j', async (fields, code, message) => {
    const { core } = await open();
    await expect(core.start(job(fields), call)).rejects.toMatchObject({
      code,
      message: expect.stringContaining(message),
    });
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
    const { core, url } = await open();
    expect(await sandboxCore({ sandboxUrl: url } as any).identify(id, call)).toBeNull();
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

describe("the sandbox's list", () => {
  it('has what a read shows, and has a deleted cluster only for a caller that is no core', async () => {
    const { core, post, get } = await open();
    await post('shop/create?id=c1&tenant=acme&age=1h');
    await post('wiki/create?id=c2');
    await post('wiki/delete');
    const facts = await core.observe(cluster, observeCall);
    expect(await core.list(call)).toEqual({ items: [{ ...cluster, facts }], problems: [] });
    expect(await get('/clusters?cursor=')).toEqual({ items: [{ ...cluster, ...facts }], nextCursor: null });
    expect((await get('/clusters')).items).toEqual([
      { ...cluster, exists: true, attempts: [], ...facts },
      { id: 'c2', name: 'wiki', exists: false, attempts: [] },
    ]);
  });

  it('is paged, and one damaged file hides no other', async () => {
    const { core, post, get } = await open();
    await post('shop/create?id=c1');
    const state = await readFile(join(dataDir, 'sandbox/c1.json'));
    for (let n = 2; n <= 600; n++) await writeFile(join(dataDir, `sandbox/c${n}.json`), n === 7 ? '{' : state);
    expect((await get('/clusters?cursor=')).items).toHaveLength(500);
    const { items, problems } = await core.list(call);
    expect([items.length, problems]).toEqual([599, []]);
    await expect(core.observe({ ...cluster, id: 'c7' }, observeCall)).rejects.toThrow('cannot read its file c7.json');
  });

  it('shows each change of another server that shares the folder', async () => {
    const [writer, reader] = [await open(), await open()];
    await writer.post('shop/create?age=1h');
    for (let workers = 1; workers <= 9; workers++) {
      await writer.post(`shop/resize?workers=${workers}`);
      expect((await reader.core.list(call)).items[0].facts.groups.default.total).toBe(workers);
    }
  });
});

describe("a change behind Dogwatch's back", () => {
  async function provisioned(groups: object = { a: 3 }) {
    const sandbox = await open();
    await sandbox.core.start(job({ groups }), call);
    await sandbox.reaches('finished');
    return sandbox;
  }

  it('resizes the only group, by name or by id, with no attempt', async () => {
    const { post, get, states } = await provisioned();
    expect((await post('shop/resize?workers=12')).body.groups.a).toEqual({
      ready: 12,
      total: 12,
      desired: 12,
      upToDate: 12,
    });
    await post('c1/resize?workers=0');
    expect((await get('/clusters/c1')).groups.a).toEqual({ ready: 0, total: 0, desired: 0, upToDate: 0 });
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

  it('creates a cluster that has been stuck for days, shows no attempt for it, and mends it', async () => {
    const { post, get, states } = await open();
    const groups = 'group=web=10&group=gpu=1,min=1,max=8,autoscaled';
    const { status, body } = await post(`Old%20Shop/create?tenant=acme&${groups}&age=3d&fate=hang&version=v1.33.1`);
    expect(status).toBe(201);
    expect(body).toMatchObject({
      ...{ name: 'Old Shop', tenant: 'acme', ready: false, provisioned: false, version: 'v1.33.1', running: [] },
      groups: { web: { ready: 7, total: 10, desired: 10 }, gpu: { min: 1, max: 8, autoscaled: true } },
      message: 'Simulated: waiting for IP addresses',
    });
    expect((Date.now() - Date.parse(body.createdAt)) / 86_400_000).toBeCloseTo(3, 1);
    expect([await states(), (await get(`/clusters/${body.id}`)).attempts]).toEqual([[], []]);
    expect((await post(`${body.id}/mend`)).body).toMatchObject({
      ...{ ready: true, provisioned: true, message: 'Simulated: all nodes are ready' },
      groups: { web: { ready: 10 } },
    });
    expect((await post('Old%20Shop/break')).body).toMatchObject({ ready: false, provisioned: true });
  });

  it('creates a cluster under a chosen id, and again only after a delete', async () => {
    const { post } = await open();
    expect((await post('shop/create?id=c1&age=1h')).body).toMatchObject({
      provisioned: true,
      groups: { default: { ready: 3 } },
    });
    expect(await post('wiki/create?id=c1')).toMatchObject({ status: 409, body: { code: 'id-taken' } });
    await post('shop/delete');
    expect((await post('wiki/create?id=c1&fate=hang')).body).toMatchObject({ name: 'wiki', provisioned: false });
  });

  it('resizes gradually with a fate, until a later change takes the group', async () => {
    const { post, get, states } = await provisioned();
    expect((await post('shop/resize?workers=13&fate=hang&age=1h')).body).toMatchObject({
      groups: { a: { ready: 10, total: 13, desired: 13 } },
      ...{ running: [], message: 'Simulated: waiting for IP addresses' },
    });
    expect((await post('shop/resize?workers=10')).body.message).toBe('Simulated: all nodes are ready');
    expect((await post('shop/resize?workers=2&fate=ok')).body.groups.a.desired).toBe(2);
    await expect
      .poll(async () => (await get('/clusters/c1')).groups.a)
      .toEqual({ ready: 2, total: 2, desired: 2, upToDate: 2 });
    expect(await states()).toEqual(['finished']);
  });

  it("moves the group of Dogwatch's attempt, which goes on running", async () => {
    const { core, post, states } = await provisioned();
    await core.start(jobWithFates({ scale: 'hang' }, { kind: 'scale', token: 'scale-1', groups: { a: 9 } }), call);
    const { body } = await post('shop/resize?workers=4&fate=fail&age=1h');
    expect(body).toMatchObject({ running: ['scale-1'], failures: [], message: expect.stringContaining('quota') });
    expect(await states()).toEqual(['finished', 'running']);
  });

  it('upgrades with a fate, is resized meanwhile, and is mended', async () => {
    const { post, states } = await provisioned();
    expect((await post('shop/upgrade?version=v1.35.0&fate=hang&age=1h')).body).toMatchObject({
      ...{
        version: 'v1.34.3',
        desiredVersion: 'v1.35.0',
        running: [],
        groups: { a: { ready: 3, total: 4, desired: 3 } },
      },
    });
    expect((await post('shop/resize?workers=5')).body).toMatchObject({
      groups: { a: { ready: 5, total: 6, desired: 5, upToDate: 4 } },
      message: 'Simulated: waiting for a new node to join',
    });
    expect((await post('shop/mend')).body).toMatchObject({
      ...{ version: 'v1.35.0', message: 'Simulated: all nodes are ready' },
      groups: { a: { ready: 5, total: 5, upToDate: 5 } },
    });
    expect(await states()).toEqual(['finished']);
  });

  it('mends a hung removal by letting its group go', async () => {
    const { core, post } = await provisioned({ a: 3, b: 2 });
    await core.start(
      jobWithFates({ scale: 'hang' }, { kind: 'scale', token: 'r', groups: { b: 0 }, remove: ['b'] }),
      call,
    );
    expect(Object.keys((await post('shop/mend')).body.groups)).toEqual(['a']);
  });

  it('deletes gradually with a fate, and takes no gradual resize meanwhile', async () => {
    const { core, post } = await provisioned();
    const { body } = await post('shop/delete?fate=hang&age=2d');
    expect(body).toMatchObject({ deleting: true, message: 'Simulated: waiting for volumes to detach' });
    expect((Date.now() - Date.parse(body.deletedAt)) / 86_400_000).toBeCloseTo(2, 1);
    expect(await post('shop/resize?workers=4&fate=ok')).toMatchObject({ status: 409, body: { code: 'deleting' } });
    await post('shop/delete?fate=ok');
    await expect.poll(() => core.observe(cluster, observeCall)).toBeNull();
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
    ['delete?fate=explode', 'fate: must be one of'],
    ['resize?group=a&workers=4&age=1h', 'age: needs a fate'],
    ['upgrade', 'version: must be a Kubernetes version'],
    ['upgrade?version=1.33', 'version: must not be lower than v1.34.3'],
    ['create?age=3', 'age: must be a duration with a unit'],
    ['create?group=web', 'must be a name and a size'],
    ['create?group=Web=3', 'must be a DNS label'],
    ['create?group=web=9,max=8', 'from min to max'],
    ['create?group=web=1&group=web=2', 'must not repeat a name'],
    ['create?group=web=1&workers=2', 'workers: cannot go with group'],
    ['create?id=../outside', 'id: must be letters'],
  ])('refuses %s, and changes nothing', async (path, problem) => {
    const { post, get } = await provisioned({ a: 3, b: 2 });
    const before = await get('/clusters');
    expect(await post(`shop/${path}`)).toMatchObject({
      status: 400,
      body: { message: expect.stringContaining(problem) },
    });
    expect(await get('/clusters')).toEqual(before);
  });
});
