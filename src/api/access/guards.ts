// The checks that a request passes before its route's handler runs: sign-in, the rate limit, permission and tenant.
import { isUtf8 } from 'node:buffer';
import type { Request, RequestHandler, Response } from 'express';
import { rateLimit } from 'express-rate-limit';
import type { Permission } from '../../config/roles.js';
import { ALL_TENANTS } from '../../rule/limits.js';
import { parse } from '../input.js';
import { ApiError } from '../problem.js';
import { ACTOR_HEADER, callerHeaders, TENANT_HEADER } from '../requests.js';
import type { Grant, Route } from '../route.js';
import { ownOriginOnly } from './origin.js';
import { ANONYMOUS, type Authenticator, type Principal, requirePermission } from './principal.js';

/**
 * Returns a function that builds a route's checks, which run before the body is read. With no authenticator, every
 * caller is `ANONYMOUS`, and `hosts` has the names besides localhost under which the API may be reached.
 */
export function createGuards(authenticators: Authenticator[], hosts: string[]): (route: Route) => RequestHandler[] {
  const identify =
    authenticators.length === 0 ? [ownOriginOnly(hosts), anonymous] : [authenticate(authenticators), limitRate()];
  return (route) => (route.permission ? [...identify, authorize(route, route.permission)] : []);
}

/** Undefined until the request has passed its route's checks, and on a route that is open to everyone. */
export function grantOf(response: Response): Grant | undefined {
  return response.locals.grant as Grant | undefined;
}

/** Undefined until the caller is known. */
export function principalOf(response: Response): Principal | undefined {
  return response.locals.principal as Principal | undefined;
}

function signedIn(response: Response): Principal {
  const principal = principalOf(response);
  if (!principal) throw new ApiError('unauthorized', 'That token is not known.');
  return principal;
}

const anonymous: RequestHandler = (_request, response, next) => {
  response.locals.principal = ANONYMOUS;
  next();
};

function authenticate(authenticators: Authenticator[]): RequestHandler {
  return async (request, response, next) => {
    const bearer = /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];
    if (!bearer) throw new ApiError('unauthorized', 'Send a token, as "Authorization: Bearer TOKEN".');
    for (const authenticator of authenticators) response.locals.principal ??= await authenticator(bearer);
    signedIn(response);
    next();
  };
}

/** The limiter sets Retry-After when it refuses a request. */
function limitRate(): RequestHandler {
  return rateLimit({
    windowMs: 60_000,
    limit: (_request: Request, response: Response) => signedIn(response).requestsPerMinute,
    keyGenerator(_request, response) {
      const { tenant, subject, name } = signedIn(response);
      return subject === undefined ? `token/${tenant}/${name}` : `subject/${tenant}/${subject}`;
    },
    standardHeaders: true,
    legacyHeaders: false,
    handler(_request, response, next) {
      const { requestsPerMinute } = signedIn(response);
      next(new ApiError('rate-limited', `This token may send ${requestsPerMinute} requests a minute.`));
    },
  });
}

function authorize({ allTenants }: Route, permission: Permission): RequestHandler {
  return (request, response, next) => {
    const principal = signedIn(response);
    requirePermission(principal, permission);
    const { [TENANT_HEADER]: named, [ACTOR_HEADER]: actor } = parse(callerHeaders, {
      [TENANT_HEADER]: request.get(TENANT_HEADER),
      [ACTOR_HEADER]: textOf(request.get(ACTOR_HEADER)),
    });
    const author = { ...(principal.name && { by: principal.name }), ...(actor && { actor }) };
    const caller = { tenant: tenantFor(principal, named, allTenants), ...author };
    response.locals.grant = { principal, caller } satisfies Grant;
    next();
  };
}

/** Node reads a header as Latin-1, which is what `fetch` and Python send. curl and Go send UTF-8. */
function textOf(header = ''): string {
  const bytes = Buffer.from(header, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : header;
}

function tenantFor({ tenant: own, staff }: Principal, named: string | undefined, allTenants = false): string {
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
