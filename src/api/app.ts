import { fileURLToPath } from 'node:url';
import express, {
  type ErrorRequestHandler,
  type Express,
  type Request,
  type RequestHandler,
  type Response,
} from 'express';
import type { Logger } from 'pino';
import type { OidcConfig } from '../config/oidc.js';
import type { Token } from '../config/tokens.js';
import { asSeenBy, type Audience, STAFF, tenantsOf } from '../cores/audience.js';
import { createGuards, grantOf } from './access/guards.js';
import { Issuer } from './access/issuer.js';
import { oidcAuthenticator } from './access/oidc.js';
import { may } from './access/principal.js';
import { tokenAuthenticator } from './access/tokens.js';
import { checkEscapes, inputOf, readBytes } from './input.js';
import { openApiDocument } from './openapi.js';
import { ApiError, PROBLEM_TYPE, problemOf } from './problem.js';
import { requestLog } from './request-log.js';
import type { Context, Grant, Route, Services } from './route.js';
import { ROUTES } from './routes.js';
import { securityHeaders } from './security-headers.js';

const RETRY_AFTER_SECONDS = 2;

const CONSOLE_DIR = fileURLToPath(new URL('../console/', import.meta.url));

export interface Access {
  tokens: Token[];
  oidc?: OidcConfig;
  /** With neither, the names besides localhost under which the API may be reached. */
  hosts: string[];
}

type AudienceOf = (response: Response) => Audience | Promise<Audience>;

export function createApp({ access, logger, ...services }: Services & { access: Access; logger: Logger }): Express {
  const issuer = access.oidc && new Issuer(access.oidc);
  const context = { ...services, issuer, document: openApiDocument(ROUTES) };
  // The config's tokens come first, so that they work while the issuer is down.
  const authenticators = [
    ...(access.tokens.length > 0 ? [tokenAuthenticator(access.tokens, logger)] : []),
    ...(issuer ? [oidcAuthenticator(issuer)] : []),
  ];
  const guards = createGuards(authenticators, access.hosts);
  const tenants = tenantsOf(services.cores);
  const audienceOf: AudienceOf = (response) => (may(grantOf(response)?.principal, 'inspect') ? STAFF : tenants);
  const app = express().enable('case sensitive routing');
  app.use(requestLog(logger), securityHeaders(issuer), checkEscapes);
  for (const path of new Set(ROUTES.map((route) => route.path))) {
    const routes = ROUTES.filter((route) => route.path === path);
    const mount = app.route(path.replaceAll(/\{(\w+)\}/g, ':$1'));
    for (const route of routes) {
      mount[route.method](guards(route), route.body ? readBytes : [], serve(route, context, audienceOf));
    }
    mount.all(methodNotAllowed(routes));
  }
  return app.use(
    express.static(CONSOLE_DIR, { redirect: false, acceptRanges: false }),
    notFound,
    sendProblem(audienceOf),
  );
}

function serve(route: Route, context: Omit<Context, keyof Grant>, audienceOf: AudienceOf): RequestHandler {
  const { success } = route;
  return async (request, response) => {
    const grant = grantOf(response);
    const caller = grant && isWrite(request) ? { ...grant.caller, signal: closeSignal(response) } : grant?.caller;
    const result = await route.handle(inputOf(route, request), { ...context, ...grant, caller } as Context);
    if (success.location) response.location(success.location(result));
    if (!success.schema) return void response.status(success.status).end();
    if (success.type) return send(response, success.status, success.type, result);
    send(response, success.status, 'application/json', jsonLine(asSeenBy(await audienceOf(response), result)));
  };
}

function isWrite({ method }: Request): boolean {
  return method !== 'GET' && method !== 'HEAD';
}

/** Aborts when the client has gone, or has its response. */
function closeSignal(response: Response): AbortSignal {
  const controller = new AbortController();
  if (response.closed) controller.abort();
  else response.once('close', () => controller.abort());
  return controller.signal;
}

function methodNotAllowed(routes: Route[]): RequestHandler {
  const allowed = routes
    .flatMap(({ method }) => (method === 'get' ? ['GET', 'HEAD'] : method.toUpperCase()))
    .join(', ');
  return (request, response) => {
    response.set('Allow', allowed);
    throw new ApiError('method-not-allowed', `This path supports ${allowed}, not ${request.method}.`);
  };
}

const notFound: RequestHandler = (request) => {
  throw new ApiError('not-found', `There is no route ${request.path}. /openapi.json lists the routes.`);
};

function sendProblem(audienceOf: AudienceOf): ErrorRequestHandler {
  return async (error: unknown, request, response, next) => {
    if (response.headersSent) return next(error);
    const problem = problemOf(error, isWrite(request));
    response.locals.error = problem.code === 'internal' ? error : (error as Error).cause;
    if (problem.code === 'unavailable') response.set('Retry-After', String(RETRY_AFTER_SECONDS));
    if (problem.code === 'unauthorized') response.set('WWW-Authenticate', 'Bearer');
    // These quote only the request, whose own paths and addresses the caller needs to recognize.
    const aboutRequest = !grantOf(response) || problem.code === 'invalid';
    send(
      response,
      problem.status,
      PROBLEM_TYPE,
      jsonLine(aboutRequest ? problem : asSeenBy(await audienceOf(response), problem)),
    );
  };
}

/** The newline separates responses in a terminal. */
function jsonLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

/**
 * Every response is either short-lived state or a secret, so none may be cached. Express's `send` could answer with a
 * 304, and `end` never does.
 */
function send(response: Response, status: number, type: string, text: unknown): void {
  response.status(status).type(type).set('Cache-Control', 'no-store').end(text);
}
