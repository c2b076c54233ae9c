import { z } from 'zod';
import { variableName } from './fields/secrets.js';
import { httpUrl } from './fields/url.js';
import { tenantName } from './fields/core.js';

const webhook = z.strictObject({
  url: httpUrl('the signature already identifies the sender'),
  secretEnv: variableName,
  tenant: tenantName.optional(),
});

export const webhooksSchema = z.array(webhook, 'must be a list').max(20, 'must hold at most 20 endpoints').nullish();

export type WebhookConfig = z.output<typeof webhook>;
