// Single sign-on: the authorization code flow with PKCE, and the renewal of its token.
import { decodeJwt, type JWTPayload } from 'jose';
import * as client from 'openid-client';
import { Dogwatch, DogwatchError, type SignIn } from '../../client/index.js';
import { BASE_URL, type Credentials, loadCredentials, saveCredentials } from './credentials.js';
import { replaceAddress } from './history.js';

const PENDING_KEY = 'dogwatch-pending-sign-in';
const SIGNED_OUT_KEY = 'dogwatch-signed-out';
const CALL_TIMEOUT_SECONDS = 10;
/** A token is renewed when this much of its life has passed. */
const RENEW_AFTER = 0.75;

type Settings = NonNullable<SignIn['oidc']>;

/** What the tab remembers while it is at the issuer. */
interface Pending {
  pkceCodeVerifier: string;
  expectedState: string;
  expectedNonce: string;
  hash: string;
}

/** Sends the browser to the issuer. */
export async function beginSignIn(): Promise<void> {
  if (!isSecureContext) throw new Error('Single sign-on needs the console to be served over https.');
  const { config, settings } = await connect();
  const pending: Pending = {
    pkceCodeVerifier: client.randomPKCECodeVerifier(),
    expectedState: client.randomState(),
    expectedNonce: client.randomNonce(),
    hash: location.hash,
  };
  sessionStorage.setItem(PENDING_KEY, JSON.stringify(pending));
  const url = client.buildAuthorizationUrl(config, {
    scope: 'openid profile email',
    ...settings.authorizationParameters,
    // The issuer still knows the last user, and would sign them in again without a question.
    ...(localStorage.getItem(SIGNED_OUT_KEY) && { prompt: promptWithLogin(settings) }),
    redirect_uri: BASE_URL,
    state: pending.expectedState,
    nonce: pending.expectedNonce,
    code_challenge: await client.calculatePKCECodeChallenge(pending.pkceCodeVerifier),
    code_challenge_method: 'S256',
  });
  // This entry of the history has no user yet, so the address must not stay in it.
  replaceAddress(BASE_URL);
  location.assign(url);
}

/** Does nothing unless the issuer has just sent the browser back. Rejects with why the sign-in failed. */
export async function finishSignIn(): Promise<void> {
  const answer = new URL(location.href);
  if (!answer.searchParams.has('state')) return;
  const pending = sessionStorage.getItem(PENDING_KEY);
  sessionStorage.removeItem(PENDING_KEY);
  const { hash = '', ...checks } = JSON.parse(pending ?? '{}') as Partial<Pending>;
  replaceAddress(BASE_URL + hash);
  if (!pending) throw new Error('That sign-in was not begun in this tab, or is over. Sign in again.');
  const { config, settings } = await connect();
  const tokens = await client.authorizationCodeGrant(config, answer, checks).catch((error: Error) => {
    const { error: code, error_description: description } = error as Partial<client.ResponseBodyError>;
    throw new Error(`The sign-in failed: ${description ?? code ?? error.message}`);
  });
  saveCredentials(credentialsFrom(tokens, settings));
  localStorage.removeItem(SIGNED_OUT_KEY);
}

/** The next sign-in from this browser asks who is there. */
export function recordSignOut(): void {
  localStorage.setItem(SIGNED_OUT_KEY, 'true');
}

let renewal: Promise<void> | undefined;

/** The token for the next request, which is empty if there is none. A refresh token is good for one renewal only. */
export async function currentToken(): Promise<string> {
  const credentials = loadCredentials();
  const { refreshToken, renewAt = Infinity, expiresAt = Infinity } = credentials?.grant ?? {};
  if (!credentials || !refreshToken || Date.now() < renewAt) return credentials?.token ?? '';
  renewal ??= renew(credentials, refreshToken).finally(() => (renewal = undefined));
  const renewed = renewal.catch((cause: unknown) => {
    if (Date.now() >= expiresAt) throw new DogwatchError('The OIDC issuer did not renew your sign-in.', { cause });
  });
  if (Date.now() >= expiresAt) await renewed;
  else renewed.catch(() => undefined);
  return loadCredentials()?.token ?? '';
}

async function renew(old: Credentials, refreshToken: string): Promise<void> {
  const { config, settings } = await connect();
  const { resource } = settings.authorizationParameters;
  const next = await client.refreshTokenGrant(config, refreshToken, resource ? { resource } : {}).then(
    (tokens) => credentialsFrom(tokens, settings, refreshToken),
    (error: unknown) => {
      if (!(error instanceof client.ResponseBodyError) || error.status >= 429) throw error;
      // The issuer has ended the sign-in. The token is used until the API refuses it.
      return { token: old.token, grant: {} };
    },
  );
  if (loadCredentials()?.token === old.token) saveCredentials(next);
}

async function connect(): Promise<{ config: client.Configuration; settings: Settings }> {
  const { oidc: settings } = await new Dogwatch({ url: BASE_URL, patience: 4000 }).signIn();
  if (!settings) throw new Error('Single sign-on is not configured.');
  if (!settings.metadata) throw new Error('The OIDC issuer does not answer. Try again in a moment.');
  const config = new client.Configuration(
    settings.metadata as client.ServerMetadata,
    settings.clientId,
    {},
    client.None(),
  );
  config.timeout = CALL_TIMEOUT_SECONDS;
  // The API's config allows http only on loopback.
  if (settings.metadata.issuer.startsWith('http:')) client.allowInsecureRequests(config);
  return { config, settings };
}

function promptWithLogin({ authorizationParameters: { prompt = '' } }: Settings): string {
  return [...new Set(['login', ...prompt.split(' ')])].join(' ').trim();
}

/** Some issuers make no access token that an API can read. Their ID token serves, if the audience is the client's id. */
function credentialsFrom(
  tokens: client.TokenEndpointResponse,
  { audience }: Settings,
  lastRefreshToken?: string,
): Credentials {
  const token = [tokens.access_token, tokens.id_token].find((each) => [claimsOf(each).aud].flat().includes(audience));
  if (!token) {
    throw new Error(`The issuer gave no JWT for the audience "${audience}". Check oidc in Dogwatch's config.`);
  }
  const now = Date.now();
  // The lifetime is used instead of the time of expiry, because this browser's clock may be wrong.
  const { iat = now / 1000, exp = iat } = claimsOf(token);
  const lifetime = (exp - iat) * 1000;
  const grant = {
    refreshToken: tokens.refresh_token ?? lastRefreshToken,
    renewAt: now + RENEW_AFTER * lifetime,
    expiresAt: now + lifetime,
  };
  return { token, grant };
}

/** Empty for a token that is no JWT. The API verifies the claims, and the console only chooses by them. */
function claimsOf(token = ''): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    return {};
  }
}
