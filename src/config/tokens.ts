import { z } from 'zod';
import { DNS_LABEL } from '../rule/limits.js';
import { ConfigError, mapAll } from './fields/config-error.js';
import { secretIn, variableName } from './fields/secrets.js';

/** Each may do all that the ones before it may. */
export const ROLES = ['viewer', 'autoscaler', 'operator'] as const;
export type Role = (typeof ROLES)[number];

const RATE = 'must be a whole number, 1 or more';

export const tenantName = z.string().regex(DNS_LABEL, 'must be a DNS label: at most 63 of a-z, 0-9 and inner hyphens');

const token = z.strictObject({
  name: z.string().regex(/^[\w.@-]{1,100}$/, 'must be 1 to 100 letters, digits and . _ @ -'),
  tenant: tenantName.default('default'),
  role: z.enum(ROLES, `must be one of ${ROLES.join(', ')}`),
  tokenEnv: variableName,
  requestsPerMinute: z.int(RATE).min(1, RATE).default(3000),
});

export const tokensSchema = z
  .array(token, 'must be a list')
  .superRefine((tokens, context) => {
    for (const [index, { name, tenant }] of tokens.entries()) {
      if (tokens.findIndex((other) => other.name === name && other.tenant === tenant) === index) continue;
      context.addIssue({ code: 'custom', path: [index, 'name'], message: `tenant ${tenant} has a token of this name` });
    }
  })
  .nullish();

export type TokenConfig = z.output<typeof token>;
export type Token = TokenConfig & { secret: string };

/** Throws a `ConfigError` that names each secret that is missing, or that could be either of two tokens. */
export function readTokens(configs: TokenConfig[]): Token[] {
  const holders = new Map<string, number>();
  return mapAll(configs, (config, index) => {
    const key = `tokens[${index}].tokenEnv`;
    const secret = secretIn(key, config.tokenEnv);
    if (holders.has(secret)) throw new ConfigError(`${key}: has the same value as tokens[${holders.get(secret)}]`);
    holders.set(secret, index);
    return { ...config, secret };
  });
}
