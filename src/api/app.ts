import { fileURLToPath } from 'node:url';
import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Response } from 'express';
import helmet from 'helmet';
import type { Logger } from 'pino';
import { type Access, createGuards, grantOf } from './access.js';
import { checkEscapes, inputOf, readBytes } from './input.js';
import { openApiDocument } from './openapi.js';
import { ApiError, PROBLEM_TYPE, problemOf } from './problem.js';
import { requestLog } from './request-log.js';
import type { Context, Grant, Route, Services } from './route.js';
import { ROUTES } from './routes.js';

const RETRY_AFTER_SECONDS = 2;

const CONSOLE_DIR = fileURLToPath(new URL('../console/', import.meta.url));

/** The console may load its own files and call this API, and nothing else. */
const CONTENT_SECURITY_POLICY = {
  useDefaults: false,
  directives: {
    ...Object.fromEntries(['script-src', 'style-src', 'img-src', 'connect-src'].map((kind) => [kind, "'self'"])),
    ...Object.fromEntries(
      ['default-src', 'base-uri', 'form-action', 'frame-ancestors'].map((kind) => [kind, "'none'"]),
    ),
    'require-trusted-types-for': "'script'",
  },
};

export function createApp({ access, logger, ...services }: Services & { access: Access; logger: Logger }): Express {
  const context = { ...services, document: openApiDocument(ROUTES) };
  const guards = createGuards(access);
  const app = express().enable('case sensitive routing');
  app.use(requestLog(logger), helmet({ contentSecurityPolicy: CONTENT_SECURITY_POLICY }), checkEscapes);
  for (const path of new Set(ROUTES.map((route) => route.path))) {
    const routes = ROUTES.filter((route) => route.path === path);
    const mount = app.route(path.replaceAll(/\{(\w+)\}/g, ':$1'));
    for (const route of routes) {
      mount[route.method](guards(route), route.body ? [readBytes] : [], serve(route, context));
    }
    mount.all(methodNotAllowed(routes));
  }
  return app.use(express.static(CONSOLE_DIR, { redirect: false, acceptRanges: false }), notFound, sendProblem);
}

function serve(route: Route, context: Omit<Context, keyof Grant>): RequestHandler {
  const { success } = route;
  return async (request, response) => {
    const result = await route.handle(inputOf(route, request), { ...context, ...grantOf(response) } as Context);
    if (success.location) response.location(success.location(result));
    if (!success.schema) return void response.status(success.status).end();
    send(response, success.status, success.type ?? 'application/json', success.type ? result : jsonLine(result));
  };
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

const sendProblem: ErrorRequestHandler = (error: unknown, _request, response, next) => {
  if (response.headersSent) return next(error);
  const problem = problemOf(error);
  response.locals.error = problem.code === 'internal' ? error : (error as Error).cause;
  if (problem.code === 'unavailable') response.set('Retry-After', String(RETRY_AFTER_SECONDS));
  if (problem.code === 'unauthorized') response.set('WWW-Authenticate', 'Bearer');
  send(response, problem.status, PROBLEM_TYPE, jsonLine(problem));
};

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
