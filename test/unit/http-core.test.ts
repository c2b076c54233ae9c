import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { CoreBusy, StartRefused, UnprovenAbsence } from '../../src/cores/core.js';
import { httpSchema } from '../../src/cores/http/config.js';
import { httpCore, openHttpCore } from '../../src/cores/http/core.js';
import { readAllPages } from '../../src/cores/listing.js';

const cluster = { id: 'c1', tenant: 'acme', name: 'shop' };
const job = {
  cluster,
  token: 'op-2',
  attempt: 2,
  kind: 'scale',
  version: null,
  parameters: {},
  groups: { a: 3 },
  spec: { groups: { a: { workers: 3, min: 1, max: 5, parameters: {} } } },
} as const;
const call = { signal: new AbortController().signal };
const observeCall = { ...call, resync: false };
const facts = { ready: true, groups: { a: { ready: 1, total: 3 } } };
const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

async function serve(answer, timeout = 5000, features = []) {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ line: `${request.method} ${request.url}`, headers: request.headers, body: await text(request) });
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://user:s3cret@127.0.0.1:${(server.address() as any).port}/base/`;
  return { core: httpCore({ url, token: 's3cret', timeout }, features), seen };
}

const answering = (status, body: unknown = '', headers = {}) =>
  serve((response) => response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body)));

describe('the HTTP core', () => {
  it('sends the calls of the protocol below its URL, with its token', async () => {
    const { core, seen } = await answering(200, { ...facts, more: 1 });
    await core.start(job, call);
    expect(await core.observe(cluster, observeCall)).toEqual(facts);
    await core.observe(cluster, { ...call, resync: true });
    await core.stop(cluster, 'op-2', call);
    await core.kubeconfig(cluster, call);
    expect(seen.map(({ line, headers }) => [line, headers['dogwatch-read']])).toEqual([
      ['PUT /base/clusters/c1/attempts/op-2', undefined],
      ['GET /base/clusters/c1', undefined],
      ['GET /base/clusters/c1', 'resync'],
      ['DELETE /base/clusters/c1/attempts/op-2', undefined],
      ['GET /base/clusters/c1/kubeconfig', undefined],
    ]);
    expect(seen.every(({ headers }) => headers.authorization === 'Bearer s3cret')).toBe(true);
    const body = {
      kind: 'scale',
      attempt: 2,
      tenant: 'acme',
      name: 'shop',
      version: null,
      parameters: {},
      groups: { a: 3 },
      spec: job.spec,
    };
    expect(JSON.parse(seen[0].body)).toEqual(body);
  });

  it('sends `autoscaled`, `adopted`, `change` and `remove` in a job that has them', async () => {
    const { core, seen } = await answering(202);
    const change = { a: { min: 1, max: 5, autoscaled: true, parameters: { machine: 'large' } } };
    const added = { autoscaled: { a: { min: 1, max: 5 } }, adopted: true as const, change, remove: ['b'] };
    await core.start({ ...job, ...added }, call);
    expect(JSON.parse(seen[0].body)).toMatchObject(added);
  });

  it.each([
    ['team a/../shop?x#y', 'team%20a%2F..%2Fshop%3Fx%23y'],
    ['100% größe😀', '100%25%20gr%C3%B6%C3%9Fe%F0%9F%98%80'],
    ['...', '...'],
  ])('keeps the id %j as one segment of the path', async (id, segment) => {
    const { core, seen } = await answering(200, facts);
    await core.observe({ ...cluster, id: await core.identify(id, call) }, observeCall);
    expect(seen[0].line).toBe(`GET /base/clusters/${segment}`);
  });

  it.each(['', '.', '..', 'half \ud83d'])('has no cluster with the id %j, and sends nothing for it', async (id) => {
    const { core, seen } = await answering(200, facts);
    expect(await core.identify(id, call)).toBeNull();
    await expect(core.observe({ ...cluster, id }, observeCall)).rejects.toThrow('cannot be a segment');
    expect(seen).toEqual([]);
  });

  it('treats 404 as an absent cluster, a stopped attempt and no kubeconfig', async () => {
    const { core } = await answering(404);
    expect(await core.observe(cluster, observeCall)).toBeNull();
    expect(await core.stop(cluster, 'op-2', call)).toBeUndefined();
    expect(await core.kubeconfig(cluster, call)).toBeNull();
  });

  it.each([
    [422, { code: 'quota', message: 'No vCPUs left' }, 'quota', 'No vCPUs left'],
    [400, '<h1>Bad\nrequest</h1>', 'http-400', 'HTTP 400: <h1>Bad request</h1>'],
    [409, { code: 7, message: 'Taken by s3cret' }, 'http-409', 'Taken by [token]'],
    [404, '', 'http-404', 'HTTP 404.'],
    [413, 'x'.repeat(2 ** 21), 'http-413', 'HTTP 413'],
  ])('treats %i on start as a refusal, whatever the body', async (status, body, code, message) => {
    const { core } = await answering(status, body);
    const error = await failureOf(core.start(job, call));
    expect(error).toBeInstanceOf(StartRefused);
    expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
  });

  it.each([307, 401, 403, 408, 429, 500, 502])('throws a retryable error for %i', async (status) => {
    const { core, seen } = await answering(status, { message: 'Not s3cret' }, { location: '/elsewhere' });
    for (const make of [
      () => core.start(job, call),
      () => core.observe(cluster, observeCall),
      () => core.stop(cluster, 't', call),
    ]) {
      const error = await failureOf(make());
      expect(error.constructor).toBe(Error);
      expect(error.message).toMatch(new RegExp(`HTTP ${status}.*Not \\[token\\]`));
    }
    expect(seen).toHaveLength(3);
  });

  it('honours Retry-After in seconds or as a date, and ignores any other value', async () => {
    const after = async (value) =>
      failureOf((await answering(429, '', { 'retry-after': value })).core.start(job, call));
    expect(await after('120')).toMatchObject({ retryAfter: 120_000 });
    expect((await after(new Date(Date.now() + 3_600_000).toUTCString())).retryAfter / 3_600_000).toBeCloseTo(1, 1);
    expect(await after('9'.repeat(30))).toMatchObject({ retryAfter: 24 * 3_600_000 });
    for (const value of ['soon', '-5', '0']) expect(await after(value)).not.toBeInstanceOf(CoreBusy);
  });

  it.each([409, 423, 425])('treats %i with Retry-After as a wait, on every call', async (status) => {
    const { core } = await answering(status, { code: 'locked', message: 'An upgrade runs' }, { 'retry-after': '1' });
    const calls = [core.start(job, call), core.observe(cluster, observeCall), core.stop(cluster, 't', call)];
    for (const error of await Promise.all(calls.map(failureOf))) {
      expect(error).toBeInstanceOf(CoreBusy);
      expect(error).toMatchObject({ retryAfter: 1000, message: expect.stringMatching(/to wait: An upgrade runs$/) });
    }
  });

  it.each(['0', new Date(0).toUTCString()])('does not take a 409 with Retry-After: %s for a refusal', async (value) => {
    const { core } = await answering(409, '', { 'retry-after': value });
    expect(await failureOf(core.start(job, call))).toMatchObject({ retryAfter: 0 });
  });

  it('reads a 404 with a failure as a rollback, and a 404 with any other body as absence', async () => {
    const observe = async (body) => (await answering(404, body)).core.observe(cluster, observeCall);
    const failure = { token: 'op-1', code: 'quota', message: 'None for s3cret' };
    expect(await observe({ failure })).toEqual({ absent: true, failure: { ...failure, message: 'None for [token]' } });
    for (const body of [{ failure: true }, { message: 'Unknown' }, 'Not Found']) expect(await observe(body)).toBeNull();
  });

  it('redacts a credential that the truncation of a refusal would cut in half', async () => {
    const { core } = await answering(400, `${'x'.repeat(280)} abcdef.0123456789abcdef`);
    expect((await failureOf(core.start(job, call))).message).toMatch(/x \[redacted]$/);
  });

  it('has the same place for every spelling of one URL', () => {
    const place = (url) => openHttpCore(httpSchema.parse({ type: 'http', url }), { name: 'main' } as any).place!();
    expect(place('HTTPS://Core.Example:443/api//')).toBe('https://core.example/api');
    expect(place('https://core.example/api')).toBe('https://core.example/api');
    expect(place('https://core.example:8443/API')).toBe('https://core.example:8443/API');
  });

  it.each([
    ['text', 'OK', 'not JSON'],
    ['null', 'null', 'malformed: body'],
    ['a count as text', { ready: true, groups: { a: { ready: '1', total: 1 } } }, 'groups.a.ready'],
    ['over 1 MiB', { ...facts, message: 'x'.repeat(2 ** 20) }, 'more than 1 MiB'],
  ])('fails an observation whose reply is %s', async (_what, body, cause) => {
    const { core } = await answering(200, body);
    await expect(core.observe(cluster, observeCall)).rejects.toThrow(cause);
  });

  it.each([
    ['never begins', () => {}],
    ['never ends', (response) => response.write('{')],
  ])('gives up on a reply that %s', async (_what, answer) => {
    const { core } = await serve(answer, 200);
    await expect(core.observe(cluster, observeCall)).rejects.toThrow('did not answer within 0.2 s');
  });

  it('lets its caller give up, even in the middle of connecting', async () => {
    const caller = new AbortController();
    const server = createTcpServer((socket) => {
      onTestFinished(() => void socket.destroy());
      caller.abort(new Error('gave up'));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const core = httpCore({ url: `https://127.0.0.1:${(server.address() as any).port}`, timeout: 3_600_000 });
    await expect(core.observe(cluster, { signal: caller.signal, resync: false })).rejects.toThrow('gave up');
  });

  it("names a broken connection without the URL's credentials", async () => {
    const { core } = await serve((response) => response.destroy());
    const { message } = await failureOf(core.observe(cluster, observeCall));
    expect(message).toMatch(/^The core at http:\/\/127\.0\.0\.1:\d+ gave no usable answer: other side closed/);
  });
});

describe("a page, which may be a gateway's", () => {
  const PAGE = '<!doctype html>\n<title>Not Found</title>';
  const page = (status) => [status, PAGE];

  /** Gives these replies in order. */
  const replying = (...replies) =>
    serve((response) => {
      const [status, body = ''] = replies.shift();
      response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
    });

  it.each([
    [200, '\uFEFF\n<!DOCTYPE html><title>Sign in</title>'],
    [202, '<HTML lang="en">Sign in</HTML>'],
    [400, '<?xml version="1.0"?>\n<html></html>'],
    [409, PAGE],
    [502, JSON.stringify(PAGE)],
  ])('with status %i decides no call, whatever its content type', async (status, body) => {
    const { core } = await answering(status, body, { 'content-type': 'application/json' });
    const calls = [
      core.start(job, call),
      core.observe(cluster, observeCall),
      core.stop(cluster, 't', call),
      core.kubeconfig(cluster, call),
      core.check(call),
    ];
    for (const error of await Promise.all(calls.map(failureOf))) {
      expect(error.constructor).toBe(Error);
      expect(error.message).toContain(`HTTP ${status} with an HTML page`);
    }
  });

  it.each([
    ['a page', (response) => response.writeHead(404).end(PAGE)],
    ['too large to read', (response) => response.writeHead(404).end(PAGE + ' '.repeat(2 ** 21))],
    ['cut off', (response) => response.writeHead(404).write('<!do', () => response.destroy())],
  ])('proves nothing when every route answers a 404 that is %s', async (_what, answer) => {
    const { core } = await serve(answer);
    expect((await failureOf(core.start(job, call))).constructor).toBe(Error);
    await expect(core.observe(cluster, observeCall)).rejects.toThrow(UnprovenAbsence);
    await expect(core.stop(cluster, 't', call)).rejects.toThrow(UnprovenAbsence);
    await expect(core.kubeconfig(cluster, call)).rejects.toThrow(UnprovenAbsence);
    await expect(core.check(call)).rejects.toThrow(UnprovenAbsence);
  });

  it("is not seen in the core's own JSON, whose message may quote HTML", async () => {
    const message = 'The cloud answered <html>Bad Gateway</html>';
    const failure = { token: 'op-2', code: 'cloud', message };
    const { core } = await replying(
      [202, { message }],
      [200, { ...facts, message }],
      [404, { failure }],
      [422, failure],
    );
    await core.start(job, call);
    expect(await core.observe(cluster, observeCall)).toEqual({ ...facts, message });
    expect(await core.observe(cluster, observeCall)).toEqual({ absent: true, failure });
    await expect(core.start(job, call)).rejects.toThrow(new StartRefused('cloud', message));
  });

  it.each([
    ['facts', [200, facts]],
    ["the core's own 404", [404]],
  ])("counts as a stop's 404 if the next read gives %s", async (_what, read) => {
    const { core, seen } = await replying(page(404), read, page(404));
    await core.stop(cluster, 't', call);
    expect(seen.map(({ line }) => line.split(' ')[0])).toEqual(['DELETE', 'GET', 'DELETE']);
  });

  it.each([
    ['the read fails', [[500]], 'HTTP 500'],
    ['the read gives a sign-in page', [page(200)], 'HTTP 200 with an HTML page'],
    ['the core is back, and cannot stop yet', [[200, facts], [503]], 'HTTP 503'],
    ['the attempt still runs', [[200, { ...facts, running: ['t'] }], page(404)], 'still runs'],
  ])("does not count as a stop's 404 if %s", async (_what, replies, message) => {
    const { core } = await replying(page(404), ...replies);
    await expect(core.stop(cluster, 't', call)).rejects.toThrow(message);
  });

  it.each([404, 405, 501])('with status %i means no kubeconfig if the next read gives facts', async (status) => {
    const { core } = await replying(page(status), [200, facts]);
    expect(await core.kubeconfig(cluster, call)).toBeNull();
  });

  it('still delays the next call by its Retry-After', async () => {
    const { core } = await answering(503, PAGE, { 'retry-after': '7' });
    expect(await failureOf(core.start(job, call))).toMatchObject({ retryAfter: 7000 });
  });
});

describe("an HTTP core's list", () => {
  const item = (id, fields = {}) => ({ id, name: `name-${id}`, ...facts, ...fields });
  const first = [200, { items: [item('a')], nextCursor: 'next' }];

  /** Gives these replies in order. A function writes its own. */
  const listing = (...replies) =>
    serve(
      (response) => {
        const reply = replies.shift();
        if (typeof reply === 'function') return reply(response);
        const [status, body = '', headers] = reply;
        response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
      },
      30_000,
      ['list'],
    );

  it('is neither offered nor checked unless it is declared', async () => {
    const { core, seen } = await answering(404);
    await core.check(call);
    expect([core.list, seen.length]).toEqual([undefined, 1]);
    const declared = httpSchema.parse({ type: 'http', url: 'https://core.example', features: ['list'] });
    expect(openHttpCore(declared, { name: 'main' } as any).list).toBeInstanceOf(Function);
  });

  it('follows each cursor, also past an empty page, and redacts the token', async () => {
    const { core, seen } = await listing(
      [200, { items: [item('a', { tenant: 'acme', message: 'Not s3cret' })], nextCursor: 'a+b/c=&d e' }],
      [200, { items: null, nextCursor: 0 }],
      [200, { items: [item(7, { tenant: null })], nextCursor: '' }],
    );
    expect(await core.list(call)).toEqual({
      items: [
        { id: 'a', name: 'name-a', tenant: 'acme', facts: { ...facts, message: 'Not [token]' } },
        { id: '7', name: 'name-7', facts },
      ],
      problems: [],
    });
    expect(seen.map(({ line }) => line)).toEqual([
      'GET /base/clusters',
      'GET /base/clusters?cursor=a%2Bb%2Fc%3D%26d%20e',
      'GET /base/clusters?cursor=0',
    ]);
  });

  it('takes thousands of clusters in one page', async () => {
    const items = Array.from({ length: 5000 }, (_, n) => item(n, { message: 'x'.repeat(300) }));
    const { core } = await listing([200, { items }]);
    expect((await core.list(call)).items).toHaveLength(5000);
  });

  it('reports each malformed or repeated item, and keeps the others', async () => {
    const flawed = [null, item('..'), item('x'.repeat(401), { name: 'long' }), item('b', { name: null })];
    const items = [item('a'), ...flawed, item('s3cret', { ready: 'yes' }), item('a', { ready: false }), item('c')];
    const listed = await (await listing([200, { items }])).core.list(call);
    expect(listed.items.map(({ id, facts }) => [id, facts.ready])).toEqual([
      ['a', true],
      ['c', true],
    ]);
    expect(listed.problems).toEqual(
      [
        /^An item is left out/,
        /the id "\.\." is left out: id: cannot be/,
        /the name "long" is left out: id: .*400/,
        /the id "b" is left out: name: must be text/,
        /"\[token]" is left out.*malformed: ready/,
        /"a" is listed again/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  it('counts the problems past the first 100', async () => {
    const { problems } = await (await listing([200, { items: Array(130).fill(7) }])).core.list(call);
    expect(problems.slice(100)).toEqual(['30 more items are left out.']);
  });

  it.each<[string, unknown, string]>([
    ['an error', [500, { message: 'Not s3cret' }], 'HTTP 500: Not [token]'],
    ['a 404', [404], 'must serve GET /clusters'],
    ['a sign-in page', [200, '<html>Sign in</html>'], 'an HTML page'],
    ['truncated JSON', [200, '{"items": [{"id": "b"'], 'not JSON'],
    ['cut off', (response) => response.write('{"items": []}', () => response.destroy()), 'no usable answer'],
    ['a bare list', [200, []], 'not of the form {items, nextCursor}'],
    ['without items', [200, { clusters: [] }], 'items: must be a list'],
    ['a cursor of another shape', [200, { items: [], nextCursor: { page: 3 } }], 'nextCursor: must be text'],
    ['the same cursor again', first, 'the same nextCursor twice'],
    ['too large', (response) => response.end(Buffer.alloc(65 * 2 ** 20, ' ')), 'more than 64 MiB'],
    ['too many items', [200, { items: Array(100_001).fill(0) }], 'more than 100000 clusters'],
  ])('fails as a whole if its second page is %s', async (_what, reply, message) => {
    await expect((await listing(first, reply)).core.list(call)).rejects.toThrow(message);
  });

  it.each([
    [0, 'more than 10000 pages'],
    [1000, 'more than 100000 clusters'],
  ])('ends when every page has %i items and a new cursor', async (count, message) => {
    const readPage = async (cursor = '') => ({ items: Array(count).fill('malformed'), nextCursor: `${+cursor + 1}` });
    await expect(readAllPages(readPage)).rejects.toThrow(message);
  });

  it('passes on a Retry-After', async () => {
    const { core } = await listing([429, '', { 'retry-after': '7' }]);
    expect(await failureOf(core.list(call))).toMatchObject({ retryAfter: 7000 });
  });

  it('is tried by check', async () => {
    const check = async (reply) => (await listing([404], reply)).core.check(call);
    expect(await check(first)).toMatch(/lists 1 cluster on its first page$/);
    expect(await check([200, { items: [{ id: 'a', name: 'a' }] }])).toMatch(
      /lists 0 clusters\. The cluster "a" is left/,
    );
    await expect(check([404])).rejects.toThrow('must serve GET /clusters');
  });
});
