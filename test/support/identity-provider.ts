// A real OpenID provider, oidc-provider, with a sign-in form that asks only for the account's name.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import MemoryAdapter from 'oidc-provider/lib/adapters/memory_adapter.js';
import { reservePort } from './ports.js';

const AUDIENCE = 'dogwatch';
const RESOURCE = 'urn:dogwatch';
const FORM = `<!doctype html><title>Issuer</title><link rel="icon" href="data:,">
<form method="post"><label>Account <input name="account"></label><button>Continue</button>
<button name="deny" value="1">Deny</button></form>`;

export async function newKey(alg = 'RS256') {
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  const kid = randomUUID();
  return { alg, kid, privateKey, jwk: { ...(await exportJWK(privateKey)), kid } };
}

/** `accounts` has the claims of each user. Each is also a client of its own, for tests that have no browser. */
export async function startIdentityProvider(accounts: Record<string, object>) {
  const port = await reservePort();
  const issuer = `http://127.0.0.1:${port}`;
  const settings = {
    keys: [await newKey()],
    redirectUri: 'http://127.0.0.1/',
    jwtAccessTokens: true,
    renews: true,
    ttl: 3600,
  };
  const requests: string[] = [];
  const grants: string[] = [];
  let provider = createProvider();

  function createProvider() {
    const programs = Object.keys(accounts).map((name) => ({
      client_id: name,
      client_secret: 'secret',
      grant_types: ['client_credentials'],
      response_types: [],
      redirect_uris: [],
    }));
    const browser = {
      client_id: 'console',
      token_endpoint_auth_method: 'none',
      grant_types: ['authorization_code', 'refresh_token'],
      redirect_uris: [settings.redirectUri],
    };
    const lasting = ['Grant', 'Interaction', 'Session', 'RefreshToken', 'ClientCredentials'].map((of) => [of, 3600]);
    return new Provider(issuer, {
      // The provider warns at every start unless it is given an adapter.
      adapter: class extends MemoryAdapter {},
      clients: [browser, ...programs],
      jwks: { keys: settings.keys.map(({ jwk }) => jwk) },
      cookies: { keys: ['cookie-key'] },
      claims: { openid: ['sub'], email: ['email'], profile: ['org', 'role'] },
      conformIdTokenClaims: false,
      ttl: { ...Object.fromEntries(lasting), AccessToken: () => settings.ttl, IdToken: () => settings.ttl },
      findAccount: (_context, sub, token) =>
        token?.kind === 'RefreshToken' && !settings.renews
          ? undefined
          : { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) },
      extraTokenClaims: (_context, token) => accounts[token.accountId ?? token.clientId],
      issueRefreshToken: () => true,
      clientBasedCORS: (_context, origin) => origin === new URL(settings.redirectUri).origin,
      features: {
        devInteractions: { enabled: false },
        clientCredentials: { enabled: true },
        resourceIndicators: {
          enabled: settings.jwtAccessTokens,
          defaultResource: () => RESOURCE,
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: 'profile', audience: AUDIENCE, accessTokenFormat: 'jwt' }),
        },
      },
    }).on('grant.success', ({ oidc }) => grants.push(oidc.params.grant_type));
  }

  async function interact(request, response) {
    const { prompt, session } = await provider.interactionDetails(request, response);
    if (prompt.name === 'consent') {
      const grant = new provider.Grant({ accountId: session.accountId, clientId: 'console' });
      grant.addOIDCScope('openid profile email');
      grant.addResourceScope(RESOURCE, 'profile');
      return provider.interactionFinished(request, response, { consent: { grantId: await grant.save() } });
    }
    if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(FORM);
    const form = new URLSearchParams(await text(request));
    const denial = { error: 'access_denied', error_description: 'The user said no.' };
    const result = form.has('deny') ? denial : { login: { accountId: form.get('account') } };
    return provider.interactionFinished(request, response, result);
  }

  const server = createServer((request, response) => {
    requests.push(request.url!);
    if (request.url!.startsWith('/interaction/'))
      interact(request, response).catch(() => response.end('This sign-in is over.'));
    else provider.callback()(request, response);
  });

  const start = () => once(server.listen(port, '127.0.0.1'), 'listening');
  await start();
  return {
    issuer,
    /** The `oidc` of Dogwatch's config. */
    config: { issuer, audience: AUDIENCE, clientId: 'console', tenantClaim: 'org', staffTenant: 'provider' },
    settings,
    /** The path of each request so far, and the type of each grant. */
    requests,
    grants,
    start,
    stop: () => void server.close().closeAllConnections(),

    reconfigure(changes: Partial<typeof settings>) {
      Object.assign(settings, changes);
      provider = createProvider();
    },

    /** An access token from the token endpoint. */
    async tokenOf(name: string): Promise<string> {
      const response = await fetch(`${issuer}/token`, {
        method: 'POST',
        headers: { authorization: `Basic ${btoa(`${name}:secret`)}`, connection: 'close' },
        body: new URLSearchParams({ grant_type: 'client_credentials' }),
      });
      return ((await response.json()) as any).access_token;
    },

    /** A JWT that the provider would not issue, but which bears its signature unless `key` is another. */
    sign(claims: object, { alg, kid, privateKey }: any = settings.keys[0]) {
      const valid = { iss: issuer, aud: AUDIENCE, sub: 'u-1', exp: Math.floor(Date.now() / 1000) + 600 };
      return new SignJWT({ ...valid, ...claims }).setProtectedHeader({ alg, kid }).sign(privateKey);
    },
  };
}

export type IdentityProvider = Awaited<ReturnType<typeof startIdentityProvider>>;
