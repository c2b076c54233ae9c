// With no tokens, reaching the port is all it takes, and every web page in the user's browser can reach it.
import { isIP } from 'node:net';
import type { RequestHandler } from 'express';
import { ApiError } from './problem.js';

export function ownOriginOnly(hosts: string[]): RequestHandler {
  const names = new Set(['localhost', ...hosts.map((host) => host.toLowerCase())]);
  return (request, _response, next) => {
    const { host = '', origin } = request.headers;
    // A page can point a name of its own at this machine, and is then same-origin. It cannot do that with an address.
    const name = URL.parse(`http://${host}`)?.hostname ?? '';
    if (!names.has(name) && !isIP(name.replace(/^\[|\]$/g, ''))) {
      const hint = 'Configure tokens, or name the host with --allow-host.';
      throw new ApiError('forbidden', `Host: with no tokens, only localhost and IP addresses are served. ${hint}`);
    }
    if (origin !== undefined && URL.parse(origin)?.host !== host.toLowerCase()) {
      throw new ApiError('forbidden', 'Origin: with no tokens, a web page on another origin is not served.');
    }
    next();
  };
}
