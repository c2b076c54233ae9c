import { z } from 'zod';
import { ALL_TENANTS } from '../rule/limits.js';
import { ConfigError, mapAll } from './fields/config-error.js';
import { tenantName } from './fields/core.js';
import { secretIn, secretInFile, variableName } from './fields/secrets.js';
import { ROLES } from './roles.js';

const RATE_MESSAGE = 'must be a whole number, 1 or more';
const TENANT_MESSAGE = `must be a DNS label: at most 63 of a-z, 0-9 and inner hyphens, or "${ALL_TENANTS}" for staff`;

export const requestsPerMinute = z.int(RATE_MESSAGE).min(1, RATE_MESSAGE).default(3000);

const token = z
  .strictObject({
    name: z.string().regex(/^[\w.@-]{1,100}$/, 'must be 1 to 100 letters, digits and . _ @ -'),
    tenant: z
      .string(TENANT_MESSAGE)
      .refine((tenant) => tenant === ALL_TENANTS || tenantName.safeParse(tenant).success, TENANT_MESSAGE)
      .default('default'),
    role: z.enum(ROLES, `must be one of ${ROLES.join(', ')}`),
    tokenEnv: variableName.optional(),
    tokenFile: z.string('must be a path').min(1, 'must be a path').optional(),
    requestsPerMinute,
  })
  .refine(({ tokenEnv, tokenFile }) => (tokenEnv === undefined) !== (tokenFile === undefined), {
    path: ['tokenEnv'],
    message: 'set exactly one of tokenEnv and tokenFile',
  });

export const tokensSchema = z
  .array(token, 'must be a list')
  .superRefine((tokens, context) => {
    const seen = new Set<string>();
    for (const [index, { name, tenant }] of tokens.entries()) {
      const message = `tenant ${tenant} has a token of this name`;
      if (seen.has(`${tenant} ${name}`)) context.addIssue({ code: 'custom', path: [index, 'name'], message });
      seen.add(`${tenant} ${name}`);
    }
  })
  .nullish();

export type TokenConfig = z.output<typeof token>;
export type Token = TokenConfig & { secret: string };

/** Throws a `ConfigError` that names every secret that is missing, or that two tokens share. */
export function readTokens(configs: TokenConfig[]): Token[] {
  const indexBySecret = new Map<string, number>();
  return mapAll(configs, (config, index) => {
    const secret = secretOf(config, index);
    if (indexBySecret.has(secret))
      throw new ConfigError(`${keyOf(config, index)}: has the same value as tokens[${indexBySecret.get(secret)}]`);
    indexBySecret.set(secret, index);
    return { ...config, secret };
  });
}

/** The secret as it is now. Throws a `ConfigError` if there is none. */
export function secretOf(config: TokenConfig, index: number): string {
  const { tokenEnv = '', tokenFile } = config;
  const key = keyOf(config, index);
  return tokenFile === undefined ? secretIn(key, tokenEnv) : secretInFile(key, tokenFile);
}

function keyOf({ tokenFile }: TokenConfig, index: number): string {
  return `tokens[${index}].${tokenFile === undefined ? 'tokenEnv' : 'tokenFile'}`;
}
