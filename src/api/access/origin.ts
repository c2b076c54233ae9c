// With no sign-in, anyone who reaches the port has full access, and every web page in the user's browser can reach it.
import { isIP } from 'node:net';
import type { RequestHandler } from 'express';
import { ApiError } from '../problem.js';

export function ownOriginOnly(hosts: string[]): RequestHandler {
  const names = new Set(['localhost', ...hosts.map((host) => host.toLowerCase())]);
  return (request, _response, next) => {
    const { host = '', origin } = request.headers;
    // DNS rebinding: a web page can point its own host name at this machine, and is then same-origin. A page cannot do
    // that with an IP address.
    const name = URL.parse(`http://${host}`)?.hostname ?? '';
    if (!names.has(name) && !isIP(name.replace(/^\[|\]$/g, ''))) {
      const hint = 'Configure tokens or oidc, or name the host with --allow-host.';
      throw new ApiError(
        'forbidden',
        `Host: with no sign-in configured, only localhost and IP addresses are served. ${hint}`,
      );
    }
    if (origin !== undefined && URL.parse(origin)?.host !== host.toLowerCase()) {
      throw new ApiError(
        'forbidden',
        'Origin: with no sign-in configured, a web page on another origin is not served.',
      );
    }
    next();
  };
}
