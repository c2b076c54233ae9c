// Who may do what, and for which tenant.
import { expect, test } from 'vitest';
import { tokensSchema } from '../../src/config/tokens.js';
import { Api, eventually, expectProblem } from '../support/api.js';
import { operation, serve } from '../support/api-on-mocks.js';

const CORE = { observe: async () => ({ ready: true, groups: {} }), kubeconfig: async () => 'kind: Config\n' };
const TOKENS = ['acme', '*'].flatMap((tenant) =>
  ['viewer', 'autoscaler', 'operator'].map((role) => {
    const name = `${tenant === '*' ? 'staff' : tenant}-${role}`;
    return { name, tenant, role, secret: name, requestsPerMinute: 1000 };
  }),
);

async function calling(token: string, tenant?: string, config = {}) {
  const served = await serve(CORE, { tokens: token === 'anonymous' ? [] : TOKENS, config });
  const api = new Api(served.api.url, { authorization: `Bearer ${token}` });
  return { ...served, api: tenant === undefined ? api : api.forTenant(tenant) };
}

const REQUESTS: Record<string, (api: Api) => Promise<any>[]> = {
  list: (api) => ['/v1/clusters', '/v1/counts', '/v1/operations?cluster=shop'].map(api.get),
  read: (api) => ['/v1/clusters/shop', `/v1/operations/${operation.id}`].map(api.get),
  autoscale: (api) => [api.scale('shop', { workers: 1, trigger: 'autoscale' })],
  operate: (api) => [
    ...[api.create({ name: 'shop', workers: 1 }), api.delete('shop'), api.refresh('shop')],
    ...[api.get('/v1/clusters/shop/kubeconfig'), api.retry(operation), api.cancel(operation)],
    ...[api.setGroup('shop', 'gpu', { max: 8 }), api.removeGroup('shop', 'gpu')],
    api.upgrade('shop', { version: 'v1.35.0' }),
  ],
  adopt: (api) => [api.adopt('shop', { externalId: 'c-1' }), api.forget('shop')],
};

// A cell is the tenant for which the service is called, or the status with which the request is refused.
// prettier-ignore
test.for<[string, string | undefined, ...(string | number)[]]>([
  // caller            header     list     read       autoscale  operate    adopt
  ['anonymous',        undefined, '*',     'default', 'default', 'default', 'default'],
  ['anonymous',        'other',   'other', 'other',   'other',   'other',   'other'],
  ['staff-operator',   undefined, '*',     400,       400,       400,       400],
  ['staff-operator',   'other',   'other', 'other',   'other',   'other',   'other'],
  ['staff-autoscaler', 'other',   'other', 'other',   'other',   403,       403],
  ['staff-viewer',     undefined, '*',     400,       403,       403,       403],
  ['staff-viewer',     'other',   'other', 'other',   403,       403,       403],
  ['acme-operator',    undefined, 'acme',  'acme',    'acme',    'acme',    403],
  ['acme-operator',    'acme',    'acme',  'acme',    'acme',    'acme',    403],
  ['acme-operator',    'other',   403,     403,       403,       403,       403],
  ['acme-operator',    '*',       400,     400,       400,       400,       403],
  ['acme-autoscaler',  undefined, 'acme',  'acme',    'acme',    403,       403],
  ['acme-viewer',      undefined, 'acme',  'acme',    403,       403,       403],
  ['unknown',          'acme',    401,     401,       401,       401,       401],
])('the caller %s, naming the tenant %s', async ([token, tenant, ...cells]) => {
  for (const [column, [kind, send]] of Object.entries(REQUESTS).entries()) {
    const { api, service } = await calling(token, tenant);
    const refusals = (await Promise.all(send(api))).map(({ status }) => status).filter((status) => status >= 300);
    const served = Object.values(service).flatMap(({ mock }) => mock.calls.map(([caller]) => caller.tenant));
    expect(new Set([...refusals, ...served]), kind).toEqual(new Set([cells[column]]));
  }
});

test('a refusal says what is missing', async () => {
  const [staff, acme] = [(await calling('staff-operator')).api, (await calling('acme-operator')).api];
  expectProblem(await staff.delete('shop'), 400, /^Dogwatch-Tenant: is required/);
  expectProblem(await acme.forTenant('other').get('/v1/session'), 403, /^Dogwatch-Tenant: .* acme/);
  expectProblem(await acme.forget('shop'), 403, /needs a staff token/);
  expectProblem(await acme.get('/v1/sync'), 403, /needs a staff token/);
});

test.for(['', '*', 'Acme', 'acme, other', "a' OR 'a", 'a'.repeat(64)])('the tenant %j gets 400', async (tenant) => {
  for (const token of ['anonymous', 'staff-operator']) {
    const { api, service } = await calling(token, tenant);
    expectProblem(await api.get('/v1/clusters'), 400, /^Dogwatch-Tenant: must be a DNS label/);
    expect(service.clusters).not.toHaveBeenCalled();
  }
});

test.for([
  ['anonymous', { token: null, tenant: 'default', role: 'operator', staff: true }],
  ['staff-viewer', { token: 'staff-viewer', tenant: '*', role: 'viewer', staff: true }],
  ['acme-operator', { token: 'acme-operator', tenant: 'acme', role: 'operator', staff: false }],
] as const)('the session and the deadlines need no tenant from %s', async ([token, identity]) => {
  const cores = { watched: { type: 'sandbox', readOnly: true, discover: true }, plain: { type: 'sandbox' } };
  const { api } = await calling(token, undefined, { cores });
  expect(await api.read('/v1/session')).toMatchObject({
    ...identity,
    cores: [
      { name: 'watched', readOnly: true, discover: true },
      { name: 'plain', readOnly: false, discover: false },
    ],
  });
  await api.read('/v1/deadlines');
});

test('the log shows which tenant a staff token acted for', async () => {
  const { api, log } = await calling('staff-operator', 'acme');
  await api.delete('shop');
  await eventually(() => expect(log[0]).toMatchObject({ tenant: 'acme', by: 'staff-operator', staff: true }));
});

test('the document has the header on every route that needs a token', async () => {
  const { paths } = await (await serve()).api.read('/openapi.json');
  for (const route of Object.values<any>(paths).flatMap((methods) => Object.values<any>(methods))) {
    const headers = route.parameters.filter(({ name }) => name === 'Dogwatch-Tenant');
    expect(headers, route.operationId).toHaveLength(route.security.length);
  }
});

test('only "*" makes a token staff', () => {
  const parse = (tenant) => tokensSchema.safeParse([{ name: 'a', role: 'viewer', tokenEnv: 'A', tenant }]);
  expect([parse('*').data, parse(undefined).data]).toMatchObject([[{ tenant: '*' }], [{ tenant: 'default' }]]);
  for (const tenant of ['', 'team-*', '**', null]) expect(parse(tenant).error?.message).toContain('for staff');
});
