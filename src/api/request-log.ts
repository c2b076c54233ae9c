import type { RequestHandler, Response } from 'express';
import type { Level, Logger } from 'pino';
import { grantOf, principalOf } from './access/guards.js';

/** Logs one line for each request. Headers, queries and bodies may hold secrets, so they are left out. */
export function requestLog(logger: Logger): RequestHandler {
  return ({ method, path }, response, next) => {
    const began = performance.now();
    response.on('close', () => {
      const status = response.headersSent ? response.statusCode : undefined;
      const ms = Math.round(performance.now() - began);
      const err: unknown = response.locals.error;
      logger[levelOf(method, status)](
        { method, path, status, ms, ...callerOf(response), err },
        status ? 'request' : 'request abandoned',
      );
    });
    next();
  };
}

function callerOf(response: Response): object {
  const { name, subject, staff, tenant: own } = principalOf(response) ?? {};
  const { tenant = own, actor } = grantOf(response)?.caller ?? {};
  return { ...(name && { tenant, by: name, subject, ...(staff && { staff }) }), actor };
}

function levelOf(method: string, status: number | undefined): Level {
  if (status === 500) return 'error';
  if (status === 503) return 'warn';
  return method === 'GET' && status === 200 ? 'debug' : 'info';
}
