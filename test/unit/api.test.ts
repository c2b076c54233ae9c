// How the API parses requests and formats responses. test/e2e runs the same routes on Temporal.
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Refused } from '../../src/rule/refusal.js';
import { accepted, eventually, expectProblem } from '../support/api.js';
import { JSON_TYPE, operation, serve } from '../support/api-on-mocks.js';

const CALLER = { tenant: 'default', signal: expect.any(AbortSignal) };
const SHOP = { name: 'shop', workers: 3 };

const nested = (levels: number) => `${'{"a":'.repeat(levels)}1${'}'.repeat(levels)}`;
const groups = (...list) => ({ name: 'shop', groups: list });
const manyGroups = (length) => groups(...Array.from({ length }, (_, index) => ({ name: `g${index}`, workers: 1 })));

describe('a create', () => {
  test('gets its defaults, and a cluster id that is not part of the keyed request', async () => {
    const { api, service } = await serve();
    const reply = await api.create(SHOP, 'key 1');
    expect(accepted(reply)).toEqual(operation);
    expect(reply.headers.get('location')).toBe(`/v1/operations/${operation.id}`);
    const group = { name: 'default', workers: 3, min: 0, max: 5000 };
    const request = { kind: 'provision', name: 'shop', core: 'main', version: null, parameters: {}, groups: [group] };
    const order = { ...request, clusterId: expect.any(String) };
    expect(service.submit.mock.calls).toEqual([[CALLER, 'shop', order, { key: 'key 1', request }]]);
  });

  test.for<[string, unknown, RegExp]>([
    ['no name', { workers: 1 }, /^name: is required/],
    ['a name that is not a DNS label', { ...SHOP, name: 'Shop_1' }, /^name: must be a DNS label/],
    ['a name that ends in a newline', { ...SHOP, name: 'shop\n' }, /^name:/],
    ['a name of 64 characters', { ...SHOP, name: 'a'.repeat(64) }, /^name:/],
    ['no size', { name: 'shop' }, /exactly one of "workers" and "groups"/],
    ['both workers and groups', { ...manyGroups(1), workers: 1 }, /exactly one of "workers" and "groups"/],
    ['a negative size', { ...SHOP, workers: -1 }, /^workers:/],
    ['a fractional size', { ...SHOP, workers: 1.5 }, /^workers:/],
    ['a size in quotes', { ...SHOP, workers: '3' }, /^workers:/],
    ['5,001 workers', { ...SHOP, workers: 5001 }, /^workers:.*5000/],
    ['no groups', groups(), /^groups:/],
    ['101 groups', manyGroups(101), /^groups:.*100/],
    ['a null group', groups(null), /^groups\[0\]:/],
    ['a repeated group', groups({ name: 'a', workers: 1 }, { name: 'a', workers: 2 }), /^groups\[1\]\.name: repeats/],
    ['a size under min', groups({ name: 'a', workers: 1, min: 2 }), /^groups\[0\]\.workers: 1 is outside/],
    ['a size over max', groups({ name: 'a', workers: 3, max: 2 }), /^groups\[0\]\.workers: 3 is outside/],
    ['min over max', groups({ name: 'a', workers: 3, min: 4, max: 2 }), /^groups\[0\]\.min:/],
    ['an unknown field', { ...SHOP, size: 1 }, /^size: is not a known field/],
    ['an unknown field in a group', groups({ name: 'a', workers: 1, gpu: 1 }), /^groups\[0\]\.gpu: is not/],
    [
      "a group's parameters that are text",
      groups({ name: 'a', workers: 1, parameters: 'x' }),
      /^groups\[0\]\.parameters:/,
    ],
    ['a field named __proto__', { ...SHOP, ['__proto__']: {} }, /^__proto__: is not a known field/],
    ['a core that is not configured', { ...SHOP, core: 'constructor' }, /^core: must be one of main, spare/],
    ['parameters that are a list', { ...SHOP, parameters: [] }, /^parameters: must be an object/],
    ['parameters 33 levels deep', { ...SHOP, parameters: JSON.parse(nested(33)) }, /^parameters:.*32/],
    ['a body that is null', null, /^body:/],
  ])('with %s gets 400 with the reason', async ([, json, detail]) => {
    const { api, service } = await serve();
    expectProblem(await api.create(json), 400, detail);
    expect(service.submit).not.toHaveBeenCalled();
  });

  test('is accepted at every limit', async () => {
    const { api, post } = await serve();
    accepted(await api.create({ name: 'a'.repeat(63), workers: 5000, parameters: JSON.parse(nested(32)) }));
    accepted(await api.create({ ...SHOP, workers: 0 }, 'k'.repeat(255)));
    accepted(await api.create(manyGroups(100)));
    accepted(await post(JSON.stringify(SHOP).padEnd(64 * 1024)));
  });

  test('with parameters 10,000 levels deep is refused like any other that is too deep', async () => {
    const { post } = await serve();
    expectProblem(await post(`{"name":"a","workers":1,"parameters":${nested(10_000)}}`), 400, /^parameters:/);
  });

  test('passes on parameters named __proto__ and constructor as plain data', async () => {
    const { post, service } = await serve();
    const parameters = '{"__proto__":{"polluted":1},"constructor":{"prototype":{"polluted":1}}}';
    accepted(await post(`{"name":"a","workers":1,"parameters":${parameters}}`));
    const passed = service.submit.mock.calls[0][2].parameters;
    expect(JSON.stringify(passed)).toBe(parameters);
    expect(passed.polluted).toBeUndefined();
  });

  test.for(['', 'k'.repeat(256), 'clé'])('with the bad Idempotency-Key number %# gets 400', async (key) => {
    const { api } = await serve();
    expectProblem(await api.create(SHOP, key), 400, /Idempotency-Key/);
  });
});

describe('a group order or an upgrade', () => {
  test('reaches the service with only the fields that were sent, and with the name that the core gave', async () => {
    const { api, service } = await serve();
    accepted(await api.setGroup('shop', 'eu/GPU 1', { max: 8 }));
    accepted(await api.removeGroup('shop', 'gpu', { supersede: true }));
    accepted(await api.upgrade('shop', { version: '1.35' }));
    expect(service.submit.mock.calls.map(([, , order]) => order)).toStrictEqual([
      { kind: 'set-group', group: 'eu/GPU 1', max: 8, supersede: false },
      { kind: 'remove-group', group: 'gpu', supersede: true },
      { kind: 'upgrade', version: '1.35' },
    ]);
  });

  test.for<[string, string, unknown, RegExp]>([
    ['PUT', 'groups/gpu', {}, /^workers: send it, or one of/],
    ['PUT', 'groups/gpu', { supersede: true }, /^workers: send it, or one of/],
    ['PUT', 'groups/gpu', { max: 5001 }, /^max: must be at most 5000/],
    ['PUT', 'groups/gpu', { parameters: [] }, /^parameters: must be an object/],
    ['PUT', 'groups/gpu', { workers: 1, name: 'db' }, /^name: is not a known field/],
    ['DELETE', 'groups/gpu?supersede=yes', undefined, /^supersede:/],
    ['POST', 'upgrade', {}, /^version: is required/],
    ['POST', 'upgrade', { version: 1.35 }, /^version:/],
    ['POST', 'upgrade', { version: 'v1.35.0\n' }, /^version: must be a Kubernetes version/],
  ])('as %s %s with %j gets 400 with the reason', async ([method, path, json, detail]) => {
    const { api, service } = await serve();
    expectProblem(await api.send(method, `/v1/clusters/shop/${path}`, { json }), 400, detail);
    expect(service.submit).not.toHaveBeenCalled();
  });
});

describe('a body', () => {
  test.for(['utf8', 'utf16le'] as const)(
    'in %s with a byte order mark is parsed like a body without one',
    async (encoding) => {
      const { post, service } = await serve();
      accepted(await post(Buffer.from(`\uFEFF${JSON.stringify({ ...SHOP, parameters: { city: 'Huế' } })}`, encoding)));
      expect(service.submit.mock.calls[0][2].parameters).toEqual({ city: 'Huế' });
    },
  );

  test('that is malformed JSON, UTF-8 or gzip gets 400', async () => {
    const { post } = await serve();
    expectProblem(await post('{"name":'), 400, /not valid JSON/);
    expectProblem(await post(Buffer.from(JSON.stringify({ ...SHOP, version: 'é' }), 'latin1')), 400, /utf-8/);
    expectProblem(await post('{}', { ...JSON_TYPE, 'content-encoding': 'gzip' }), 400, /^body:/);
  });

  test('over 64 KiB gets 413, also when it is compressed', async () => {
    const { post } = await serve();
    const large = JSON.stringify(SHOP).padEnd(64 * 1024 + 1);
    expectProblem(await post(large), 413, /64 KiB/);
    expectProblem(await post(gzipSync(large), { ...JSON_TYPE, 'content-encoding': 'gzip' }), 413, /64 KiB/);
  });

  test('that is not sent as JSON gets 415', async () => {
    const { post } = await serve();
    const body = Buffer.from(JSON.stringify(SHOP));
    for (const type of ['application/x-www-form-urlencoded', 'text/plain', ';;']) {
      expectProblem(await post(body, { 'content-type': type }), 415, /application\/json/);
    }
    expectProblem(await post(body, {}), 415, /application\/json/);
    expectProblem(await post(body, { ...JSON_TYPE, 'content-encoding': 'morse' }), 415, /morse/);
  });

  test.for(['retry', 'cancel'])('of a %s may be empty, with any content type', async (action) => {
    const { api } = await serve();
    const path = `/v1/operations/${operation.id}/${action}`;
    accepted(await api.send('POST', path));
    for (const type of ['application/json', 'application/x-www-form-urlencoded']) {
      accepted(await api.send('POST', path, { body: '', headers: { 'content-type': type } }));
    }
    expectProblem(await api.send('POST', path, { json: { force: true } }), 400, /^force:/);
  });

  test('of a retry may name the attempt', async () => {
    const { api, service } = await serve();
    accepted(await api.retry(operation, { attempt: 2 }));
    expectProblem(await api.retry(operation, { attempt: 0 }), 400, /^attempt:/);
    expect(service.retry.mock.calls).toEqual([[CALLER, operation.id, 2]]);
  });
});

describe('a URL', () => {
  test.for(['limit=0', 'limit=101', 'limit=0x10', 'limit=', 'limit=1&limit=2', 'status=ok', "cluster=a'b", 'page=2'])(
    'with the query %s gets 400, which names the field',
    async (query) => {
      const { api } = await serve();
      expectProblem(await api.get(`/v1/operations?${query}`), 400, new RegExp(`^${query.split('=')[0]}:`));
    },
  );

  test('of a list asks for 50 items unless it says otherwise', async () => {
    const { api, service } = await serve();
    await api.read('/v1/clusters');
    await api.read('/v1/clusters?limit=100&status=error&cursor=abc');
    const filters = service.clusters.mock.calls.map(([, filter]) => filter);
    expect(filters).toEqual([{ limit: 50 }, { limit: 100, status: ['error'], cursor: 'abc' }]);
  });

  test.for(['/v1/clusters/%zz', '/v1/clusters?cursor=%E0%A4', '/%'])(
    'with the bad escape in %s gets 400',
    async (url) => {
      const { api } = await serve();
      expectProblem(await api.get(url), 400, /percent-encoding/);
    },
  );

  test.for(['/v1', '/v2/clusters', '/v1/clusters/Shop', '/v1/operations/7'])(
    'that names nothing, %s, gets 404',
    async (url) => {
      const { api } = await serve();
      expectProblem(await api.get(url), 404);
    },
  );

  test('with the wrong method gets 405 and the allowed methods', async () => {
    const { api } = await serve();
    const reply = await api.send('PUT', '/v1/clusters/shop');
    expectProblem(reply, 405, /PUT/);
    expect(reply.headers.get('allow')).toBe('GET, HEAD, DELETE');
    expect((await api.send('HEAD', '/v1/clusters/shop')).status).toBe(200);
  });
});

describe('a response', () => {
  test.for([
    ['invalid', 400],
    ['not-found', 404],
    ['conflict', 409],
    ['key-reused', 422],
    ['unavailable', 503],
  ] as const)('to the refusal %s is %i', async ([code, status]) => {
    const { api, service } = await serve();
    service.submit.mockRejectedValue(new Refused({ code, message: 'Because.', operation: operation.id }));
    const reply = await api.scale('shop', { workers: 1 });
    expectProblem(reply, status, 'Because.');
    expect(reply.body).toMatchObject({ code, operation: operation.id });
    expect(reply.headers.has('retry-after')).toBe(status === 503);
  });

  test('to an unexpected error is 500, and only the log has its message', async () => {
    const { api, service, log } = await serve();
    service.ready.mockRejectedValue(new Error('inner detail'));
    const reply = await api.get('/readyz');
    expectProblem(reply, 500);
    expect(JSON.stringify(reply.body)).not.toContain('inner detail');
    await eventually(() => expect(log[0]).toMatchObject({ level: 50, err: { message: 'inner detail' } }));
  });

  test('is logged in one line, without headers or body', async () => {
    const { api, log } = await serve();
    await api.read('/healthz');
    await api.create({ ...SHOP, parameters: { password: 'hush' } }, 'hush');
    await eventually(() =>
      expect(log.filter(({ path }) => path !== '/openapi.json')).toMatchObject([
        { level: 20, method: 'GET', path: '/healthz', status: 200 },
        { level: 30, method: 'POST', path: '/v1/clusters', status: 202 },
      ]),
    );
    expect(JSON.stringify(log)).not.toContain('hush');
  });

  test('to a URL or a header over 16 KiB is a problem that the document lists', async () => {
    const { api } = await serve();
    const long = 'x'.repeat(17 * 1024);
    expectProblem(await api.get(`/v1/clusters?cursor=${long}`), 431, /16 KiB/);
    expectProblem(await api.send('GET', '/healthz', { headers: { cookie: long } }), 431, /16 KiB/);
  });

  test('to a request that is not HTTP is a problem document too', async () => {
    const { api } = await serve();
    const socket = connect(Number(new URL(api.url).port), '127.0.0.1');
    socket.write('GET /healthz HTTP/1.1\r\nno colon\r\n\r\n');
    const [head, body] = (await text(socket)).split('\r\n\r\n');
    expect(head).toMatch(/^HTTP\/1.1 400 .*application\/problem\+json/s);
    expect(JSON.parse(body)).toMatchObject({ code: 'invalid', detail: expect.stringContaining('not valid HTTP') });
  });

  test('to a cursor that is not URL-safe is 400, as the document says', async () => {
    const { api } = await serve();
    expectProblem(await api.get('/v1/clusters?cursor=%C3%A9'), 400, /^cursor:/);
    const { parameters } = (await api.read('/openapi.json')).paths['/v1/clusters'].get;
    expect('é').not.toMatch(new RegExp(parameters.find(({ name }) => name === 'cursor').schema.pattern));
  });

  test('with a kubeconfig fits the document when it is read as YAML', async () => {
    const { api } = await serve({ kubeconfig: async () => 'kind: Config\n' });
    const body = await api.read('/v1/clusters/shop/kubeconfig');
    const { content } = (await api.read('/openapi.json')).paths['/v1/clusters/{name}/kubeconfig'].get.responses[200];
    expect(new Ajv2020().validate(content['application/yaml'].schema, parse(body))).toBe(true);
  });

  test('has security headers', async () => {
    const { api } = await serve();
    const { headers } = await api.get('/healthz');
    expect(headers.get('x-content-type-options')).toBe('nosniff');
    expect(headers.has('x-powered-by')).toBe(false);
  });

  test('about a kubeconfig is 404 when the core offers none', async () => {
    const { api } = await serve();
    expectProblem(await api.get('/v1/clusters/shop/kubeconfig'), 404, /no kubeconfig/);
  });
});
