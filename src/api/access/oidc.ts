// Sign-in with a JWT of the OIDC issuer.
import { setTimeout as sleep } from 'node:timers/promises';
import { getProperty } from 'dot-prop';
import { decodeJwt, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey, type RemoteJWKSet } from 'jose';
import type { OidcConfig } from '../../config/oidc.js';
import { ROLES } from '../../config/roles.js';
import { ALL_TENANTS, DNS_LABEL, LIMITS, truncate } from '../../rule/limits.js';
import { ApiError } from '../problem.js';
import { type Issuer, KEY_COOLDOWN_MS } from './issuer.js';
import { type Authenticator, type Principal, principalFrom } from './principal.js';

const CLOCK_TOLERANCE = '5 seconds';
/** A token of a program has no user, and some issuers then give it no `sub`. */
const SUBJECT_CLAIMS = ['sub', 'client_id', 'azp'];
const NAME_CLAIMS = ['email', 'preferred_username', ...SUBJECT_CLAIMS];

export function oidcAuthenticator(issuer: Issuer): Authenticator {
  return async (bearer) => {
    const claimed = unverifiedClaims(bearer);
    if (!claimed) return undefined;
    // A stranger's JWT is refused without a call to the issuer, and so also while the issuer is down.
    if (URL.parse(String(claimed.iss))?.href !== new URL(issuer.config.issuer).href) {
      throw new ApiError('unauthorized', 'The token was not issued by the configured OIDC issuer.');
    }
    return principalOfClaims(await verify(bearer, issuer), issuer.config);
  };
}

export function issuerIsDown(cause: unknown): never {
  const message = 'The OIDC issuer did not answer, or its answer is of no use. Try again.';
  throw Object.assign(new ApiError('unavailable', message), { cause });
}

/** Undefined for a text that is no JWT. */
function unverifiedClaims(bearer: string): JWTPayload | undefined {
  try {
    return decodeJwt(bearer);
  } catch {
    return undefined;
  }
}

async function verify(jwt: string, issuer: Issuer): Promise<JWTPayload> {
  const { metadata, keys } = await issuer.discover().catch(issuerIsDown);
  const { audience } = issuer.config;
  const options = { issuer: metadata.issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_TOLERANCE };
  try {
    return (await jwtVerify(jwt, keyResolver(keys), options)).payload;
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw new ApiError('unauthorized', `The token is not valid: ${reasonOf(error as Error, audience)}.`);
  }
}

function reasonOf(error: Error, audience: string): string {
  if (error instanceof errors.JWTExpired) return 'it has expired';
  const wrongAudience = error instanceof errors.JWTClaimValidationFailed && error.claim === 'aud';
  return wrongAudience ? `its "aud" is ${quoted(error.payload.aud)}, and must have "${audience}"` : error.message;
}

/** Tells a token that fits no key, which gets 401, from keys that cannot be fetched, which gets 503. */
function keyResolver(keys: RemoteJWKSet): JWTVerifyGetKey {
  const tokenErrors = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
  return async (header, token) => {
    const { coolingDown } = keys;
    try {
      return await keys(header, token).catch(async (error: unknown) => {
        if (!coolingDown || !(error instanceof errors.JWKSNoMatchingKey)) throw error;
        // The issuer may have added the key just after the last fetch.
        await sleep(KEY_COOLDOWN_MS + 10);
        return keys(header, token);
      });
    } catch (error) {
      if (tokenErrors.some((type) => error instanceof type)) throw error;
      return issuerIsDown(error);
    }
  };
}

function principalOfClaims(claims: JWTPayload, config: OidcConfig): Principal {
  const { tenantClaim, roleClaim, nameClaim, staffTenant, requestsPerMinute } = config;
  const tenant = claimIn(claims, tenantClaim);
  const staff = staffTenant !== undefined && tenant === staffTenant;
  if (typeof tenant !== 'string' || !(staff || DNS_LABEL.test(tenant))) {
    throw unusable(tenantClaim, tenant, "is neither a DNS label nor the config's staffTenant");
  }
  const role = ROLES.findLast((each) => [claimIn(claims, roleClaim)].flat().includes(each));
  if (!role) throw unusable(roleClaim, claimIn(claims, roleClaim), `has none of the roles ${ROLES.join(', ')}`);
  const subject = firstText(claims, SUBJECT_CLAIMS) ?? 'oidc';
  const name = firstText(claims, nameClaim ? [nameClaim] : NAME_CLAIMS) ?? subject;
  const account = { name: truncate(name, LIMITS.callerName), subject, role, requestsPerMinute };
  return principalFrom({ ...account, tenant: staff ? ALL_TENANTS : tenant });
}

function unusable(claim: string, value: unknown, problem: string): ApiError {
  if (value === undefined) return new ApiError('forbidden', `The token has no claim "${claim}".`);
  return new ApiError('forbidden', `The token's claim "${claim}" is ${quoted(value)}, which ${problem}.`);
}

function quoted(value: unknown): string {
  return truncate(JSON.stringify(value) ?? 'missing', 200);
}

/** A claim's own name may have dots, as a URL does. Otherwise the dots are a path, as in `realm_access.roles`. */
function claimIn(claims: JWTPayload, name: string): unknown {
  return Object.hasOwn(claims, name) ? claims[name] : getProperty(claims, name);
}

function firstText(claims: JWTPayload, names: string[]): string | undefined {
  return names
    .map((name) => claimIn(claims, name))
    .find((value): value is string => typeof value === 'string' && !!value);
}
