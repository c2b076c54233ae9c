// Every route, for every role, with each way to sign in, in the caller's own tenant and in another.
import { afterAll, expect, test } from 'vitest';
import { ROUTES } from '../../src/api/routes.js';
import { oidcSchema } from '../../src/config/oidc.js';
import { ROLES } from '../../src/config/roles.js';
import { Api } from '../support/api.js';
import { operation, serve } from '../support/api-on-mocks.js';
import { startIdentityProvider } from '../support/identity-provider.js';

type Row = [route: string, roles: string, who: 'anyone' | 'tenants' | 'staff', scope: 'one' | 'all', body?: object];

// The roles are viewer, autoscaler, support and operator. With the scope "all", staff need not name a tenant.
// prettier-ignore
const TABLE: Row[] = [
  ['GET /v1/clusters',                         'vaso', 'tenants', 'all'],
  ['GET /v1/counts',                           'vaso', 'tenants', 'all'],
  ['GET /v1/operations',                       'vaso', 'tenants', 'all'],
  ['GET /v1/deadlines',                        'vaso', 'tenants', 'all'],
  ['GET /v1/session',                          'vaso', 'tenants', 'all'],
  ['GET /v1/clusters/{name}',                  'vaso', 'tenants', 'one'],
  ['GET /v1/operations/{id}',                  'vaso', 'tenants', 'one'],
  ['POST /v1/clusters/{name}/scale',           '-a-o', 'tenants', 'one', { workers: 1, trigger: 'autoscale' }],
  ['POST /v1/clusters/{name}/refresh',         '--so', 'tenants', 'one'],
  ['POST /v1/operations/{id}/retry',           '--so', 'tenants', 'one'],
  ['POST /v1/operations/{id}/cancel',          '--so', 'tenants', 'one'],
  ['POST /v1/clusters',                        '---o', 'tenants', 'one', { name: 'shop', workers: 1 }],
  ['POST /v1/clusters/{name}/scale',           '---o', 'tenants', 'one', { workers: 1 }],
  ['PUT /v1/clusters/{name}/groups/{group}',   '---o', 'tenants', 'one', { max: 8 }],
  ['DELETE /v1/clusters/{name}/groups/{group}','---o', 'tenants', 'one'],
  ['POST /v1/clusters/{name}/upgrade',         '---o', 'tenants', 'one', { version: 'v1.35.0' }],
  ['DELETE /v1/clusters/{name}',               '---o', 'tenants', 'one'],
  ['GET /v1/clusters/{name}/kubeconfig',       '---o', 'tenants', 'one'],
  ['GET /v1/operations/{id}/logs',             'vaso', 'staff',   'one'],
  ['GET /v1/operations/{id}/run',              'vaso', 'staff',   'one'],
  ['GET /v1/report',                           'vaso', 'staff',   'all'],
  ['GET /v1/sync',                             'vaso', 'staff',   'all'],
  ['POST /v1/clusters/{name}/adopt',           '---o', 'staff',   'one', { externalId: 'c-1' }],
  ['POST /v1/clusters/{name}/forget',          '---o', 'staff',   'one'],
  ['GET /sign-in',                             'vaso', 'anyone',  'all'],
  ['GET /healthz',                             'vaso', 'anyone',  'all'],
  ['GET /readyz',                              'vaso', 'anyone',  'all'],
  ['GET /openapi.json',                        'vaso', 'anyone',  'all'],
];

const CORE = {
  observe: async () => ({ ready: true, groups: {} }),
  kubeconfig: async () => 'kind: Config\n',
  logs: async () => 'Creating machines\n',
};
const ACCOUNTS = ['acme', '*'].flatMap((tenant) => ROLES.map((role) => ({ tenant, role })));
const TOKENS = ACCOUNTS.map((account, index) => ({
  ...account,
  name: `token-${index}`,
  secret: `secret-${index}`,
  requestsPerMinute: 1000,
}));

const provider = await startIdentityProvider({});
afterAll(provider.stop);
const oidc = oidcSchema.parse(provider.config);

/** Sends every row's request. Each answer is the status that refuses it, or the tenant for which the service was called. */
async function expectAnswers({ api, service }, bearer, named, expected: (row: Row) => number | string) {
  const headers = { ...(bearer && { authorization: `Bearer ${bearer}` }), ...(named && { 'dogwatch-tenant': named }) };
  const caller = new Api(api.url, headers);
  for (const row of TABLE) {
    const [method, path] = row[0]
      .replace('{id}', operation.id)
      .replaceAll(/\{\w+\}/g, 'shop')
      .split(' ');
    const mocks = Object.values<any>(service).map((mock) => mock.mockClear());
    const { status } = await caller.send(method, path, { json: row[4] });
    const served = mocks.flatMap(({ mock }) => mock.calls.flatMap(([first]) => first?.tenant ?? []));
    const wanted = row[2] === 'anyone' ? 'no tenant' : expected(row);
    const what = `${row[0]}, naming ${named}`;
    if (typeof wanted === 'number') expect([status, served], what).toEqual([wanted, []]);
    else expect([status < 300, served.filter((tenant) => tenant !== wanted)], what).toEqual([true, []]);
  }
}

test('the table has every route', () => {
  const routes = ROUTES.map(({ method, path }) => `${method.toUpperCase()} ${path}`);
  expect(new Set(TABLE.map(([route]) => route))).toEqual(new Set(routes));
});

test.for(ACCOUNTS)('$role of $tenant, with an API token and with a JWT', async ({ tenant, role }) => {
  const served = await serve(CORE, { tokens: TOKENS, oidc });
  const staff = tenant === '*';
  const token = TOKENS.find((each) => each.tenant === tenant && each.role === role)!.secret;
  for (const bearer of [token, await provider.sign({ org: staff ? 'provider' : tenant, role })]) {
    for (const named of [undefined, 'acme', 'other']) {
      await expectAnswers(served, bearer, named, ([route, roles, who, scope]) => {
        // A scale is refused for its trigger only once the body has been read, which is after the headers.
        if (staff && !named && role === 'autoscaler' && route.endsWith('/scale')) return 400;
        if (!roles.includes(role[0]) || (!staff && (who === 'staff' || named === 'other'))) return 403;
        return named ?? (staff && scope === 'one' ? 400 : tenant);
      });
    }
  }
});

test.for([
  ['tokens', { tokens: TOKENS }],
  ['oidc', { oidc }],
  ['both', { tokens: TOKENS, oidc }],
] as const)('with %s configured, a stranger gets 401', async ([, access]) => {
  const served = await serve(CORE, access);
  for (const bearer of [undefined, 'guess']) await expectAnswers(served, bearer, 'acme', () => 401);
});

test('with no sign-in configured, everyone is a staff operator', async () => {
  const served = await serve(CORE);
  await expectAnswers(served, undefined, undefined, ([, , , scope]) => (scope === 'all' ? '*' : 'default'));
  await expectAnswers(served, undefined, 'other', () => 'other');
});
