// The headers that name a tenant and an end user, and what a caller is told about itself.
import { expect, test } from 'vitest';
import { Dogwatch } from '../../src/client/index.js';
import { tokensSchema } from '../../src/config/tokens.js';
import { Api, eventually, expectProblem } from '../support/api.js';
import { operation, serve } from '../support/api-on-mocks.js';

const TOKENS = ['acme', '*'].flatMap((tenant) =>
  ['viewer', 'autoscaler', 'operator'].map((role) => {
    const name = `${tenant === '*' ? 'staff' : tenant}-${role}`;
    return { name, tenant, role, secret: name, requestsPerMinute: 1000 };
  }),
);

async function calling(token: string, tenant?: string, config = {}) {
  const served = await serve({}, { tokens: token === 'anonymous' ? [] : TOKENS, config });
  const api = new Api(served.api.url, { authorization: `Bearer ${token}` });
  return { ...served, api: tenant === undefined ? api : api.forTenant(tenant) };
}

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

test.for([
  ['anonymous', 'https://temporal.example'],
  ['staff-viewer', 'https://temporal.example'],
  ['acme-operator', null],
])('the link to Temporal, which shows every tenant, is for %s %s', async ([token, link]) => {
  const { api } = await calling(token!);
  expect((await api.read('/v1/session')).workflowsUrl).toBe(link);
});

test('the actor reaches the service and the log as text, in UTF-8 or in Latin-1', async () => {
  const { api, service, log } = await calling('acme-operator');
  const cancel = (actor: string) =>
    api.send('POST', `/v1/operations/${operation.id}/cancel`, { headers: { 'dogwatch-actor': actor } });
  await new Dogwatch({ url: api.url, token: async () => 'acme-operator' })
    .forActor('Nguyễn <b>An</b>')
    .cancel(operation.id);
  await cancel('José');
  await cancel('');
  expect(service.cancel.mock.calls.map(([{ actor }]) => actor)).toEqual(['Nguyễn <b>An</b>', 'José', undefined]);
  await eventually(() => expect(log[0]).toMatchObject({ by: 'acme-operator', actor: 'Nguyễn <b>An</b>' }));
  expectProblem(await cancel('a'.repeat(257)), 400, /^Dogwatch-Actor: must have a length of at most 256/);
  expectProblem(await cancel('a\tb'), 400, /^Dogwatch-Actor: must have no control characters/);
});

test('only "*" makes a token staff', () => {
  const parse = (tenant) => tokensSchema.safeParse([{ name: 'a', role: 'viewer', tokenEnv: 'A', tenant }]);
  expect([parse('*').data, parse(undefined).data]).toMatchObject([[{ tenant: '*' }], [{ tenant: 'default' }]]);
  for (const tenant of ['', 'team-*', '**', null]) expect(parse(tenant).error?.message).toContain('for staff');
});
