// Discovery and the poller, on one core. The tests run in order, and each leaves the fleet as the next one expects it.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { accepted, eventually, story } from '../support/api.js';
import { GATEWAY_PAGES } from '../support/scripted-core.js';
import { useScriptedStack } from '../support/scripted-stack.js';
import { MAIN } from '../support/stack.js';

const INTERVAL_MS = 250;
const { stack, api, core } = await useScriptedStack({
  config: { syncInterval: '10m' },
  cores: (url) => ({ fleet: { type: 'http', url, features: ['list'], discover: true } }),
});
const acme = api.forTenant('acme');
const sized = (ready: number, desired = ready) => ({ default: { ready, total: desired, desired } });
const standing = (fields = {}) => ({ ready: true, groups: sized(3), ...fields });
const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();

async function fleet() {
  const { items } = await api.read('/v1/clusters?limit=100');
  return Object.fromEntries(items.map(({ tenant, name, externalId, id }) => [`${tenant}/${name}`, externalId ?? id]));
}

async function lists(count: number) {
  const firstPages = () => core.lists.calls.filter(({ cursor }) => !cursor).length;
  const wanted = firstPages() + count;
  await eventually(() => expect(firstPages()).toBeGreaterThanOrEqual(wanted));
}

core.lists.pageSize = 4;
const LISTED = {
  'id-shop': core.existing('id-shop', standing({ createdAt: daysAgo(9) }), { name: 'shop', tenant: 'acme' }),
  'id-twin': core.existing('id-twin', standing({ createdAt: daysAgo(2) }), { name: 'shop', tenant: 'acme' }),
  'id-odd': core.existing('id-odd', standing(), { name: 'EU West_1', tenant: 'acme' }),
  'id-stray': core.existing('id-stray', standing(), { name: 'stray', tenant: 'No Label' }),
  'id-sick': core.existing('id-sick', standing({ ready: false, provisioned: true }), { name: 'sick', tenant: 'acme' }),
  'id-stuck': core.existing(
    'id-stuck',
    { ready: false, groups: sized(0, 3), createdAt: daysAgo(3), message: 'No IP addresses are left.' },
    { name: 'stuck', tenant: 'acme' },
  ),
};
let names: Record<string, string>;

test('every listed cluster is adopted, a name that is taken or is no DNS label gets a stable one, and it is logged', async () => {
  await eventually(async () => expect(Object.keys((names = await fleet()))).toHaveLength(6));
  expect(names).toEqual({
    'acme/shop': 'id-shop',
    'acme/shop-da2600ab': 'id-twin',
    'acme/eu-west-1-8e51a6b8': 'id-odd',
    'default/stray': 'id-stray',
    'acme/sick': 'id-sick',
    'acme/stuck': 'id-stuck',
  });
  await eventually(() => expect(stack.worker.output).toMatch(/is taken[^]*no DNS label|no DNS label[^]*is taken/));
});

test('a cluster that never came up is in error with its cause, and one that has been up is only degraded', async () => {
  const { operation } = await acme.untilCluster('stuck', { status: 'error' });
  expect(operation).toMatchObject({ kind: 'provision', trigger: 'external', readOnly: true, target: { default: 3 } });
  expect(operation.submittedAt).toBe(LISTED['id-stuck'].facts!.createdAt);
  expect(operation.progress.message).toBe('No IP addresses are left.');
  expect(await acme.cluster('sick')).toMatchObject({ status: 'running', health: 'degraded', operations: [] });
});

test('its Retry gives fresh timers, and it succeeds at whatever size the core wants by then', async () => {
  const { operation } = await acme.cluster('stuck');
  accepted(await acme.retry(operation));
  await acme.until(operation, { attempt: 2 });
  LISTED['id-stuck'].facts = { ...LISTED['id-stuck'].facts!, ready: true, groups: sized(2) };
  await eventually(async () => {
    // On a slow machine the fresh timers may run out first.
    if ((await acme.operation(operation)).status === 'error') await acme.retry(operation);
    expect(await acme.cluster('stuck')).toMatchObject({ status: 'running', health: 'ok', groups: [{ workers: 2 }] });
  });
  expect(story(await acme.operation(operation))).toContain('provisioning/restarted');
});

test('a cluster that Dogwatch creates gets no second record, whatever the list calls it', async () => {
  core.cluster('own', { listed: { name: 'called-otherwise', tenant: 'elsewhere' } });
  const { clusterId } = await acme.provision({ name: 'own', workers: 2, core: 'fleet' });
  await lists(4);
  await eventually(async () => expect(await fleet()).toEqual({ ...names, 'acme/own': clusterId }));
  core.cluster('own').listed = { tenant: 'acme' };
});

test.for([
  ['fails', () => ({ status: 500 })],
  ['is a page from a gateway', () => GATEWAY_PAGES.notFound],
  ['breaks off after its first page', ({ cursor }) => (cursor ? { status: 0 } : undefined)],
  ['is empty', () => ({ status: 200, body: { items: [], nextCursor: null } })],
] as const)('no cluster goes missing from a list that %s', async ([, intercept]) => {
  core.lists.intercept = intercept;
  await lists(2);
  const { items } = await api.read('/v1/clusters');
  expect(items.map(({ health }) => health).sort()).toEqual(['degraded', ...Array(6).fill('ok')]);
  core.lists.intercept = undefined;
  await lists(1);
});

test('a list that keeps failing is asked for less and less often', async () => {
  const times: number[] = [];
  core.lists.intercept = () => (times.push(performance.now()), { status: 503 });
  await eventually(() => expect(times).toHaveLength(4));
  core.lists.intercept = undefined;
  // A slow machine only lengthens the pauses, which are 2, 4 and 8 intervals.
  expect(times[3] - times[0]).toBeGreaterThan(8 * INTERVAL_MS);
  await lists(1);
});

test('while the list fails, the API and dogwatch list say why', async () => {
  core.lists.intercept = () => ({ status: 403, body: { message: 'The token has expired.' } });
  const failing = [{ core: 'fleet', message: expect.stringContaining('The token has expired.') }];
  await eventually(async () => expect(await api.read('/v1/sync')).toMatchObject({ failing }));
  const { stderr } = await execa(process.execPath, [MAIN, 'list', '--url', api.url]);
  expect(stderr).toMatch(/^warning: The core fleet cannot be listed.*The token has expired\./);
  core.lists.intercept = undefined;
  await eventually(async () => expect(await api.read('/v1/sync')).toEqual({ failing: [] }), 120_000);
});

test('with two Temporal workers the core is listed once in each interval, and an idle fleet costs nothing else', async () => {
  const second = stack.dogwatch('worker');
  second.start();
  await stack.await(() => expect(second.output).toMatch(/is running/));
  await lists(8);
  const lengthOf = async (key: string) =>
    (await stack.client.workflow.getHandle(key.replace('/', ':cluster:')).describe()).historyLength;
  const costs = async () => [
    await Promise.all(Object.keys(names).map(lengthOf)),
    Object.values(LISTED).map(({ calls }) => calls.length),
  ];
  const [before, since] = [await costs(), performance.now()];
  await lists(12);
  expect(performance.now() - since).toBeGreaterThan(10 * INTERVAL_MS);
  expect(await costs()).toEqual(before);
  await second.stop();
});

test('a cluster that is gone from a direct read too is missing', async () => {
  const { facts } = LISTED['id-sick'];
  LISTED['id-sick'].facts = null;
  await acme.untilCluster('sick', { health: 'missing' });
  LISTED['id-sick'].facts = facts;
  await acme.untilCluster('sick', { health: 'degraded' });
});

test('a forgotten cluster is not discovered again, even by a new poller, until it is adopted', async () => {
  expect((await api.forget('stray')).status).toBe(204);
  LISTED['id-stray'].resize('default', 4);
  await stack.worker.stop();
  await stack.start();
  core.existing('id-late', standing(), { name: 'late', tenant: 'acme' });
  await eventually(async () => expect(await fleet()).toHaveProperty(['acme/late']));
  await lists(4);
  expect((await api.get('/v1/clusters/stray')).status).toBe(404);

  await eventually(async () =>
    expect((await api.adopt('stray', { externalId: 'id-stray', core: 'fleet' })).status).toBe(201),
  );
  LISTED['id-stray'].resize('default', 6, { ready: 4 });
  await api.untilCluster('stray', { operation: { trigger: 'external', target: { default: 6 } } });
});

test('nothing was ever sent to a discovered cluster', () => {
  const verbs = Object.values(LISTED).flatMap(({ calls }) => calls.map(({ verb }) => verb));
  expect(new Set(verbs)).toEqual(new Set(['observe']));
});
