import { z } from 'zod';
import { STATUSES } from '../rule/status.js';
import { ConfigError } from './fields/config-error.js';
import { tenantName } from './fields/core.js';
import { secretIn, variableName } from './fields/secrets.js';
import { httpUrl } from './fields/url.js';

const FORMATS = ['standard', 'slack'] as const;
export type WebhookFormat = (typeof FORMATS)[number];

const endpointUrl = httpUrl('the signature already identifies the sender');

const webhook = z
  .strictObject({
    url: endpointUrl.optional(),
    urlEnv: variableName.optional(),
    format: z.enum(FORMATS, `must be ${FORMATS.join(' or ')}`).default('standard'),
    secretEnv: variableName.optional(),
    previousSecretEnv: variableName.optional(),
    tenant: tenantName.optional(),
    statuses: z
      .array(z.enum(STATUSES, `must be one of ${STATUSES.join(', ')}`), 'must be a list')
      .min(1, 'must name a status. Leave the key out for every status')
      .optional(),
  })
  .refine(({ url, urlEnv }) => (url === undefined) !== (urlEnv === undefined), 'must have either url or urlEnv')
  .refine(({ format, secretEnv }) => format !== 'standard' || secretEnv !== undefined, {
    path: ['secretEnv'],
    error: 'is required, unless the format is slack',
  })
  .refine(({ format, secretEnv }) => format !== 'slack' || secretEnv === undefined, {
    path: ['secretEnv'],
    error: 'must be left out, because a Slack message is not signed. Name the variable of the URL in urlEnv',
  })
  .refine(({ secretEnv, previousSecretEnv }) => secretEnv !== undefined || previousSecretEnv === undefined, {
    path: ['previousSecretEnv'],
    error: 'must be left out, because there is no secretEnv',
  });

export const webhooksSchema = z.array(webhook, 'must be a list').max(20, 'must hold at most 20 endpoints').nullish();

export type WebhookConfig = z.output<typeof webhook>;

/** The error never quotes the URL, which is a secret. */
export function urlOf({ url, urlEnv = '' }: WebhookConfig, index: number): string {
  if (url !== undefined) return url;
  const key = `webhooks[${index}].urlEnv`;
  const { data, error } = endpointUrl.safeParse(secretIn(key, urlEnv));
  if (error) throw new ConfigError(`${key}: ${urlEnv} ${error.issues[0]?.message}`);
  return data;
}
