// The HTTP server around the Express app.
import { createServer, IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Express } from 'express';
import { HTTP_LIMITS } from '../process/http-limits.js';
import { ApiError, PROBLEM_TYPE, problemOf } from './problem.js';
import { type ProblemCode, PROBLEMS } from './responses.js';

const NODE_REFUSALS: Record<string, ProblemCode> = {
  ERR_HTTP_REQUEST_TIMEOUT: 'too-slow',
  HPE_HEADER_OVERFLOW: 'headers-too-large',
};

export function serverOf(app: Express): Server {
  // Express swaps the prototype of every request and response, which slows all code that touches them. Instances of
  // these classes have the right prototype from the start.
  class Request extends IncomingMessage {}
  class Response<T extends IncomingMessage> extends ServerResponse<T> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];

  const options = { ...HTTP_LIMITS, IncomingMessage: Request, ServerResponse: Response };
  return createServer(options, app).on('clientError', (error, socket) => {
    if (socket.writable) socket.write(rawResponseFor(error));
    socket.destroy();
  });
}

/** Node refuses some requests before Express sees them. By default, its responses to those have no body. */
function rawResponseFor({ code, message }: NodeJS.ErrnoException): string {
  const known = NODE_REFUSALS[code ?? ''];
  const problem = problemOf(
    known
      ? new ApiError(known, PROBLEMS[known].meaning)
      : new ApiError('invalid', `The request is not valid HTTP: ${message}`),
  );
  const body = `${JSON.stringify(problem)}\n`;
  return [
    `HTTP/1.1 ${problem.status} ${problem.title}`,
    `Content-Type: ${PROBLEM_TYPE}`,
    `Content-Length: ${Buffer.byteLength(body)}`,
    'Connection: close',
    '',
    body,
  ].join('\r\n');
}
