import { z } from 'zod';
import { DNS_LABEL } from '../../rule/limits.js';
import { clusterApiSchema } from '../cluster-api/config.js';
import { commandSchema } from '../command/config.js';
import { duration } from '../../config/fields/duration.js';
import { variableName } from '../../config/fields/secrets.js';
import { timeoutsSchema } from '../../config/fields/timeouts.js';
import { baseUrl } from '../../config/fields/url.js';

/** The limit on one call to a core, in real time. */
export const CALL_TIMEOUT = 10_000;

const http = z.strictObject({
  type: z.literal('http'),
  url: baseUrl('use tokenEnv'),
  tokenEnv: variableName.optional(),
  timeout: duration.default(CALL_TIMEOUT),
  timeouts: timeoutsSchema,
});

const sandbox = z.strictObject({ type: z.literal('sandbox'), timeouts: timeoutsSchema });

const core = z.discriminatedUnion('type', [http, sandbox, clusterApiSchema, commandSchema]);

/** The first core is the default, and JavaScript would move a name made of digits to the front. */
const coreName = z
  .string()
  .refine(
    (name) => DNS_LABEL.test(name) && /^[a-z]/.test(name),
    "a core's name must begin with a letter and be a DNS label: at most 63 of a-z, 0-9 and inner hyphens",
  );

export const coresSchema = z.record(coreName, core).nullish();

/** Its `timeouts` are as written. The ones in force are in the policy. */
export type CoreConfig = z.output<typeof core>;
