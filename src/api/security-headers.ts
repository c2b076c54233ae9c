import type { RequestHandler, Response } from 'express';
import helmet from 'helmet';
import type { Issuer } from './access/issuer.js';

/** The console may load its own files, call this API and finish a sign-in at the issuer, and nothing else. */
export function securityHeaders(issuer?: Issuer): RequestHandler[] {
  const directives = {
    ...Object.fromEntries(['script-src', 'style-src', 'img-src'].map((kind) => [kind, "'self'"])),
    'connect-src': [(_request: unknown, response: unknown) => connectSources(response as Response)],
    ...Object.fromEntries(
      ['default-src', 'base-uri', 'form-action', 'frame-ancestors'].map((kind) => [kind, "'none'"]),
    ),
    'require-trusted-types-for': "'script'",
  };
  const headers = helmet({ contentSecurityPolicy: { useDefaults: false, directives } });
  return issuer?.config.clientId ? [findTokenEndpoint(issuer), headers] : [headers];
}

/** The token endpoint need not be on the issuer's origin. The console still loads while the issuer is down. */
function findTokenEndpoint(issuer: Issuer): RequestHandler {
  return async ({ path }, response, next) => {
    if (path === '/' || path === '/index.html') {
      const found = await issuer.discover().catch(() => undefined);
      response.locals.tokenOrigin = URL.parse(found?.metadata.token_endpoint ?? issuer.config.issuer)?.origin;
    }
    next();
  };
}

function connectSources({ locals }: Response): string {
  return ["'self'", locals.tokenOrigin].filter(Boolean).join(' ');
}
