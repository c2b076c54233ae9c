// Groups and upgrades through the HTTP API, on the sandbox. test/e2e/tokens.test.ts has their roles.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, type Reply, story } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';

const SECRET = randomBytes(32).toString('base64');
const messages: any[] = [];
const receiver = createServer(async (request, response) => {
  messages.push(new Webhook(SECRET).verify(await text(request), request.headers as Record<string, string>));
  response.end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
afterAll(() => receiver.close().closeAllConnections());

const metricsPort = await reservePort();
const { api, core } = await useScriptedStack({
  env: { SECRET },
  workerFlags: ['--metrics-port', String(metricsPort)],
  config: { webhooks: [{ url: `http://127.0.0.1:${(receiver.address() as any).port}/`, secretEnv: 'SECRET' }] },
  cores: () => ({
    sandbox: { type: 'sandbox', timeouts: { provision: RESTING.main, upgrade: RESTING.main } },
    timed: { type: 'sandbox', timeouts: { provision: RESTING.main } },
  }),
});

const running = (name: string, fields: object = {}) =>
  api.provision({ name, core: 'sandbox', version: 'v1.34.3', groups: [{ name: 'web', workers: 2 }], ...fields });
const done = async (reply: Promise<Reply>) => api.until(accepted(await reply), 'succeeded');
const groupsOf = async (name: string) => (await api.cluster(name)).groups;
const postsOf = ({ id }) =>
  messages.filter(({ data }) => data.operation.id === id).sort((a, b) => a.data.sequence - b.data.sequence);

describe.concurrent('on the sandbox', () => {
  test('a group is added, changed and removed, and a scale after an upgrade keeps the new version', async () => {
    const web = { name: 'web', workers: 2, parameters: { machineType: 'small' } };
    await running('shop', { groups: [web] });
    expect(await api.cluster('shop')).toMatchObject({
      groups: [web],
      actions: ['scale', 'groups', 'upgrade', 'delete'],
    });

    const gpu = { workers: 1, max: 2, parameters: { machineType: 'gpu-large' } };
    const addition = await done(api.setGroup('shop', 'gpu', gpu));
    expect(addition).toMatchObject({ kind: 'scale', target: { gpu: 1 }, change: { action: 'add', min: 0, max: 2 } });
    expectProblem(await api.scale('shop', { group: 'gpu', workers: 3 }), 400, /max 2/);

    const change = await done(api.setGroup('shop', 'gpu', { max: 8 }));
    expect(change).toMatchObject({ target: { gpu: 1 }, addedWorkers: 0, change: { action: 'change', max: 8 } });
    expect(await groupsOf('shop')).toMatchObject([web, { ...gpu, max: 8, ready: 1, total: 1 }]);

    const upgrade = await done(api.upgrade('shop', { version: 'v1.35.0' }));
    expect(upgrade).toMatchObject({ kind: 'upgrade', fromVersion: 'v1.34.3', version: 'v1.35.0' });
    expect(upgrade.progress).toMatchObject({ ready: 3, wanted: 3, controlPlane: { upToDate: 3, total: 3 } });

    await done(api.scale('shop', { group: 'gpu', workers: 3 }));
    const { body: scaled } = await api.refresh('shop');
    expect(scaled).toMatchObject({ version: 'v1.35.0', groups: [web, { total: 3, parameters: gpu.parameters }] });
    expect(scaled).not.toHaveProperty('desiredVersion');

    const removal = await done(api.removeGroup('shop', 'gpu'));
    expect(removal).toMatchObject({ target: { gpu: 0 }, change: { action: 'remove' } });
    expect((await api.refresh('shop')).body.groups).toMatchObject([web]);
    await eventually(() =>
      expect(postsOf(removal).at(-1)).toMatchObject({ data: { operation: { change: { action: 'remove' } } } }),
    );
  });

  test('an order that does not fit the cluster is refused, and changes nothing', async () => {
    await running('strict');
    const before = await groupsOf('strict');
    expectProblem(await api.upgrade('strict', { version: 'v1.33.9' }), 400, /^version: v1.33.9 is lower than v1.34.3/);
    expectProblem(await api.upgrade('strict', { version: 'latest' }), 400, /^version: must be a Kubernetes version/);
    expectProblem(await api.removeGroup('strict', 'web'), 400, /last group/);
    expectProblem(await api.setGroup('strict', 'web', { min: 5, max: 4 }), 400, /^min: 5 is above max 4/);
    expectProblem(await api.setGroup('strict', 'web', { max: 1 }), 400, /^workers: is required, because 2 is outside/);
    expectProblem(await api.setGroup('strict', 'gpu', { workers: 9, max: 8 }), 400, /^workers: 9 is outside/);
    expectProblem(await api.setGroup('strict', 'gpu', { max: 8 }), 400, /^workers: is required for a new group/);
    expectProblem(await api.setGroup('strict', 'GPU pool', { workers: 1 }), 400, /^group: must be a DNS label/);
    for (const group of ['gpu', 'constructor']) expectProblem(await api.removeGroup('strict', group), 404, /no group/);
    expect(await api.cluster('strict')).toMatchObject({ groups: before, version: 'v1.34.3', operations: [] });
  });

  test('an unfinished order makes others wait with 409, unless they supersede it', async () => {
    await running('busy', { parameters: { sandbox: { scale: 'hang', upgrade: 'hang' } } });
    const expectBlocked = (replies: Reply[], { id }) => {
      for (const reply of replies) expectProblem(reply, 409);
      expect(replies.map(({ body }) => body.operation)).toEqual(replies.map(() => id));
    };
    const upgrade = () => api.upgrade('busy', { version: 'v1.35.0' });

    const addition = accepted(await api.setGroup('busy', 'gpu', { workers: 20 }));
    await api.until(addition, { progress: { message: expect.stringContaining('waiting for IP addresses') } });
    await api.untilCluster('busy', { actions: ['scale', 'groups', 'delete'] });
    expectBlocked(
      [await upgrade(), await api.setGroup('busy', 'gpu', { max: 30 }), await api.removeGroup('busy', 'gpu')],
      addition,
    );
    const removal = accepted(await api.removeGroup('busy', 'gpu', { supersede: true }));
    await api.until(addition, { status: 'canceled', reason: { code: 'superseded' } });
    accepted(await api.cancel(removal));

    const upgrading = accepted(await upgrade());
    const orders = [
      await upgrade(),
      await api.scale('busy', { group: 'web', workers: 3, supersede: true }),
      await api.setGroup('busy', 'web', { max: 9, supersede: true }),
    ];
    expectBlocked(orders, upgrading);
    await api.untilCluster('busy', { status: 'running', desiredVersion: 'v1.35.0', actions: ['delete'] });
  });

  test('an Idempotency-Key gives each order one operation, also once it is done, and refuses another order', async () => {
    await running('keyed');
    const orders: [key: string, same: (key) => Promise<Reply>, other: (key) => Promise<Reply>][] = [
      [
        'set',
        (key) => api.setGroup('keyed', 'gpu', { workers: 1 }, key),
        (key) => api.setGroup('keyed', 'db', { workers: 1 }, key),
      ],
      [
        'up',
        (key) => api.upgrade('keyed', { version: 'v1.35.0' }, key),
        (key) => api.upgrade('keyed', { version: 'v1.36.0' }, key),
      ],
      ['remove', (key) => api.removeGroup('keyed', 'gpu', { key }), (key) => api.removeGroup('keyed', 'web', { key })],
    ];
    for (const [key, same, other] of orders) {
      const [first, second] = (await Promise.all([same(key), same(key)])).map(accepted);
      expect(second.id).toBe(first.id);
      await api.until(first, 'succeeded');
      expect(accepted(await same(key))).toMatchObject({ id: first.id, status: 'succeeded' });
      expectProblem(await other(key), 422);
    }
    expect(await api.cluster('keyed')).toMatchObject({ version: 'v1.35.0', groups: [{ name: 'web' }] });
  });

  test('an upgrade that hangs reaches error, Retry gets it through, and each event is posted and counted', async () => {
    await running('late', { core: 'timed', parameters: { sandbox: { upgrade: 'hang' } } });
    const upgrade = accepted(await api.upgrade('late', { version: 'v1.35.0' }));
    const { progress } = await api.until(upgrade, 'error');
    expect(progress.ready).toBeLessThan(progress.wanted);
    expect(progress.message).toContain('waiting for a new node to join');
    await api.untilCluster('late', { status: 'error', version: 'v1.34.3', desiredVersion: 'v1.35.0' });

    accepted(await api.retry(upgrade));
    const finished = await api.until(upgrade, 'succeeded');
    expect(story(finished).slice(0, 5)).toEqual([
      'processing/submitted',
      'slowing/timer',
      'pending/timer',
      'error/timer',
      'processing/restarted',
    ]);
    await api.untilCluster('late', { status: 'running', version: 'v1.35.0' });

    const types = finished.events.map(({ status }) => `operation.${status}`);
    await eventually(() => expect(postsOf(upgrade).map(({ type }) => type)).toEqual(types));
    expect(postsOf(upgrade)[3].data.operation).toMatchObject({
      kind: 'upgrade',
      fromVersion: 'v1.34.3',
      version: 'v1.35.0',
    });
    const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    const labels = 'core="timed",kind="upgrade"';
    expect(metrics.split('\n')).toEqual(
      expect.arrayContaining([
        `dogwatch_transitions_total{${labels},status="error",cause="timer"} 1`,
        `dogwatch_retries_total{${labels},outcome="restarted"} 1`,
        `dogwatch_retries_total{${labels},outcome="retry-refused"} 0`,
        `dogwatch_operation_duration_seconds_bucket{le="604800",${labels},status="succeeded"} 1`,
      ]),
    );
  });

  test('a core without the features offers neither order, refuses both, and is sent no such job', async () => {
    await api.provision({ name: 'plain', groups: ['web', 'gpu'].map((name) => ({ name, workers: 1 })) });
    expect((await api.cluster('plain')).actions).toEqual(['scale', 'delete']);
    expectProblem(await api.setGroup('plain', 'web', { max: 9 }), 400, /lacks the feature "groups"/);
    expectProblem(await api.removeGroup('plain', 'gpu'), 400, /lacks the feature "groups"/);
    expectProblem(await api.upgrade('plain', { version: 'v1.35.0' }), 400, /lacks the feature "upgrade"/);
    expect(core.cluster('plain').begun).toHaveLength(1);
  });
});
