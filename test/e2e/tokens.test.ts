import { randomBytes } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { accepted, Api, eventually, expectProblem } from '../support/api.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack } from '../support/stack.js';

const tokens = [
  { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'PORTAL' },
  { name: 'oncall', tenant: 'acme', role: 'operator', tokenEnv: 'ONCALL' },
  { name: 'board', tenant: 'acme', role: 'viewer', tokenEnv: 'BOARD' },
  { name: 'scaler', tenant: 'acme', role: 'autoscaler', tokenEnv: 'SCALER' },
  { name: 'portal', tenant: 'zenith', role: 'operator', tokenEnv: 'ZENITH' },
  { name: 'eager', tenant: 'acme', role: 'viewer', tokenEnv: 'EAGER', requestsPerMinute: 3 },
  { name: 'desk', tenant: '*', role: 'operator', tokenEnv: 'DESK' },
];
const variables = [...tokens.map(({ tokenEnv }) => tokenEnv), 'CORE'];
const secrets = Object.fromEntries(variables.map((name) => [name, randomBytes(16).toString('hex')]));

const core = await startScriptedCore();
const stack = await createStack({
  env: { ...secrets, DOGWATCH_LOG_LEVEL: 'debug' },
  config: { pollInterval: '200ms', tokens, cores: { main: { type: 'http', url: core.url, tokenEnv: 'CORE' } } },
});
afterAll(() => stack.close().finally(core.close));
await stack.start();

const bearing = (secret: string) => new Api(stack.http.url, { authorization: `Bearer ${secret}` });
const [portal, oncall, board, scaler, zenith, eager, desk] = tokens.map(({ tokenEnv }) => bearing(secrets[tokenEnv]));
const shop = await portal.until(accepted(await portal.create({ name: 'shop', workers: 3 }, 'key')), 'succeeded');

const READS = ['/v1/clusters', '/v1/clusters/shop', '/v1/operations', `/v1/operations/${shop.id}`];
const operatorsOnly = (api: Api) =>
  Promise.all([
    api.scale('shop', { workers: 4 }),
    api.setGroup('shop', 'gpu', { workers: 1 }),
    api.removeGroup('shop', 'default'),
    api.upgrade('shop', { version: 'v1.35.0' }),
    api.delete('shop'),
    api.get('/v1/clusters/shop/kubeconfig'),
    api.retry(shop),
    api.cancel(shop),
  ]);

test('only the health routes and the document answer without a known token', async () => {
  const { paths } = await stack.http.read('/openapi.json');
  const strangers = [
    stack.http,
    bearing(secrets.PORTAL.slice(0, -1)),
    new Api(stack.http.url, { authorization: secrets.PORTAL }),
  ];
  for (const [path, methods] of Object.entries<object>(paths).filter(([path]) => path.startsWith('/v1/'))) {
    for (const method of Object.keys(methods)) {
      for (const stranger of strangers) {
        const reply = await stranger.send(method.toUpperCase(), path.replaceAll(/\{\w+\}/g, 'shop'));
        expectProblem(reply, 401);
        expect(reply.headers.get('www-authenticate')).toBe('Bearer');
      }
    }
  }
  for (const path of ['/healthz', '/readyz']) expect(await stack.http.read(path)).toEqual({ status: 'ok' });
});

test('a viewer and an autoscaler read, and get 403 for what an operator does', async () => {
  for (const api of [board, scaler]) {
    for (const path of READS) await api.read(path);
    const replies = [...(await operatorsOnly(api)), await api.create({ name: 'other', workers: 1 })];
    for (const reply of replies) expectProblem(reply, 403, /needs the role .*operator/);
  }
  expectProblem(await board.scale('shop', { workers: 4, trigger: 'autoscale' }), 403);
  const scale = await scaler.until(
    accepted(await scaler.scale('shop', { workers: 4, trigger: 'autoscale' })),
    'succeeded',
  );
  expect(scale.events[0].by).toBe('scaler');
});

test("another tenant's cluster and operation are 404, in no list, and no obstacle to a name or a key", async () => {
  await eventually(async () => expect((await portal.read('/v1/clusters')).items).toHaveLength(1));
  const replies = [...(await operatorsOnly(zenith)), await zenith.get(READS[1]), await zenith.get(READS[3])];
  for (const reply of replies) expectProblem(reply, 404);
  for (const list of [READS[0], READS[2], '/v1/operations?cluster=shop'])
    expect((await zenith.read(list)).items).toEqual([]);

  const theirs = accepted(await zenith.create({ name: 'shop', workers: 7 }, 'key'));
  expect(theirs.id).not.toBe(shop.id);
  expect((await zenith.cluster('shop')).id).not.toBe((await portal.cluster('shop')).id);
  expect(accepted(await portal.create({ name: 'shop', workers: 3 }, 'key')).id).toBe(shop.id);
});

test('staff list and count every tenant, and act on the one that they name', async () => {
  const ids = ['first', 'second'];
  for (const tenant of ids) {
    core.existing(tenant, { ready: true, groups: { web: { ready: 1, total: 1 } } });
    expect((await desk.forTenant(tenant).adopt('twin', { externalId: tenant })).status).toBe(201);
  }
  expectProblem(await desk.forTenant('acme').adopt('copy', { externalId: 'first' }), 409);
  const second = desk.forTenant('second');
  const scale = await second.until(accepted(await second.scale('twin', { workers: 2 })), 'succeeded');
  expect(scale).toMatchObject({ tenant: 'second', events: [{ by: 'desk' }, {}] });
  expectProblem(await desk.forTenant('first').get(`/v1/operations/${scale.id}`), 404);
  const tenantsIn = async (api: Api, path: string) => (await api.read(path)).items.map(({ tenant }) => tenant).sort();
  await eventually(async () => {
    expect(await tenantsIn(desk, '/v1/clusters?prefix=twin')).toEqual(ids);
    expect(await tenantsIn(desk, '/v1/operations?cluster=twin')).toEqual(['second']);
    expect((await desk.read('/v1/counts?prefix=twin')).running).toBe(2);
  });
  expect(await tenantsIn(second, '/v1/clusters')).toEqual(['second']);
  expect(await tenantsIn(portal, '/v1/clusters?prefix=twin')).toEqual([]);

  expect((await second.forget('twin')).status).toBe(204);
  expectProblem(await second.get('/v1/clusters/twin'), 404);
  await desk.forTenant('first').cluster('twin');
});

test('events record which token acted, and for whom', async () => {
  const acting = (secret: string, actor: string) =>
    new Api(stack.http.url, { authorization: `Bearer ${secret}`, 'dogwatch-actor': actor });
  const authors = ({ events }) => events.map(({ cause, by, actor }) => [cause, by, actor]);
  const cluster = core.cluster('wiki', { hangs: true });
  const operation = accepted(await acting(secrets.PORTAL, 'ada').create({ name: 'wiki', workers: 1 }, 'wiki'));
  expect(accepted(await acting(secrets.PORTAL, 'bob').create({ name: 'wiki', workers: 1 }, 'wiki')).id).toBe(
    operation.id,
  );
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  cluster.fail();
  await portal.until(operation, 'failed');
  accepted(await acting(secrets.ONCALL, 'bob').retry(operation));
  await portal.until(operation, { attempt: 2 });
  const deletion = accepted(await acting(secrets.PORTAL, 'cy').delete('wiki'));
  expect(authors(await portal.until(operation, 'canceled'))).toEqual([
    ['submitted', 'portal', 'ada'],
    ['core', undefined, undefined],
    ['restarted', 'oncall', 'bob'],
    ['superseded', 'portal', 'cy'],
  ]);
  await eventually(() => expect(cluster.begun).toHaveLength(3));
  accepted(await oncall.cancel(deletion));
  expect(authors(await portal.until(deletion, 'canceled'))).toEqual([
    ['submitted', 'portal', 'cy'],
    ['canceled', 'oncall', undefined],
  ]);
});

test('a token past its rate gets 429 with Retry-After, and holds up no other', async () => {
  for (const path of READS.slice(0, 3)) await eager.read(path);
  const reply = await eager.get(READS[0]);
  expectProblem(reply, 429, /3 requests a minute/);
  expect(Number(reply.headers.get('retry-after'))).toSatisfy((seconds: number) => seconds > 0 && seconds <= 60);
  await board.read(READS[0]);
});

test('no token or kubeconfig is in a log, an answer or a history, even when the core repeats its token', async () => {
  core.cluster('shop').kubeconfig = `client-key-data: ${randomBytes(16).toString('hex')}\n`;
  const kubeconfig = await portal.read('/v1/clusters/shop/kubeconfig');
  const cluster = core.cluster('echo', { hangs: true });
  const operation = accepted(await portal.create({ name: 'echo', workers: 1 }));
  await eventually(() => expect(cluster.begun).toHaveLength(1));
  cluster.fail(secrets.CORE, `Bearer ${secrets.CORE} may not build`);
  const failed = await portal.until(operation, 'failed');
  expect(failed.reason.message).toMatch(/^Bearer .* may not build$/);

  const workflows = JSON.parse(await stack.cli('workflow', 'list', '--output', 'json'));
  const histories: string[] = [];
  for (const { execution } of workflows) {
    const history = await stack.cli('workflow', 'show', '--workflow-id', execution.workflowId, '--output', 'json');
    histories.push(history, ...[...history.matchAll(/"data":\s*"([^"]+)"/g)].map(([, data]) => atob(data)));
  }
  const everything = [...histories, JSON.stringify(failed), stack.api.output, stack.worker.output].join('\n');
  expect(everything).toContain('may not build');
  expect(stack.api.output).toContain('"tenant":"acme","by":"oncall"');
  for (const secret of [...Object.values(secrets), secrets.PORTAL.slice(0, -1), ...kubeconfig.trim().split('\n')]) {
    expect(everything.includes(secret), secret).toBe(false);
  }
});
