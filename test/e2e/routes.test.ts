import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { Dogwatch } from '../../src/client/index.js';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, core, hung, failed, scaling } = await useScriptedStack();

const atOnce = <T>(length: number, send: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length }, (_, index) => send(index)));

async function everyItem(path: string, limit = 100) {
  const items: any[] = [];
  let cursor = '';
  do {
    const page = await api.read(`${path}&limit=${limit}${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    expect(page.items.length).toBeLessThanOrEqual(limit);
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return items;
}

test('on first boot, with an empty namespace, lists are empty and the first create is taken', async () => {
  expect(await api.read('/v1/clusters')).toEqual({ items: [], nextCursor: null });
  expect(await api.read('/v1/operations?status=error')).toEqual({ items: [], nextCursor: null });
  await api.provision({ name: 'first', workers: 1 });
});

describe.concurrent('the routes', () => {
  test('take a cluster through provision, scale and delete, and then its name is free', async () => {
    const groups = [
      { name: 'web', workers: 3, min: 1, max: 20 },
      { name: 'constructor', workers: 0, min: 0, max: 5 },
    ];
    const parameters = JSON.parse('{"region": "hà nội", "__proto__": {"admin": true}}');
    const created = await api.create({ name: 'shop', groups, version: 'v1.34.3', parameters });
    const provision = accepted(created);
    expect(provision).toMatchObject({ cluster: 'shop', kind: 'provision', attempt: 1, target: { web: 3 } });
    expect((await api.read(created.headers.get('location')!)).id).toBe(provision.id);
    expect(story(await api.until(provision, 'succeeded'))).toEqual(['provisioning/submitted', 'succeeded/core']);
    const shop = await api.cluster('shop');
    expect(shop).toMatchObject({ status: 'running', core: 'main', groups, operation: null });
    const [start] = core.cluster('shop').begun;
    expect(start).toMatchObject({ id: shop.id, body: { tenant: 'default', version: 'v1.34.3' } });
    expect(JSON.stringify(start.body.parameters)).toBe(JSON.stringify(parameters));

    const scale = accepted(await api.scale('shop', { group: 'constructor', workers: 2, trigger: 'autoscale' }));
    expect(scale).toMatchObject({ kind: 'scale', trigger: 'autoscale', addedWorkers: 2 });
    await api.until(scale, 'succeeded');
    expect((await api.cluster('shop')).groups.map(({ workers }) => workers)).toEqual([3, 2]);

    await api.until(accepted(await api.delete('shop')), 'succeeded');
    expectProblem(await api.get('/v1/clusters/shop'), 404);
    expect((await api.operation(provision)).status).toBe('succeeded');
    await api.provision({ name: 'shop', workers: 1 });
    expect((await api.cluster('shop')).id).not.toBe(shop.id);
  });

  test('show a cluster and keep its name until its delete has succeeded, and not a moment longer', async () => {
    const cluster = core.cluster('leaving', { kubeconfig: 'kind: Config\n' });
    await api.provision({ name: 'leaving', workers: 1 });
    cluster.hangs = true;
    const deletion = accepted(await api.delete('leaving'));
    expect((await api.cluster('leaving')).operation).toMatchObject({ id: deletion.id, kind: 'delete' });
    expect(await api.read('/v1/clusters/leaving/kubeconfig')).toBe(cluster.kubeconfig);
    expectProblem(await api.create({ name: 'leaving', workers: 1 }), 409);
    expectProblem(await api.scale('leaving', { workers: 2 }), 409);

    await eventually(() => expect(cluster.begun.at(-1)?.body.kind).toBe('delete'));
    cluster.finish();
    await api.until(deletion, 'succeeded');
    const replies = await Promise.all([
      api.get('/v1/clusters/leaving'),
      api.get('/v1/clusters/leaving/kubeconfig'),
      api.scale('leaving', { workers: 2 }),
      api.delete('leaving'),
    ]);
    for (const reply of replies) expectProblem(reply, 404);
  });

  test('report health and readiness, and serve an OpenAPI 3.1 document', async () => {
    expect(await api.read('/healthz')).toEqual({ status: 'ok' });
    expect(await api.read('/readyz')).toEqual({ status: 'ok' });
    expect((await api.read('/openapi.json')).openapi).toMatch(/^3\.1\./);
  });

  test('answer 404 for a cluster or operation that never was', async () => {
    const ghost = { id: randomUUID() };
    expectProblem(await api.get('/v1/clusters/ghost'), 404);
    expectProblem(await api.scale('ghost', { workers: 1 }), 404);
    expectProblem(await api.setGroup('ghost', 'gpu', { workers: 1 }), 404);
    expectProblem(await api.removeGroup('ghost', 'gpu'), 404);
    expectProblem(await api.upgrade('ghost', { version: 'v1.35.0' }), 404);
    expectProblem(await api.delete('ghost'), 404);
    expectProblem(await api.get('/v1/clusters/ghost/kubeconfig'), 404);
    expectProblem(await api.get(`/v1/operations/${ghost.id}`), 404);
    expectProblem(await api.retry(ghost), 404);
    expectProblem(await api.cancel(ghost), 404);
    expect((await api.read('/v1/operations?cluster=ghost')).items).toEqual([]);
  });

  test('answer 400 to a scale that does not fit the cluster', async () => {
    const groups = ['a', 'b'].map((name) => ({ name, workers: 2, min: 1, max: 4 }));
    await api.provision({ name: 'bounded', groups });
    expectProblem(await api.scale('bounded', { workers: 3 }), 400, /^group:/);
    expectProblem(await api.scale('bounded', { group: 'c', workers: 3 }), 400, /^group:/);
    expectProblem(await api.scale('bounded', { group: 'a', workers: 5 }), 400, /^workers:/);
    expectProblem(await api.scale('bounded', { group: 'a', workers: 0 }), 400, /^workers:/);
  });

  test('answer 409 to what the present state does not allow', async () => {
    const { cluster, operation } = await hung('busy');
    expectProblem(await api.create({ name: 'busy', workers: 1 }), 409, /taken/);
    expectProblem(await api.retry(operation), 409);
    const scale = await api.scale('busy', { workers: 4, supersede: true });
    expectProblem(scale, 409);
    expect(scale.body.operation).toBe(operation.id);
    cluster.finish();
    await api.until(operation, 'succeeded');
    expectProblem(await api.retry(operation), 409);
    expectProblem(await api.cancel(operation), 409);
  });

  test('let one of many creates at once have the name', async () => {
    const replies = await atOnce(6, () => api.create({ name: 'wanted', workers: 1 }));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409, 409, 409, 409, 409]);
  });

  test('hand out the kubeconfig straight from the core', async () => {
    const cluster = core.cluster('keys');
    await api.provision({ name: 'keys', workers: 1 });
    expectProblem(await api.get('/v1/clusters/keys/kubeconfig'), 404, /no kubeconfig/);
    cluster.kubeconfig = 'kind: Config\nusers: [{user: {token: hush}}]\n';
    const { body, headers } = await api.get('/v1/clusters/keys/kubeconfig');
    expect(body).toBe(cluster.kubeconfig);
    expect(headers.get('cache-control')).toBe('no-store');
    cluster.intercept = () => ({ status: 502 });
    expectProblem(await api.get('/v1/clusters/keys/kubeconfig'), 503, /502/);
  });
});

describe.concurrent('an Idempotency-Key', () => {
  test('gives one operation to creates that are sent at once, or later and spelled otherwise', async () => {
    const replies = await atOnce(12, () => api.create({ name: 'once', workers: 2, parameters: { a: 1, b: 2 } }, 'c1'));
    const [first, ...others] = replies.map(accepted);
    expect(others.map(({ id }) => id)).toEqual(Array(11).fill(first.id));
    await api.until(first, 'succeeded');
    const again = { parameters: { b: 2, a: 1 }, groups: [{ name: 'default', workers: 2 }], name: 'once' };
    expect(accepted(await api.create(again, 'c1'))).toMatchObject({ id: first.id, status: 'succeeded' });
    expect(core.cluster('once').begun).toHaveLength(1);
  });

  test('gets 422 on a create with another body or another name', async () => {
    accepted(await api.create({ name: 'keyed', workers: 2 }, 'c2'));
    expectProblem(await api.create({ name: 'keyed', workers: 3 }, 'c2'), 422);
    expectProblem(await api.create({ name: 'keyed-too', workers: 2 }, 'c2'), 422);
    expectProblem(await api.get('/v1/clusters/keyed-too'), 404);
  });

  test('that is sent at once with several names creates one of them', async () => {
    const replies = await atOnce(4, (index) => api.create({ name: `rival-${index}`, workers: 1 }, 'c3'));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 422, 422, 422]);
  });

  test('gives one operation to repeated scales, and to deletes even after the cluster is gone', async () => {
    await api.provision({ name: 'twice', workers: 1 });
    const scales = (await atOnce(5, () => api.scale('twice', { workers: 4 }, 's1'))).map(accepted);
    expect(new Set(scales.map(({ id }) => id)).size).toBe(1);
    expectProblem(await api.scale('twice', { workers: 5 }, 's1'), 422);
    expectProblem(await api.delete('twice', 's1'), 422);
    await api.until(scales[0], 'succeeded');
    const deletion = await api.until(accepted(await api.delete('twice', 'd1')), 'succeeded');
    expect(accepted(await api.delete('twice', 'd1')).id).toBe(deletion.id);
    expect(core.cluster('twice').begun.map(({ body }) => body.kind)).toEqual(['provision', 'scale', 'delete']);
  });
});

describe.concurrent('a read, which takes the memo,', () => {
  const query = (workflowId: string) => stack.client.workflow.getHandle(workflowId).query<any>('status');

  test("says what the workflow's own query says, to one reader and to thirty at once", async () => {
    const [, { operation }] = await Promise.all([
      api.provision({ name: 'read-idle', workers: 2 }),
      failed('read-broken'),
    ]);
    expect(await api.operation(operation)).toEqual(await query(operation.workflowId));
    for (const name of ['read-idle', 'read-broken']) {
      const alone = await api.cluster(name);
      await eventually(async () => {
        const { id, groups, operation } = await query(`default:cluster:${name}`);
        expect(alone).toMatchObject({ id, groups, operation });
      });
      expect(await atOnce(30, () => api.cluster(name))).toEqual(Array(30).fill(alone));
    }
    for (const reply of await atOnce(30, () => api.get('/v1/clusters/nobody'))) expectProblem(reply, 404);
  });

  test("shows the client's own write", async () => {
    const { operation } = await hung('written');
    accepted(await api.cancel(operation));
    for (const { status } of await atOnce(30, () => api.cluster('written'))) expect(status).toBe('canceled');
    const deletion = accepted(await api.delete('written'));
    for (const { id } of await atOnce(30, () => api.operation(deletion))) expect(id).toBe(deletion.id);
  });
});

describe.concurrent('waiting for a change', () => {
  const client = new Dogwatch({ url: api.url });
  const after = ({ id, revision }, wait = 60) => `/v1/operations/${id}?after=${revision}&wait=${wait}`;

  test('every waiting request gets the next change, and a request that is behind gets it at once', async () => {
    const { cluster, operation } = await hung('awaited');
    // The core has the start before the operation has its first observation, which is a change too.
    const seen = await api.until(operation, { progress: { total: 3 } });
    expect(await api.read(after(seen, 1))).toEqual(seen);
    const waits = Array.from({ length: 100 }, () => api.read(after(seen)));
    cluster.facts = { ready: false, groups: { default: { ready: 2, total: 3 } } };
    for (const { progress } of [...(await Promise.all(waits)), await api.read(after(seen))])
      expect(progress.ready).toBe(2);
    expectProblem(await api.get(after(seen, 61)), 400, /^wait: must be at most 60/);
  });

  test('a wait ends when the workflow is terminated in Temporal', async () => {
    const { operation } = await hung('terminated');
    const outcome = client.wait(operation);
    await stack.cli('workflow', 'terminate', '--workflow-id', operation.workflowId);
    expect(await outcome).toMatchObject({ status: 'canceled', reason: { code: 'terminated' } });
  });
});

describe.concurrent('a list', () => {
  test('of operations is filtered by cluster and status, and paged', async () => {
    const { cluster, operation } = await scaling('paged', 2);
    accepted(await api.cancel(operation));
    cluster.hangs = false;
    for (const workers of [3, 4, 5]) await api.until(accepted(await api.scale('paged', { workers })), 'succeeded');
    await eventually(async () => {
      const all = await everyItem('/v1/operations?cluster=paged', 2);
      expect(all.map(({ target, status }) => `${target.default} ${status}`).sort()).toEqual([
        '1 succeeded',
        '2 canceled',
        '3 succeeded',
        '4 succeeded',
        '5 succeeded',
      ]);
      expect(await everyItem('/v1/operations?cluster=paged&status=canceled')).toMatchObject([{ id: operation.id }]);
    });
  });

  test('of clusters is filtered by status, paged, and leaves out a deleted one', async () => {
    const names = ['late-1', 'late-2', 'late-3'];
    await Promise.all([...names, 'late-4'].map((name) => hung(name, { core: 'pending' })));
    core.cluster('late-4').hangs = false;
    await api.until(accepted(await api.delete('late-4')), 'succeeded');
    await eventually(async () => {
      const pending = await everyItem('/v1/clusters?status=pending', 2);
      expect(pending.map(({ name }) => name).sort()).toEqual(names);
      expect(pending[0]).toMatchObject({ status: 'pending', operation: { status: 'pending' } });
      expect((await everyItem('/v1/clusters?')).map(({ name }) => name)).not.toContain('late-4');
    });
  });

  test.for(['nonsense', 'e30', "' OR 1=1"])('with the made-up cursor %s gets 400', async (cursor) => {
    for (const list of ['clusters', 'operations']) {
      expectProblem(await api.get(`/v1/${list}?cursor=${encodeURIComponent(cursor)}`), 400, /cursor/);
    }
  });

  test('in Temporal finds an operation by its search attributes', async () => {
    const { operation } = await failed('findable');
    const query =
      "DogwatchTenant='default' AND DogwatchCluster='findable' AND DogwatchKind='provision' AND DogwatchStatus='failed'";
    await eventually(async () => {
      const found = JSON.parse(await stack.cli('workflow', 'list', '--query', query, '--output', 'json'));
      expect(found).toMatchObject([{ execution: { workflowId: operation.workflowId }, type: { name: 'provision' } }]);
    });
  });
});
