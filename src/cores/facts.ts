// Validates facts that arrive as JSON. A malformed fact from 0.1's contract fails the read. Any later fact is ignored
// if it has another shape, because a core written for 0.1 may use the same name for something else.
import { z } from 'zod';
import type { Facts, Failure } from '../rule/facts.js';
import { LIMITS, nestsWithin, truncate } from '../rule/limits.js';

const MAX_VERSION_LENGTH = 100;
const MAX_LINK_LENGTH = 1000;

const count = z.int().min(0);
const failure = z.object({ token: z.string(), code: z.string(), message: z.string() });
/** A version is sent back in jobs, so one that is too long is ignored instead of truncated. */
const version = z.string().min(1).max(MAX_VERSION_LENGTH);
/** Python and PostgreSQL print a space for the T, and `date` an offset with no colon. A time with no zone is ignored. */
const timestamp = z
  .string()
  .transform((text) =>
    text.replace(/^(.{10}) /, '$1T').replace(/([+-]\d\d)(\d\d)?$/, (_, hours, minutes = '00') => `${hours}:${minutes}`),
  )
  .pipe(z.iso.datetime({ offset: true }))
  .transform((text) => new Date(text).toISOString());
const parameters = z
  .record(z.string(), z.unknown())
  .refine((value) => nestsWithin(value, LIMITS.parameterDepth) && JSON.stringify(value).length <= LIMITS.bodyBytes);
/** A link is shown in browsers and terminals, so it is stored in its escaped form. */
const link = z
  .url({ protocol: /^https?$/ })
  .transform((text) => new URL(text))
  .refine(({ username, password, href }) => !username && !password && href.length <= MAX_LINK_LENGTH)
  .transform(({ href }) => href);

type Lenient<T> = z.ZodOptional<z.ZodType<T | undefined>>;

export function ifValid<T>(schema: z.ZodType<T>): Lenient<T> {
  return schema.optional().catch(undefined).optional();
}

/** One malformed item does not hide the others. */
function validItems<T>(item: z.ZodType<T>): Lenient<T[]> {
  return ifValid(z.array(ifValid(item)).transform((items) => items.filter((each) => each !== undefined)));
}

const group = z.object({
  ready: count,
  total: count,
  desired: ifValid(count),
  min: ifValid(count),
  max: ifValid(count),
  autoscaled: ifValid(z.boolean()),
  upToDate: ifValid(count),
  parameters: ifValid(parameters),
});

/** Unknown fields are dropped, so a core may report more than Dogwatch reads. */
const factsSchema: z.ZodType<Facts> = z.object({
  ready: z.boolean(),
  provisioned: ifValid(z.boolean()),
  groups: z.record(z.string(), group),
  message: z.string().nullish(),
  failure: failure.nullish(),
  failures: validItems(failure),
  running: validItems(z.string()),
  deleting: ifValid(z.boolean()),
  version: ifValid(version),
  desiredVersion: ifValid(version),
  controlPlane: ifValid(z.object({ total: count, upToDate: count })),
  createdAt: ifValid(timestamp),
  deletedAt: ifValid(timestamp),
  parameters: ifValid(parameters),
  link: ifValid(link),
});

/** Throws an error that names the first invalid field. */
export function factsFrom(value: unknown): Facts {
  const result = factsSchema.safeParse(value);
  if (result.success) return result.data;
  throw new Error(`The core's facts are malformed: ${firstProblem(result.error)}`);
}

export function firstProblem({ issues }: z.ZodError): string {
  const [problem = ''] = issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'body'}: ${message}`);
  return truncate(problem, 270);
}

/** The `failure` of a body that reports an absent cluster, if it has a valid one. */
export function failureFrom(value: unknown): Failure | undefined {
  return z.object({ failure }).safeParse(value).data?.failure;
}
