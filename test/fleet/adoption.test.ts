// Adopting and forgetting by hand, on a core that has no list, with tokens for two tenants and for staff.
import { describe, expect, test } from 'vitest';
import { accepted, Api, eventually, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const SECRET = 'the-secret-of-the-staff-token';
const { stack, core } = await useScriptedStack({
  config: { tokens: [{ name: 'staff', tenant: '*', role: 'operator', tokenEnv: 'STAFF' }] },
  env: { STAFF: SECRET },
  cores: (url) => ({ watched: { type: 'http', url, readOnly: true } }),
});
const [acme, other] = ['acme', 'other'].map(
  (tenant) => new Api(stack.http.url, { authorization: `Bearer ${SECRET}`, 'dogwatch-tenant': tenant }),
);
const standing = (fields = {}) => ({ ready: true, groups: { web: { ready: 3, total: 3, desired: 3 } }, ...fields });

describe.concurrent('adoption', () => {
  test("takes the core's groups and version, starts nothing, and sends later jobs to the core's own id", async () => {
    const id = 'eu west/Shop #1';
    const groups = { web: { ready: 3, total: 3, min: 1, max: 9 }, GPU_pool: { ready: 1, total: 2 } };
    const cluster = core.existing(id, { ready: true, groups, version: 'v1.33.2', createdAt: '2020-01-01T00:00:00Z' });
    const reply = await acme.adopt('shop', { externalId: id });
    expect(reply).toMatchObject({ status: 201 });
    expect(reply.body).toMatchObject({
      ...{ tenant: 'acme', externalId: id, status: 'running', health: 'degraded', operations: [] },
      ...{ version: 'v1.33.2', createdAt: '2020-01-01T00:00:00.000Z' },
      groups: [
        { name: 'web', workers: 3, min: 1, max: 9 },
        { name: 'GPU_pool', workers: 1, ready: 1, total: 2 },
      ],
    });
    expect(cluster.log).toEqual([]);

    await acme.until(accepted(await acme.scale('shop', { group: 'web', workers: 5 })), 'succeeded');
    const spec = { groups: { web: { workers: 5 }, GPU_pool: { workers: 2 } } };
    expect(cluster.begun).toMatchObject([{ id, body: { adopted: true, version: 'v1.33.2', spec } }]);
    await acme.until(accepted(await acme.delete('shop')), 'succeeded');
    expect(cluster.facts).toBeNull();
  });

  test('stores the parameters that the core reports, and then a job does not say "adopted"', async () => {
    const cluster = core.existing('with-parameters', standing({ parameters: { region: 'north' } }));
    await acme.adopt('regional', { externalId: 'with-parameters' });
    await acme.until(accepted(await acme.scale('regional', { workers: 4 })), 'succeeded');
    expect(cluster.starts[0].parameters).toEqual({ region: 'north' });
    expect(cluster.starts[0]).not.toHaveProperty('adopted');
  });

  test('follows the groups that come and go at the core', async () => {
    const cluster = core.existing('changing', standing());
    await acme.adopt('changing', { externalId: 'changing' });
    cluster.facts = standing({ groups: { db: { ready: 2, total: 2, max: 4, autoscaled: true } } });
    expect((await acme.refresh('changing')).body.groups).toMatchObject([{ name: 'db', max: 4, autoscaled: true }]);
  });

  test('is refused for an absent cluster, a taken name, and a cluster that any tenant has', async () => {
    expectProblem(await acme.adopt('nothing', { externalId: 'no-such-id' }), 404);
    core.existing('first', standing());
    core.existing('second', standing());
    await acme.adopt('taken', { externalId: 'first' });
    expectProblem(await acme.adopt('taken', { externalId: 'second' }), 409, /is taken/);
    expectProblem(await other.adopt('again', { externalId: 'first' }), 409, /"taken" of tenant "acme"/);
    expect((await other.adopt('taken', { externalId: 'second' })).status).toBe(201);

    const { clusterId } = await acme.provision({ name: 'created', workers: 1 });
    await eventually(async () => expect((await acme.read('/v1/clusters?prefix=created')).items).toHaveLength(1));
    expectProblem(await other.adopt('stolen', { externalId: clusterId }), 409, /"created" of tenant "acme"/);
  });

  test('gives one record to ten requests for one cluster at once', async () => {
    core.existing('contested', standing());
    const replies = await Promise.all(
      [...Array(10).keys()].map((index) => acme.adopt(`rival-${index}`, { externalId: 'contested' })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([201, ...Array(9).fill(409)]);
  });

  test('frees the id when the cluster is deleted', async () => {
    const cluster = core.existing('reused', standing());
    await acme.adopt('before', { externalId: 'reused' });
    await acme.until(accepted(await acme.delete('before')), 'succeeded');
    cluster.facts = standing();
    await eventually(async () => expect((await other.adopt('after', { externalId: 'reused' })).status).toBe(201));
  });

  test('on a readOnly core takes no order, and offers none', async () => {
    const cluster = core.existing('look-only', standing());
    expect((await acme.adopt('look-only', { externalId: 'look-only', core: 'watched' })).body.actions).toEqual([]);
    expectProblem(await acme.scale('look-only', { workers: 9 }), 409, /readOnly/);
    expectProblem(await acme.delete('look-only'), 409, /readOnly/);
    expectProblem(await acme.create({ name: 'new', workers: 1, core: 'watched' }), 409, /readOnly/);
    expectProblem(await acme.delete('new'), 404);
    expect(cluster.log).toEqual([]);
  });
});

describe.concurrent('forgetting', () => {
  test('drops the record, cancels and stops its operation, deletes nothing, and frees the name', async () => {
    const { clusterId } = await acme.provision({ name: 'dropped', workers: 1 });
    const cluster = core.cluster('dropped', { hangs: true });
    const scale = accepted(await acme.scale('dropped', { workers: 4 }));
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    expect((await acme.forget('dropped')).status).toBe(204);
    expectProblem(await acme.get('/v1/clusters/dropped'), 404);
    expectProblem(await acme.forget('dropped'), 404);
    const ended = await acme.until(scale, { status: 'canceled', stopping: false, reason: { code: 'forgotten' } });
    expect(ended.events.at(-1).by).toBe('staff');
    expect(cluster.isStopped(`${scale.id}-1`)).toBe(true);
    expect(cluster.starts.map(({ kind }) => kind)).toEqual(['provision', 'scale']);

    expect((await other.adopt('moved', { externalId: clusterId })).body).toMatchObject({
      externalId: clusterId,
      tenant: 'other',
    });
    core.existing('namesake', standing());
    expect((await acme.adopt('dropped', { externalId: 'namesake' })).status).toBe(201);
  });

  test('does not wait for a core that refuses the stop, and the next record stops that attempt first', async () => {
    const cluster = Object.assign(core.existing('stubborn', standing()), { hangs: true });
    await acme.adopt('stubborn', { externalId: 'stubborn' });
    const old = accepted(await acme.scale('stubborn', { workers: 6 }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    expect((await acme.forget('stubborn')).status).toBe(204);

    expect((await other.adopt('stubborn', { externalId: 'stubborn' })).status).toBe(201);
    const next = accepted(await other.scale('stubborn', { workers: 7 }));
    await other.until(next, { progress: { message: expect.stringMatching(/stop an earlier/) } });
    Object.assign(cluster, { intercept: undefined, hangs: false });
    await other.until(next, 'succeeded');
    expect(cluster.log).toEqual([`start ${old.id}-1`, `stop ${old.id}-1`, `start ${next.id}-1`]);
  });
});
