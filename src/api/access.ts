// Authentication, roles and rate limits.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Request, RequestHandler, Response } from 'express';
import { rateLimit } from 'express-rate-limit';
import { type Role, ROLES, type Token } from '../config/tokens.js';
import type { Caller } from '../service/cluster-service.js';
import { ownOriginOnly } from './origin.js';
import { ApiError } from './problem.js';

export interface Access {
  /** With no tokens, every caller is an operator of the tenant "default". */
  tokens: Token[];
  /** With no tokens, the names besides localhost under which the API may be reached. */
  hosts: string[];
}

/** Returns a function that builds a route's access checks from its minimum role. They run before the body is read. */
export function createGuards({ tokens, hosts }: Access): (minimum: Role) => RequestHandler[] {
  if (tokens.length === 0) return () => [ownOriginOnly(hosts)];
  const tokenChecks = [authenticate(tokens), limitRate()];
  return (minimum) => [
    ...tokenChecks,
    (_request, response, next) => {
      requireRole(identityOf(response).role, minimum, 'This request');
      next();
    },
  ];
}

export function identityOf(response: Response): { caller: Caller; role: Role } {
  const token = response.locals.token as Omit<Token, 'secret'> | undefined;
  if (!token) return { caller: { tenant: 'default' }, role: 'operator' };
  return { caller: { tenant: token.tenant, by: token.name }, role: token.role };
}

export function requireRole(role: Role, minimum: Role, action: string): void {
  const allowed = ROLES.slice(ROLES.indexOf(minimum));
  if (allowed.includes(role)) return;
  throw new ApiError('forbidden', `${action} needs the role ${allowed.join(' or ')}, but the token's role is ${role}.`);
}

function authenticate(tokens: Token[]): RequestHandler {
  const known = tokens.map(({ secret, ...token }) => ({ digest: digestOf(secret), token }));
  return (request, response, next) => {
    const sent = /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];
    if (!sent) throw new ApiError('unauthorized', 'Send a token, as "Authorization: Bearer TOKEN".');
    // The digests all have the same length and all are compared, so the timing reveals nothing about any secret.
    const digest = digestOf(sent);
    const [match] = known.filter((each) => timingSafeEqual(each.digest, digest));
    if (!match) throw new ApiError('unauthorized', 'The token is not known.');
    response.locals.token = match.token;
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
