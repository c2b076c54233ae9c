import { z } from 'zod';
import { baseUrl } from './fields/url.js';
import { requestsPerMinute } from './tokens.js';

const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Over plain HTTP, anyone on the network could swap the issuer's keys for their own. */
export function isSecureUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === 'https:' || (url?.protocol === 'http:' && LOOPBACK_HOST.test(url.hostname));
}

const text = z
  .string({ error: ({ input }) => (input === undefined ? 'is required' : 'must be text; put it in quotes') })
  .min(1, 'must not be empty');

export const oidcSchema = z.strictObject({
  issuer: baseUrl('anyone can see this URL')
    .refine(isSecureUrl, 'must be an https:// URL, unless it is on loopback')
    .refine((url) => !url.includes('/.well-known/'), 'must be the issuer itself, without "/.well-known/…"'),
  audience: text,
  /** Without it, the API accepts JWTs, and the console offers no single sign-on. */
  clientId: text.optional(),
  tenantClaim: text.default('tenant'),
  roleClaim: text.default('role'),
  nameClaim: text.optional(),
  staffTenant: text.optional(),
  /** What the console adds to its authorization request, such as `scope`, `resource` or `audience`. */
  authorizationParameters: z.record(z.string(), text).default({}),
  requestsPerMinute,
});

export type OidcConfig = z.output<typeof oidcSchema>;
