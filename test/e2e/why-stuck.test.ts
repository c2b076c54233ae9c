// Logs, links and a core's address, as staff and a tenant see them in the built product.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from 'vitest';
import { accepted, Api, eventually, expectProblem } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { createStack } from '../support/stack.js';

const posts: { path?: string; body: string }[] = [];
let reads = 0;
/** Receives the webhooks, and is a core whose link differs in every read. */
const server = createServer(async (request, response) => {
  if (request.method === 'POST') posts.push({ path: request.url, body: await text(request) });
  if (request.method === 'GET') reads += 1;
  response.end(JSON.stringify({ ready: false, groups: {}, link: `https://jobs.example/${reads}` }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${(server.address() as any).port}`;
const downAt = `127.0.0.1:${await reservePort()}`;

const env = Object.fromEntries(
  ['DESK', 'PORTAL', 'HOOK'].map((name) => [name, randomBytes(24).toString('base64url').replace(/[-_]/g, 'a')]),
);
const stack = await createStack({
  env,
  config: {
    speed: 600,
    pollInterval: '1m',
    tokens: [
      { name: 'desk', tenant: '*', role: 'support', tokenEnv: 'DESK' },
      { name: 'portal', tenant: 'acme', role: 'operator', tokenEnv: 'PORTAL' },
    ].map((token) => ({ ...token, requestsPerMinute: 10_000 })),
    cores: {
      sandbox: { type: 'sandbox' },
      restless: { type: 'http', url, timeouts: { provision: { slowing: '30d' } } },
      down: {
        type: 'http',
        url: `http://${downAt}`,
        timeouts: { provision: { slowing: '1m', pending: '1m', error: '1m' } },
      },
      tool: { type: 'command', start: ['sh', '-c', 'echo no quota; exit 1'], observe: ['echo', 'null'] },
    },
    webhooks: [
      { url: `${url}/all`, secretEnv: 'HOOK' },
      { url: `${url}/acme`, secretEnv: 'HOOK', tenant: 'acme' },
    ],
  },
});
afterAll(() => stack.close().finally(() => server.close().closeAllConnections()));
await stack.start();

const bearing = (secret: string) => new Api(stack.http.url, { authorization: `Bearer ${secret}` });
const [staff, tenant] = [bearing(env.DESK).forTenant('acme'), bearing(env.PORTAL)];
const create = async (name: string, fields: object) => accepted(await tenant.create({ name, workers: 3, ...fields }));
const logsPath = ({ id }) => `/v1/operations/${id}/logs`;

function posted(path: string, { id }, cause: string) {
  return eventually(() => {
    const post = posts.find(
      (each) => each.path === path && each.body.includes(id) && JSON.parse(each.body).data.cause === cause,
    );
    expect(post).toBeDefined();
    return post!.body;
  });
}

test.concurrent("only staff read each attempt's log and get the link", async () => {
  const operation = await create('shop', { parameters: { sandbox: { provision: 'fail' } } });
  await staff.until(operation, 'failed');
  accepted(await staff.retry(operation));
  const { link, clusterId } = await staff.until(operation, 'succeeded');
  expect(await staff.read(`${logsPath(operation)}?attempt=1`)).toMatch(/QuotaExceeded/);
  expect(await staff.read(logsPath(operation))).toMatch(/the provision has finished\n$/);
  expectProblem(await tenant.get(logsPath(operation)), 403);

  expect(link).toMatch(RegExp(`^http://127.0.0.1:\\d+/clusters/${clusterId}$`));
  await staff.untilCluster('shop', { link, operation: null });
  const seen = [
    await tenant.cluster('shop'),
    await tenant.operation(operation),
    await posted('/all', operation, 'restarted'),
  ];
  expect(JSON.stringify(seen)).not.toContain('127.0.0.1');
});

test.concurrent("the API reads a command core's output from the state folder that it shares", async () => {
  const operation = await staff.until(await create('wiki', { core: 'tool' }), 'failed');
  expect(await staff.read(logsPath(operation))).toBe('no quota\n');
});

test.concurrent('a link that differs in every read costs no workflow task', async () => {
  const operation = await create('blog', { core: 'restless' });
  const moreReads = async () => {
    const wanted = reads + 10;
    await eventually(() => expect(reads).toBeGreaterThan(wanted));
    return (await stack.client.workflow.getHandle(operation.workflowId).describe()).historyLength;
  };
  await staff.until(operation, { link: expect.stringMatching(/^https:\/\/jobs/) });
  await posted('/acme', operation, 'submitted');
  const before = await moreReads();
  expect(await moreReads()).toBe(before);
});

test.concurrent('only staff and their webhooks see the address of a core that is down', async () => {
  const operation = await staff.until(await create('bank', { core: 'down' }), 'error');
  accepted(await staff.retry(operation));
  await staff.until(operation, { reason: { code: 'core-unreachable' } });
  const seenBy = async (api: Api, path: string) => [
    JSON.stringify(await api.operation(operation)),
    JSON.stringify(await api.cluster('bank')),
    await posted(path, operation, 'retry-refused'),
  ];
  for (const each of await seenBy(staff, '/all')) expect(each).toContain(`ECONNREFUSED ${downAt}`);
  for (const each of [
    ...(await seenBy(tenant, '/acme')),
    (await tenant.get('/v1/clusters/bank/kubeconfig')).body.detail,
  ]) {
    expect(each).toContain('ECONNREFUSED [address]');
    expect(each).not.toContain('127.0.0.1');
  }
});
