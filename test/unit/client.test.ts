// How the client resends. test/e2e/clients.test.ts runs it on the real API.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { run } from '../../src/cli/remote/run.js';
import { Dogwatch } from '../../src/client/index.js';
import { reservePort } from '../support/ports.js';

const event = (sequence, cause) => ({ sequence, cause });
const IN_ERROR: any = { id: 'op', status: 'error', attempt: 1, revision: 4, events: [event(4, 'timer')] };
const RESTARTED = { ...IN_ERROR, status: 'provisioning', attempt: 2, revision: 6, events: [event(5, 'restarted')] };

/** Answers each request with the next reply: a status, a problem, an operation, or a dropped connection. */
async function serve(replies: (number | object | 'drop')[], options = {}) {
  const requests: any[] = [];
  const server = createServer(async (request, response) => {
    const body = (await request.toArray()).join('');
    const { 'idempotency-key': key, 'dogwatch-tenant': tenant } = request.headers;
    requests.push({ line: `${request.method} ${request.url}`, key, tenant, body });
    const reply = replies.shift();
    if (reply === 'drop') return response.destroy();
    if (reply === 204) return response.writeHead(204).end();
    if (typeof reply === 'object' && 'mayHaveApplied' in reply) {
      const headers = { 'content-type': 'application/problem+json', 'retry-after': '1' };
      return response.writeHead(503, headers).end(JSON.stringify({ status: 503, detail: 'Busy.', ...reply }));
    }
    const [status, type] = typeof reply === 'number' ? [reply, 'problem+json'] : [200, 'json'];
    response.writeHead(status, {
      'content-type': `application/${type}`,
      ...(status === 429 && { 'retry-after': '600' }),
    });
    response.end(JSON.stringify(status === 200 ? reply : { status, detail: `problem ${status}` }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as any).port}/base`;
  return { requests, url, client: new Dogwatch({ url, ...options }) };
}

test('a write is sent again with the same key after a 503 or a lost response, and the next write has a new key', async () => {
  const { client, requests } = await serve([503, 'drop', IN_ERROR, IN_ERROR]);
  await client.create({ name: 'shop', workers: 3 });
  await client.delete('shop');
  expect(requests[0]).toMatchObject({ line: 'POST /base/v1/clusters', key: expect.stringMatching(/^.{20,}$/) });
  expect(requests.slice(1, 3)).toEqual([requests[0], requests[0]]);
  expect(requests[3].key).not.toBe(requests[0].key);
});

test('a refresh is a POST, and is sent again after a 503', async () => {
  const { client, requests } = await serve([503, { name: 'shop', health: 'ok' }]);
  expect(await client.refresh('shop')).toEqual({ name: 'shop', health: 'ok' });
  expect(requests.map(({ line }) => line)).toEqual(Array(2).fill('POST /base/v1/clusters/shop/refresh'));
});

test('a refusal is not sent again, and neither is a 429 whose Retry-After is longer than `patience`', async () => {
  const { client, requests } = await serve([409, 429]);
  await expect(client.scale('shop', { workers: 1 })).rejects.toMatchObject({ status: 409, message: 'problem 409' });
  await expect(client.cluster('shop')).rejects.toMatchObject({ status: 429, retryAfter: 600_000 });
  expect(requests).toHaveLength(2);
});

test('a 429 is sent again when `patience` is long enough, unless the signal aborts', async () => {
  const controller = new AbortController();
  const { client } = await serve([429], { patience: 700_000, onResend: () => controller.abort() });
  await expect(client.cluster('shop', { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
});

test('a retry whose response was lost names its attempt, and succeeds although its resend gets 409', async () => {
  const { client, requests } = await serve([IN_ERROR, 'drop', 409, RESTARTED]);
  expect(await client.retryAndWait(IN_ERROR)).toEqual({ outcome: 'restarted', operation: RESTARTED });
  expect(requests.map(({ body }) => body)).toEqual(['', '{"attempt":1}', '{"attempt":1}', '']);
});

test('an earlier refusal is not mistaken for the outcome of this retry', async () => {
  const refused = { ...IN_ERROR, revision: 6, events: [event(5, 'retry-refused')] };
  const resynced = { ...refused, status: 'succeeded', revision: 8, events: [...refused.events, event(6, 'resynced')] };
  const { client } = await serve([refused, { ...refused, revision: 7, retrying: true }, resynced]);
  expect((await client.retryAndWait(IN_ERROR)).outcome).toBe('resynced');
});

test('a wait does not end on a stale error, which may hide a pending retry', async () => {
  const { client } = await serve([RESTARTED, { ...RESTARTED, status: 'succeeded', revision: 7 }]);
  expect((await client.wait({ ...IN_ERROR, stale: true })).status).toBe('succeeded');
});

test('a wait continues through an outage, and polls from its last revision', async () => {
  const { client, requests } = await serve([503, RESTARTED, { ...IN_ERROR, revision: 9 }], { patience: 0 });
  const onOutage = vi.fn();
  expect(await client.wait(RESTARTED, { onOutage })).toMatchObject({ status: 'error', revision: 9 });
  expect(onOutage).toHaveBeenCalledOnce();
  expect(requests.map(({ line }) => line.split('?')[1])).toEqual([25, 0, 25].map((wait) => `after=6&wait=${wait}`));
});

test('a wait for a stop reads the canceled operation until it is no longer stopping, through an outage', async () => {
  const stopping = { ...IN_ERROR, status: 'canceled', stopping: true };
  const { client, requests } = await serve([503, stopping, { ...stopping, stopping: false }], { patience: 0 });
  expect(await client.waitUntilStopped(stopping)).toMatchObject({ stopping: false });
  expect(requests.map(({ line }) => line)).toEqual(Array(3).fill('GET /base/v1/operations/op'));
});

test('a name stays one path segment, and a malformed token is not quoted', async () => {
  const { client, requests } = await serve([404]);
  for (const name of ['a/b?c', '..', '']) await expect(client.delete(name)).rejects.toMatchObject({ status: 404 });
  expect(requests.map(({ line }) => line)).toEqual(['DELETE /base/v1/clusters/a%2Fb%3Fc']);
  expect(() => new Dogwatch({ url: 'http://127.0.0.1', token: 'se\ncret' })).toThrow(
    /^A token must be visible ASCII, with no spaces.$/,
  );
  expect(() => new Dogwatch({ url: 'localhost:8080' })).toThrow(/must begin with http/);
});

test('group orders and upgrades are sent again with the same key', async () => {
  const { client, requests } = await serve(['drop', {}, 503, {}, 'drop', {}]);
  await client.setGroup('shop', 'gpu', { max: 8 });
  await client.removeGroup('shop', 'gpu', { supersede: true, idempotencyKey: 'mine' });
  await client.upgrade('shop', { version: 'v1.35.0' });
  const sent = [
    { line: 'PUT /base/v1/clusters/shop/groups/gpu', key: expect.any(String), body: '{"max":8}' },
    { line: 'DELETE /base/v1/clusters/shop/groups/gpu?supersede=true', key: 'mine', body: '' },
    { line: 'POST /base/v1/clusters/shop/upgrade', key: expect.any(String), body: '{"version":"v1.35.0"}' },
  ];
  expect(requests).toEqual(sent.flatMap((request) => [request, request]));
  expect(new Set(requests.map(({ key }) => key)).size).toBe(3);
});

test("a group's name stays one path segment, so its removal cannot delete the cluster", async () => {
  const { client, requests } = await serve([404, 404]);
  for (const group of ['..', '.', '', '../', '%2e%2e']) {
    await expect(client.removeGroup('shop', group)).rejects.toMatchObject({ status: 404 });
  }
  expect(requests.map(({ line }) => line.split('/shop/')[1])).toEqual(['groups/..%2F', 'groups/%252e%252e']);
});

test('a client names its tenant in every request, and `forTenant` leaves the first client as it was', async () => {
  const { client, requests } = await serve([{}, {}, {}, {}], { tenant: 'acme' });
  for (const each of [client, client.forTenant('zenith'), client.forTenant(undefined), client]) await each.counts();
  expect(requests.map(({ tenant }) => tenant)).toEqual(['acme', 'zenith', undefined, 'acme']);
  for (const tenant of ['', '*', 'a\nb']) expect(() => client.forTenant(tenant)).toThrow(/must be a DNS label/);
});

test('an adoption whose response was lost succeeds only if the name now has that very cluster', async () => {
  const request = { externalId: 'c-1', core: 'main' };
  const adopting = async (...replies) => (await serve(replies)).client.adopt('shop', request);
  expect(await adopting('drop', 409, request)).toEqual(request);
  for (const now of [{ ...request, externalId: 'c-2' }, { ...request, core: 'spare' }, 404]) {
    await expect(adopting('drop', 409, now)).rejects.toMatchObject({ status: 409 });
  }
  await expect(adopting(409, request)).rejects.toMatchObject({ status: 409 });
});

test('a forget succeeds on a 204, and on a 404 only if its first response was lost', async () => {
  const { client, requests } = await serve([204, 'drop', 404, 404]);
  await client.forget('shop');
  await client.forget('shop');
  await expect(client.forget('shop')).rejects.toMatchObject({ status: 404 });
  expect(requests.map(({ line }) => line)).toEqual(Array(4).fill('POST /base/v1/clusters/shop/forget'));
});

const [NOT_APPLIED, IN_DOUBT] = [{ mayHaveApplied: false }, { mayHaveApplied: true }];

test('the error of a write says whether any of its tries may have been applied', async () => {
  const errorAfter = async (...replies) =>
    (await serve(replies, { patience: replies.length > 1 ? 60_000 : 0 })).client.delete('shop').catch((error) => error);
  const cases = [
    [[NOT_APPLIED], false],
    [[IN_DOUBT], true],
    [[409], false],
    [[502], true],
    [['drop'], true],
    [[NOT_APPLIED, 409], false],
    [[IN_DOUBT, NOT_APPLIED, 409], true],
  ] as const;
  const errors = await Promise.all(cases.map(([replies]) => errorAfter(...replies)));
  expect(errors.map(({ mayHaveApplied }) => mayHaveApplied)).toEqual(cases.map(([, expected]) => expected));

  const down = new Dogwatch({ url: `http://127.0.0.1:${await reservePort()}`, patience: 0 });
  await expect(down.delete('shop')).rejects.toMatchObject(NOT_APPLIED);
  await expect(down.cluster('shop')).rejects.toMatchObject({ mayHaveApplied: undefined });
});

test('a resend waits for Retry-After, and a 404 after a forget that was not applied is an error', async () => {
  const { client } = await serve([NOT_APPLIED, 404]);
  const began = performance.now();
  await expect(client.forget('shop')).rejects.toMatchObject({ status: 404 });
  expect(performance.now() - began).toBeGreaterThan(990);
});

test.for([
  [NOT_APPLIED, 'Busy. The request was not applied.'],
  [IN_DOUBT, 'Busy. The request may have been applied, so check with "dogwatch status" before you repeat it.'],
] as const)('a command that gives up on %j says so', async ([problem, words]) => {
  const { url } = await serve([problem]);
  // The command's patience has run out by the time that the answer comes.
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: false });
  onTestFinished(() => void vi.useRealTimers());
  const ended = run('scale', { opts: () => ({ url, workers: 2 }), args: ['shop'] } as any);
  vi.setSystemTime(Date.now() + 60_000);
  await expect(ended).rejects.toThrow(words);
});
