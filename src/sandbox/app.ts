import express, { type ErrorRequestHandler, type Express, type Request } from 'express';
import type { Logger } from 'pino';
import { LIMITS } from '../rule/limits.js';
import { changeRoutes } from './changes.js';
import { attemptsOf, factsOf } from './facts.js';
import { simulatedKubeconfig } from './kubeconfig.js';
import { listEverySeen, listPage, listQuery } from './list.js';
import { logOf } from './log.js';
import { actualMachines } from './machines.js';
import { HttpError, parseAttemptPath, parseClusterId, parseWork, validate } from './requests.js';
import { hasSeenToken, resynced, started, stopped } from './simulation.js';
import type { Store } from './store.js';

/** The routes of the HTTP core protocol, over the simulation. */
export function sandboxApp(store: Store, speed: number, logger: Logger): Express {
  const app = express().disable('x-powered-by').disable('etag');

  // Parameters that just fit the API's size limit can grow when they are serialized again: 1e20 becomes 21 digits.
  app.put('/clusters/:id/attempts/:token', express.json({ limit: 8 * LIMITS.bodyBytes }), async (request, response) => {
    const { id, token } = parseAttemptPath(request.params);
    await store.update(id, (state) => {
      if (hasSeenToken(state, token)) return state;
      const now = Date.now();
      return started(state, parseWork(request.body, token, actualMachines(state, now)), speed, now);
    });
    response.status(202).end();
  });

  app.delete('/clusters/:id/attempts/:token', async (request, response) => {
    const { id, token } = parseAttemptPath(request.params);
    await store.update(id, (state) => stopped(state, token, Date.now()));
    response.status(204).end();
  });

  app.get('/clusters/:id/attempts/:token/logs', async (request, response) => {
    const { id, token } = parseAttemptPath(request.params);
    const attempt = (await store.read(id)).attempts.find((each) => each.token === token);
    if (!attempt) throw new HttpError(404, 'not-found', 'The sandbox has no such attempt.');
    response.type('text/plain').send(logOf(attempt, Date.now()));
  });

  app.get('/clusters/:id', async (request, response) => {
    const id = parseClusterId(request.params);
    const state = await (request.get('Dogwatch-Read') === 'resync' ? store.update(id, resynced) : store.read(id));
    const now = Date.now();
    const facts = factsOf(state, now);
    if (!facts) throw new HttpError(404, 'not-found', 'The sandbox has no such cluster.');
    response.json({ ...facts, link: linkTo(id, request), attempts: attemptsOf(state, now) });
  });

  app.get('/clusters/:id/kubeconfig', async (request, response) => {
    const id = parseClusterId(request.params);
    const facts = factsOf(await store.read(id), Date.now());
    if (!facts?.ready)
      throw new HttpError(404, 'not-found', 'The sandbox has no such cluster, or the cluster is not ready.');
    response.type('application/yaml').send(simulatedKubeconfig(id));
  });

  app.get('/clusters', async (request, response) => {
    const { cursor } = validate(listQuery, request.query, 'invalid-request');
    const paged = cursor !== undefined || request.get('Dogwatch-Read') === 'list';
    const { items, nextCursor } = await (paged ? listPage(store, cursor) : listEverySeen(store));
    const linked = items.map((item) => ('ready' in item ? { ...item, link: linkTo(item.id, request) } : item));
    response.json({ items: linked, nextCursor });
  });

  app.use(changeRoutes(store, speed));

  app.get('/healthz', (_request, response) => {
    response.json({ status: 'ok', simulated: true });
  });

  app.use(() => {
    throw new HttpError(404, 'no-such-route', 'The sandbox has no such route. Try GET /clusters.');
  });
  return app.use(errorHandler(logger));
}

/** The sandbox's own page for a cluster, which lists its attempts. */
function linkTo(id: string, request: Request): string {
  return `${request.protocol}://${request.host}/clusters/${id}`;
}

function errorHandler(logger: Logger): ErrorRequestHandler {
  return (error: Error & { status?: number }, _request, response, next) => {
    if (response.headersSent) return next(error);
    const { status = 500, message } = error;
    if (status >= 500) logger.error({ err: error }, 'the sandbox failed a request');
    const defaultCode = status >= 500 ? 'internal' : 'invalid-request';
    response.status(status).json({ code: error instanceof HttpError ? error.code : defaultCode, message });
  };
}
