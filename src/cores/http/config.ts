import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { featuresSchema } from '../../config/fields/features.js';
import { coreFields, flag } from '../../config/fields/core.js';
import { variableName } from '../../config/fields/secrets.js';
import { baseUrl } from '../../config/fields/url.js';

/** This timeout is in real time, so `speed` does not shorten it. */
export const DEFAULT_CALL_TIMEOUT_MS = 10_000;

export const httpSchema = z.strictObject({
  type: z.literal('http'),
  url: baseUrl('use tokenEnv'),
  tokenEnv: variableName.optional(),
  timeout: duration.default(DEFAULT_CALL_TIMEOUT_MS),
  features: featuresSchema.nullish(),
  allowNoGroups: flag,
  ...coreFields,
});

export type HttpConfig = z.output<typeof httpSchema>;
