// JWTs at the API, against a real OpenID provider.
import { UnsecuredJWT } from 'jose';
import { describe, expect, onTestFinished, test } from 'vitest';
import { accessFor } from '../../src/cli/access.js';
import { checkOidc } from '../../src/cli/check/oidc.js';
import { loadConfig } from '../../src/config/config.js';
import { oidcSchema } from '../../src/config/oidc.js';
import { nameAll } from '../../src/discovery/names.js';
import { Api, eventually, expectProblem } from '../support/api.js';
import { operation, serve } from '../support/api-on-mocks.js';
import { newKey, startIdentityProvider } from '../support/identity-provider.js';

const ACCOUNTS = {
  desk: { org: 'provider', role: 'support', email: 'desk@provider.example' },
  customer: { org: 'acme', role: 'operator' },
};
const BREAK_GLASS = { name: 'break-glass', tenant: '*', role: 'operator', secret: 'glass', requestsPerMinute: 1000 };

async function setUp(changes = {}, tokens: object[] = []) {
  const provider = await startIdentityProvider(ACCOUNTS);
  onTestFinished(provider.stop);
  const oidc = oidcSchema.parse({ ...provider.config, ...changes });
  const served = await serve({}, { tokens, oidc });
  const bearing = (token: string) => new Api(served.api.url, { authorization: `Bearer ${token}` });
  const session = async (token: string | Promise<string>) => bearing(await token).get('/v1/session');
  return { ...served, provider, oidc, bearing, session };
}

test("the provider's tokens give a tenant, a role and a name, and no token gives nothing", async () => {
  const { api, provider, service, log, bearing, session } = await setUp();
  const desk = await provider.tokenOf('desk');
  expect((await session(desk)).body).toMatchObject({ tenant: '*', staff: true, role: 'support' });
  expect((await session(provider.tokenOf('customer'))).body).toMatchObject({
    token: 'customer',
    tenant: 'acme',
    staff: false,
    role: 'operator',
  });
  await bearing(desk).forTenant('acme').retry(operation);
  expect(service.retry.mock.calls[0][0]).toMatchObject({ tenant: 'acme', by: 'desk@provider.example' });
  await eventually(() => expect(log.find(({ method }) => method === 'POST')).toMatchObject({ subject: 'desk' }));
  expect(JSON.stringify(log)).not.toContain(desk.split('.')[2]);
  expectProblem(await api.get('/v1/clusters'), 401, /Send a token/);
  expectProblem(await session('guess'), 401, /not known/);
  expect(provider.requests.filter((path) => path !== '/token')).toEqual(['/.well-known/openid-configuration', '/jwks']);
});

test('a JWT that is not valid gets 401', async () => {
  const { provider, session } = await setUp();
  const { sign, issuer, settings } = provider;
  const claims = ACCOUNTS.desk;
  const [header, , signature] = (await sign(ACCOUNTS.customer)).split('.');
  const [{ kid, jwk }] = settings.keys;
  const cases: [string | Promise<string>, RegExp][] = [
    [sign({ ...claims, exp: 1 }), /has expired/],
    [sign({ ...claims, exp: undefined }), /"exp"/],
    [sign({ ...claims, nbf: Date.now() }), /"nbf"/],
    [sign({ ...claims, aud: 'console' }), /"aud" is "console", and must have "dogwatch"/],
    [sign({ ...claims, aud: undefined }), /"aud"/],
    [sign({ ...claims, iss: `${issuer}/other` }), /not issued by/],
    [sign({ ...claims, iss: `${issuer}/` }), /"iss"/],
    [sign(claims, await newKey()), /no applicable key/],
    [sign(claims, { ...(await newKey()), kid }), /signature/],
    [sign(claims, { alg: 'HS256', kid, privateKey: Buffer.from(jwk.n!) }), /"alg"/],
    [new UnsecuredJWT({ ...claims, iss: issuer, aud: 'dogwatch' }).setExpirationTime('1h').encode(), /"alg"/],
    [[header, (await sign(claims)).split('.')[1], signature].join('.'), /signature/],
    [['@', (await sign(claims)).split('.')[1], signature].join('.'), /Header/],
  ];
  for (const [token, cause] of cases) expectProblem(await session(token), 401, cause);
});

test('claims that name no tenant or no role get 403, and only staffTenant is staff', async () => {
  const { provider, session } = await setUp();
  for (const org of [undefined, '', '*', 'Provider', 'a b', ['provider'], ['acme'], 7, { a: 1 }]) {
    expectProblem(await session(provider.sign({ org, role: 'operator' })), 403, /claim "org"/);
  }
  for (const role of [undefined, 'admin', 'Operator', [], 'constructor', { operator: true }]) {
    expectProblem(await session(provider.sign({ org: 'acme', role })), 403, /claim "role"/);
  }
  const unset = await setUp({ staffTenant: undefined });
  expect((await unset.session(unset.provider.tokenOf('desk'))).body).toMatchObject({
    tenant: 'provider',
    staff: false,
  });
  for (const org of ['*', undefined]) {
    expectProblem(await unset.session(unset.provider.sign({ org, role: 'viewer' })), 403);
  }
});

test('a claim may be nested, named by a URL, or list several roles', async () => {
  const tenantClaim = 'https://provider.example/org';
  const { provider, session } = await setUp({ tenantClaim, roleClaim: 'realm_access.roles', nameClaim: 'sub' });
  const claims = {
    [tenantClaim]: 'acme',
    realm_access: { roles: ['support', 'other', 'viewer'] },
    email: 'a@b.example',
  };
  expect((await session(provider.sign(claims))).body).toMatchObject({ token: 'u-1', tenant: 'acme', role: 'support' });
});

test('a new key is accepted at once, and the key that it replaced is not', async () => {
  const { provider, session } = await setUp();
  const old = await provider.tokenOf('desk');
  expect((await session(old)).status).toBe(200);
  provider.reconfigure({ keys: [await newKey()] });
  expect((await session(provider.tokenOf('desk'))).status).toBe(200);
  expectProblem(await session(old), 401, /no applicable key/);
});

test("an issuer that is down gives 503, the config's tokens still work, and it all recovers", async () => {
  const { api, provider, session } = await setUp({}, [BREAK_GLASS]);
  const token = await provider.tokenOf('desk');
  provider.stop();
  expectProblem(await session(token), 503, /OIDC issuer/);
  expect((await session('glass')).status).toBe(200);
  expectProblem(await session('guess'), 401);
  expect((await api.read('/sign-in')).oidc).toMatchObject({ metadata: null, clientId: 'console' });
  await provider.start();
  expect((await session(token)).status).toBe(200);

  provider.stop();
  expect((await session(token)).status).toBe(200);
  const refused = await session(provider.sign(ACCOUNTS.desk, await newKey()));
  expectProblem(refused, 503);
  expect(refused.body.detail).not.toContain('127.0.0.1');
});

test('each user has a rate limit of their own, whatever name they choose', async () => {
  const { provider, session } = await setUp({ requestsPerMinute: 1 });
  const as = async (sub: string, email: string) =>
    (await session(provider.sign({ ...ACCOUNTS.desk, sub, email }))).status;
  expect([await as('1', 'a'), await as('1', 'b'), await as('2', 'a')]).toEqual([200, 429, 200]);
});

describe('the config', () => {
  const parse = (issuer: string) => oidcSchema.safeParse({ issuer, audience: 'dogwatch' });

  test('allows http only on loopback', () => {
    for (const host of ['localhost', '127.0.0.1:9', '[::1]']) expect(parse(`http://${host}`).success).toBe(true);
    for (const host of ['sso.example', 'localhost.example', '127.0.0.1.example']) {
      expect(parse(`http://${host}`).error?.message).toContain('must be an https:// URL');
    }
    expect(parse('https://sso.example/.well-known/openid-configuration').error?.message).toContain('issuer itself');
  });

  test('counts oidc alone as a sign-in, for the API and for discovery', async () => {
    const config = { ...(await loadConfig(undefined)), oidc: parse('https://sso.example').data };
    expect(await accessFor(config, { host: '0.0.0.0' })).toMatchObject({ oidc: config.oidc });
    const [naming] = nameAll([{ id: 'c-1', name: 'shop', facts: { ready: true, groups: {} } }], 'sandbox', config);
    expect(naming.tenant).toBeUndefined();
  });
});

test('the check reaches the issuer, tries a token, and names what is wrong', async () => {
  const { provider, oidc } = await setUp();
  const lines = async (changes = {}, token?: string) =>
    (await checkOidc({ ...oidc, ...changes }, token)).map(({ ok, warn, text }) => `${warn ? 'warn' : ok} ${text}`);
  expect(await lines({}, 'an-api-token')).toEqual([`true ${provider.issuer} answers, and has 1 key`]);
  const desk = await provider.tokenOf('desk');
  expect((await lines({}, desk))[1]).toBe('true signs in as desk@provider.example, staff support');
  expect((await lines({ roleClaim: 'groups' }, desk))[1]).toMatch(/^false .*claim "groups"/);
  expect((await lines({ staffTenant: undefined }))[1]).toMatch(/^warn no JWT is staff/);
  expect((await lines({ issuer: `${provider.issuer}/realm` }))[0]).toMatch(/^false .*HTTP 404/);
  const alias = provider.issuer.replace('127.0.0.1', 'localhost');
  expect((await lines({ issuer: alias }))[0]).toContain(`it calls itself ${provider.issuer}`);
  provider.stop();
  expect((await lines())[0]).toMatch(/^false .*cannot be discovered/);
});
