import type { RequestHandler } from 'express';
import type { Level, Logger } from 'pino';
import { grantOf, identityOf } from './access.js';

/** Logs one line for each request. Headers, queries and bodies may hold secrets, so they are left out. */
export function requestLog(logger: Logger): RequestHandler {
  return ({ method, path }, response, next) => {
    const began = performance.now();
    response.on('close', () => {
      const status = response.headersSent ? response.statusCode : undefined;
      const ms = Math.round(performance.now() - began);
      const identity = identityOf(response);
      const tenant = grantOf(response)?.caller.tenant ?? identity?.tenant;
      const caller = identity?.name && { tenant, by: identity.name, ...(identity.staff && { staff: true }) };
      const err: unknown = response.locals.error;
      logger[levelOf(method, status)](
        { method, path, status, ms, ...caller, err },
        status ? 'request' : 'request abandoned',
      );
    });
    next();
  };
}

function levelOf(method: string, status: number | undefined): Level {
  if (status === 500) return 'error';
  if (status === 503) return 'warn';
  return method === 'GET' && status === 200 ? 'debug' : 'info';
}
