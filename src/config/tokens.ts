import { z } from 'zod';
import { ALL_TENANTS } from '../rule/limits.js';
import { ConfigError, mapAll } from './fields/config-error.js';
import { tenantName } from './fields/core.js';
import { secretIn, variableName } from './fields/secrets.js';

/** Each role may do everything that the roles before it may do. */
export const ROLES = ['viewer', 'autoscaler', 'operator'] as const;
export type Role = (typeof ROLES)[number];

const RATE_MESSAGE = 'must be a whole number, 1 or more';
const TENANT_MESSAGE = `must be a DNS label: at most 63 of a-z, 0-9 and inner hyphens, or "${ALL_TENANTS}" for staff`;

const token = z.strictObject({
  name: z.string().regex(/^[\w.@-]{1,100}$/, 'must be 1 to 100 letters, digits and . _ @ -'),
  tenant: z
    .string(TENANT_MESSAGE)
    .refine((tenant) => tenant === ALL_TENANTS || tenantName.safeParse(tenant).success, TENANT_MESSAGE)
    .default('default'),
  role: z.enum(ROLES, `must be one of ${ROLES.join(', ')}`),
  tokenEnv: variableName,
  requestsPerMinute: z.int(RATE_MESSAGE).min(1, RATE_MESSAGE).default(3000),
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

/** Throws a `ConfigError` that names every secret that is missing, or that two tokens share. */
export function readTokens(configs: TokenConfig[]): Token[] {
  const indexBySecret = new Map<string, number>();
  return mapAll(configs, (config, index) => {
    const key = `tokens[${index}].tokenEnv`;
    const secret = secretIn(key, config.tokenEnv);
    if (indexBySecret.has(secret))
      throw new ConfigError(`${key}: has the same value as tokens[${indexBySecret.get(secret)}]`);
    indexBySecret.set(secret, index);
    return { ...config, secret };
  });
}
