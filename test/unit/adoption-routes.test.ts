// What the routes for adopted clusters ask of the core and of the service.
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../src/rule/limits.js';
import { Refused } from '../../src/rule/refusal.js';
import { accepted, expectProblem } from '../support/api.js';
import { cluster, serve } from '../support/api-on-mocks.js';

const facts = { ready: true, groups: { pool: { ready: 2, total: 2 } } };
const observing = () => vi.fn<(...args: any[]) => Promise<any>>(async () => facts);

test('an adoption reads the core directly, and answers 201 with the cluster and its location', async () => {
  const observe = observing();
  const { api, service } = await serve({ observe });
  const externalId = 'team a/Shop_1?x=<é>';
  const reply = await api.forTenant('acme').adopt('shop', { externalId });
  expect([reply.status, reply.headers.get('location'), reply.body]).toEqual([201, '/v1/clusters/shop', cluster]);
  expect(observe.mock.calls).toMatchObject([[{ id: externalId, tenant: 'acme', name: 'shop' }, { direct: true }]]);
  expect(service.adopt.mock.calls).toMatchObject([[{ tenant: 'acme' }, 'shop', { core: 'main', externalId, facts }]]);
  expect((await api.adopt('shop', { externalId: 'x'.repeat(LIMITS.externalId) })).status).toBe(201);
});

test('an adoption gets 404 if the core has no such cluster, 503 if it cannot be read, and 409 if it is taken', async () => {
  const observe = observing().mockResolvedValueOnce(null).mockRejectedValueOnce(new Error('HTTP 502'));
  const { api, service } = await serve({ observe });
  const adopt = () => api.adopt('shop', { externalId: 'c-1' });
  expectProblem(await adopt(), 404, 'The core "main" has no cluster with the id "c-1".');
  expectProblem(await adopt(), 503, 'The core "main" could not be read: HTTP 502');
  expect(service.adopt).not.toHaveBeenCalled();
  service.adopt.mockRejectedValue(new Refused({ code: 'conflict', message: 'Taken.' }));
  expectProblem(await adopt(), 409, 'Taken.');
});

test.for<[string, object, RegExp]>([
  ['no id', {}, /^externalId: is required/],
  ['an empty id', { externalId: '' }, /^externalId: must have a length of at least 1/],
  ['a long id', { externalId: 'x'.repeat(LIMITS.externalId + 1) }, /^externalId: must have a length of at most/],
  ['a line break', { externalId: 'a\n' }, /^externalId: must have no control characters/],
  ['an escape code', { externalId: '\x9b2J' }, /^externalId: must have no control characters/],
  ['half a character', { externalId: '\ud83d' }, /^externalId: must be valid Unicode/],
  ['the id "."', { externalId: '.' }, /^externalId: must not be/],
  ['the id ".."', { externalId: '..' }, /^externalId: must not be/],
  ['an unknown core', { externalId: 'c-1', core: 'other' }, /^core: must be one of main, spare/],
])('an adoption with %s gets 400, and the core is not called', async ([, json, detail]) => {
  const observe = observing();
  const { api } = await serve({ observe });
  expectProblem(await api.adopt('shop', json), 400, detail);
  expect(observe).not.toHaveBeenCalled();
});

test('forget answers 204 with no body', async () => {
  const { api, service } = await serve();
  expect(await api.forget('shop')).toMatchObject({ status: 204, body: '' });
  expect(service.forget.mock.calls).toMatchObject([[{ tenant: 'default' }, 'shop']]);
});

test("the core is asked for an adopted cluster's kubeconfig by its own id", async () => {
  const kubeconfig = vi.fn(async ({ id }) => `name: ${id}\n`);
  const { api, service } = await serve({ kubeconfig });
  service.cluster.mockResolvedValueOnce({ ...cluster, externalId: 'theirs' });
  expect(await api.read('/v1/clusters/shop/kubeconfig')).toBe('name: theirs\n');
  expect(await api.read('/v1/clusters/shop/kubeconfig')).toBe('name: c1\n');
});

test('a scale may name a group that is no DNS label', async () => {
  const { api, service } = await serve();
  accepted(await api.scale('shop', { group: 'GPU pool_1.a', workers: 1 }));
  expect(service.submit.mock.calls[0][2].group).toBe('GPU pool_1.a');
  for (const group of ['', 'a\nb']) expectProblem(await api.scale('shop', { group, workers: 1 }), 400, /^group:/);
});
