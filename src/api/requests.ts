// The request schemas. This file does not import Express, so that a client can use its types.
import { z } from 'zod';
import { KINDS } from '../rule/kinds.js';
import { DNS_LABEL, LIMITS, nestsWithin } from '../rule/limits.js';
import { REQUEST_TRIGGERS } from '../rule/status.js';
import { VERSION_PATTERN } from '../rule/version.js';

export const name = z
  .string()
  .regex(DNS_LABEL, 'must be a DNS label: 1 to 63 of a-z, 0-9 and "-", with no "-" at either end')
  .meta({ maxLength: 63 });

/** A name that a core or a portal chose, which need not be a DNS label. */
function freeText(maxLength: number, minLength = 1): z.ZodString {
  return (
    z
      .string()
      .min(minLength)
      .max(maxLength)
      // The document cannot use \p{Cc}, which the regular expressions of many languages lack.
      // eslint-disable-next-line no-control-regex
      .regex(/^[^\x00-\x1f\x7f-\x9f]*$/, 'must have no control characters')
      .refine((text) => !/\p{Surrogate}/u.test(text), 'must be valid Unicode')
  );
}

/** An adopted cluster's groups are named by its core. */
const groupName = freeText(LIMITS.externalId);

const size = z.int().min(0).max(LIMITS.workers);

const core = z.string().min(1).optional().describe('A configured core. The default is the first.');

/** The object is validated but never copied, so that a key such as "__proto__" stays plain data. */
const parameters = z
  .custom<Record<string, unknown>>(
    (value) => typeof value === 'object' && value !== null && !Array.isArray(value),
    'must be an object',
  )
  .refine((value) => nestsWithin(value, LIMITS.parameterDepth), `must nest at most ${LIMITS.parameterDepth} levels`)
  .meta({
    type: 'object',
    description: `Passed to the core unchanged. At most ${LIMITS.parameterDepth} levels deep. Temporal stores the parameters, so do not include secrets.`,
  });

const group = z
  .strictObject({
    name,
    workers: size,
    min: size.default(0),
    max: size.default(LIMITS.workers),
    autoscaled: z
      .boolean()
      .optional()
      .describe("Hand the group to its core's autoscaler. It starts at `min`, which `workers` must equal."),
    parameters: parameters.optional(),
  })
  .superRefine(({ workers, min, max, autoscaled }, context) => {
    if (min > max) context.addIssue({ code: 'custom', path: ['min'], message: `${min} is above max ${max}` });
    else if (workers < min || workers > max) {
      const message = `${workers} is outside min ${min} and max ${max}`;
      context.addIssue({ code: 'custom', path: ['workers'], message });
    } else if (autoscaled && workers !== min) {
      context.addIssue({ code: 'custom', path: ['workers'], message: `must equal min ${min} in an autoscaled group` });
    }
  })
  .describe('A group of worker nodes, with min <= workers <= max.');

const groups = z
  .array(group)
  .min(1)
  .max(LIMITS.groups)
  .superRefine((list, context) => {
    const repeat = list.findIndex((one, index) => list.findIndex((other) => other.name === one.name) < index);
    if (repeat >= 0) context.addIssue({ code: 'custom', path: [repeat, 'name'], message: 'repeats an earlier group' });
  })
  .describe('Each group must have a different name.');

export const createRequest = z
  .strictObject({
    name,
    workers: size.optional().describe('Short for one group named "default".'),
    groups: groups.optional(),
    core,
    version: z.string().min(1).max(100).nullable().default(null).describe('The Kubernetes version, for the core.'),
    parameters: parameters.default(() => ({})),
  })
  .refine((request) => (request.workers === undefined) !== (request.groups === undefined), {
    path: ['workers'],
    message: 'send exactly one of "workers" and "groups"',
  })
  .meta({ oneOf: [{ required: ['workers'] }, { required: ['groups'] }], examples: [{ name: 'shop', workers: 3 }] });

export const scaleRequest = z
  .strictObject({
    group: groupName.optional().describe('May be left out when the cluster has one group.'),
    workers: size.describe("The absolute size, within the group's min and max."),
    trigger: z.enum(REQUEST_TRIGGERS).default('manual'),
    supersede: z
      .boolean()
      .default(false)
      .describe('Replace a scale whose clock is still running, or a provision that is in failed or error.'),
    expectedWorkers: z
      .int()
      .min(0)
      .optional()
      .describe("Refuse the scale unless the core reports this as the group's `desired`, or else as its `total`."),
  })
  .meta({ examples: [{ workers: 13 }] });

const SUPERSEDE = 'Replace a scale whose clock is still running.';

export const groupRequest = z
  .strictObject({
    workers: size
      .optional()
      .describe('The absolute size. A new group needs it, and an autoscaled group that exists keeps its own size.'),
    min: size.optional().describe('0 for a new group.'),
    max: size.optional().describe(`${LIMITS.workers} for a new group.`),
    autoscaled: z.boolean().optional().describe("Hand the group to its core's autoscaler, or take it back."),
    parameters: parameters.optional(),
    supersede: z.boolean().default(false).describe(SUPERSEDE),
  })
  .refine((request) => Object.keys(request).length > 1, {
    path: ['workers'],
    message: 'send it, or one of "min", "max", "autoscaled" and "parameters"',
  })
  .meta({
    anyOf: ['workers', 'min', 'max', 'autoscaled', 'parameters'].map((field) => ({ required: [field] })),
    examples: [{ workers: 2, max: 8, parameters: { machineType: 'gpu-large' } }],
  });

export const upgradeRequest = z
  .strictObject({
    version: z
      .string()
      .regex(VERSION_PATTERN, 'must be a Kubernetes version, such as v1.35.0')
      .describe('The Kubernetes version, which must not be lower than the one that the cluster runs.'),
  })
  .meta({ examples: [{ version: 'v1.35.0' }] });

/** A URL would resolve these, and an HTTP core would be asked for another path. */
const DOT_SEGMENTS = ['.', '..'];

export const adoptRequest = z
  .strictObject({
    externalId: freeText(LIMITS.externalId)
      .refine((id) => !DOT_SEGMENTS.includes(id), 'must not be "." or ".."')
      .meta({ not: { enum: DOT_SEGMENTS }, description: 'The id by which the core knows the cluster.' }),
    core,
  })
  .meta({ examples: [{ externalId: 'c-1042' }] });

export const retryRequest = z.strictObject({
  attempt: z.int().min(1).optional().describe('Refuse the retry unless this attempt is the current one.'),
});

export const emptyObject = z.strictObject({});

export const clusterPath = z.object({ name: name.describe("The cluster's name.") });
export const groupPath = clusterPath.extend({
  group: groupName.describe("The group's name. A new one is a DNS label."),
});
export const operationPath = z.object({ id: z.uuid().describe("The operation's id.") });

export const TENANT_HEADER = 'Dogwatch-Tenant';
export const ACTOR_HEADER = 'Dogwatch-Actor';

/** Every route that needs a sign-in takes these. */
export const callerHeaders = z.object({
  [TENANT_HEADER]: name
    .optional()
    .describe('The tenant that the request is for. Staff may name any tenant, and any other token only its own.'),
  [ACTOR_HEADER]: freeText(LIMITS.actor, 0)
    .optional()
    .describe('The end user for whom the caller acts. Events show it as `actor`. Dogwatch does not verify it.'),
});

export const keyHeader = z.object({
  'Idempotency-Key': z
    .string()
    .regex(/^[ -~]{1,255}$/, 'must be 1 to 255 printable ASCII characters')
    .optional()
    .describe('The same key and request return the same operation. The same key with a different request gets 422.'),
});

/** A number in a query arrives as text. */
export function digits(schema: z.ZodInt): z.ZodType<number> {
  return z.preprocess((text) => (typeof text === 'string' && /^\d+$/.test(text) ? Number(text) : text), schema);
}

export const logsQuery = z.strictObject({
  attempt: digits(z.int().min(1)).optional().describe('The default is the current attempt.'),
});

export const waitQuery = z.strictObject({
  after: digits(z.int().min(0))
    .optional()
    .describe('Delay the response until `revision` is above this value, the operation is final, or `wait` has passed.'),
  wait: digits(z.int().min(0).max(LIMITS.wait)).default(25).describe('With `after`, the longest wait in seconds.'),
});

export const removeGroupQuery = z.strictObject({
  supersede: z
    .preprocess((text) => (text === 'true' || text === 'false' ? text === 'true' : text), z.boolean())
    .default(false)
    .describe(SUPERSEDE),
});

export const deadlinesQuery = z.strictObject({
  kind: z.enum(KINDS).default('scale'),
  add: digits(size).default(0).describe('How many worker nodes a scale adds, or an upgrade replaces.'),
  group: groupName.optional().describe('The group of a scale, which may have timeouts of its own.'),
  core,
});

export type CreateRequest = z.input<typeof createRequest>;
export type ScaleRequest = z.input<typeof scaleRequest>;
export type GroupRequest = z.input<typeof groupRequest>;
export type UpgradeRequest = z.input<typeof upgradeRequest>;
export type AdoptRequest = z.input<typeof adoptRequest>;
export type RetryRequest = z.input<typeof retryRequest>;
export type DeadlinesQuery = Partial<z.output<typeof deadlinesQuery>>;
