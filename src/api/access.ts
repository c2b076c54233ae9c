// Authentication, roles, tenants and rate limits.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Request, RequestHandler, Response } from 'express';
import { rateLimit } from 'express-rate-limit';
import { type Role, ROLES, type Token } from '../config/tokens.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { headersOf } from './input.js';
import { ownOriginOnly } from './origin.js';
import { ApiError } from './problem.js';
import { TENANT_HEADER, tenantHeader } from './requests.js';
import type { Grant, Identity, Route } from './route.js';

export interface Access {
  /** With no tokens, every caller is a staff operator, whose own tenant is "default". */
  tokens: Token[];
  /** With no tokens, the names besides localhost under which the API may be reached. */
  hosts: string[];
}

/** Returns a function that builds a route's access checks. They run before the body is read. */
export function createGuards({ tokens, hosts }: Access): (route: Route) => RequestHandler[] {
  const identify = tokens.length === 0 ? [ownOriginOnly(hosts), anonymous] : [authenticate(tokens), limitRate()];
  return (route) => (route.role ? [...identify, authorize(route, route.role)] : []);
}

/** Undefined until the request has passed its route's checks, and on a route that is open to everyone. */
export function grantOf(response: Response): Grant | undefined {
  return response.locals.grant as Grant | undefined;
}

/** Undefined until the caller is known. */
export function identityOf(response: Response): Identity | undefined {
  return response.locals.identity as Identity | undefined;
}

export function requireRole(role: Role, minimum: Role, action: string): void {
  const allowed = ROLES.slice(ROLES.indexOf(minimum));
  if (allowed.includes(role)) return;
  throw new ApiError('forbidden', `${action} needs the role ${allowed.join(' or ')}, but the token's role is ${role}.`);
}

function authorize({ staffOnly, allTenants }: Route, minimum: Role): RequestHandler {
  return (request, response, next) => {
    const identity = response.locals.identity as Identity;
    requireRole(identity.role, minimum, 'This request');
    if (staffOnly && !identity.staff) {
      throw new ApiError('forbidden', `This request needs a staff token, whose tenant is "${ALL_TENANTS}".`);
    }
    const tenant = tenantFor(identity, headersOf(tenantHeader, request)[TENANT_HEADER], allTenants);
    response.locals.grant = { identity, caller: { tenant, ...(identity.name && { by: identity.name }) } };
    next();
  };
}

function tenantFor({ tenant: own, staff }: Identity, named: string | undefined, allTenants = false): string {
  if (named !== undefined) {
    if (staff || named === own) return named;
    throw new ApiError(
      'forbidden',
      `${TENANT_HEADER}: this token belongs to the tenant ${own}, and may name no other.`,
    );
  }
  if (staff && allTenants) return ALL_TENANTS;
  if (own !== ALL_TENANTS) return own;
  throw new ApiError('invalid', `${TENANT_HEADER}: is required, because a staff token has no tenant of its own.`);
}

const anonymous: RequestHandler = (_request, response, next) => {
  response.locals.identity = { tenant: 'default', role: 'operator', staff: true } satisfies Identity;
  next();
};

function authenticate(tokens: Token[]): RequestHandler {
  const known = tokens.map(({ secret, ...token }) => ({ digest: digestOf(secret), token }));
  return (request, response, next) => {
    const sent = /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];
    if (!sent) throw new ApiError('unauthorized', 'Send a token, as "Authorization: Bearer TOKEN".');
    // The digests all have the same length and all are compared, so the timing reveals nothing about any secret.
    const digest = digestOf(sent);
    const [match] = known.filter((each) => timingSafeEqual(each.digest, digest));
    if (!match) throw new ApiError('unauthorized', 'The token is not known.');
    const { name, tenant, role } = match.token;
    response.locals.token = match.token;
    response.locals.identity = { name, tenant, role, staff: tenant === ALL_TENANTS } satisfies Identity;
    next();
  };
}

/** The limiter sets Retry-After when it refuses a request. */
function limitRate(): RequestHandler {
  const tokenOf = (response: Response): Token => response.locals.token as Token;
  return rateLimit({
    windowMs: 60_000,
    limit: (_request: Request, response: Response) => tokenOf(response).requestsPerMinute,
    keyGenerator: (_request, response) => `${tokenOf(response).tenant}/${tokenOf(response).name}`,
    standardHeaders: true,
    legacyHeaders: false,
    handler(_request, response, next) {
      next(
        new ApiError('rate-limited', `This token may send ${tokenOf(response).requestsPerMinute} requests a minute.`),
      );
    },
  });
}

function digestOf(secret: string): Buffer {
  return createHash('sha256').update(secret).digest();
}
