import { z } from 'zod';
import { KINDS } from '../rule/kinds.js';
import { DNS_LABEL, LIMITS } from '../rule/limits.js';
import { type Bounds, FATES, type Work } from './state.js';

/** An error that is sent as `{code, message}`. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A cluster's id is its file name, so this pattern also keeps the file inside the sandbox's folder. */
const urlSafe = z
  .string()
  .regex(/^[\w~-][\w.~-]*$/, 'must be letters, digits and "-_.~", and must not begin with a dot');
export const clusterId = urlSafe.max(200);
const clusterPath = z.object({ id: clusterId });
const attemptPath = clusterPath.extend({ token: urlSafe.max(500) });

/** The version of a cluster whose provision names none. */
export const DEFAULT_VERSION = 'v1.34.3';

const ranges = z.record(z.string(), z.object({ min: z.int().min(0), max: z.int().min(0) }));

/** Only the bounds are read from a job's `spec`, because the sandbox knows the sizes of its other groups. */
const startBody = z.object({
  kind: z.enum(KINDS),
  attempt: z.int().min(1).default(1),
  tenant: z.string(),
  name: z.string(),
  version: z.string().nullish(),
  parameters: z.record(z.string(), z.unknown()).nullish(),
  groups: z.record(z.string().regex(DNS_LABEL), z.int().min(0).max(LIMITS.workers)),
  spec: z.object({ groups: ranges }).optional().catch(undefined),
  autoscaled: ranges.nullish(),
});

export const fate = z.enum(FATES, `must be one of ${FATES.join(', ')}`).optional();
const fates = z.strictObject({ provision: fate, scale: fate, upgrade: fate, delete: fate });
const withFates = z.object({ parameters: z.object({ sandbox: fates.nullish() }).nullish() });

export function parseClusterId(params: unknown): string {
  return validate(clusterPath, params, 'invalid-request').id;
}

export function parseAttemptPath(params: unknown): { id: string; token: string } {
  return validate(attemptPath, params, 'invalid-request');
}

/** The work that a start asks for, given whether its cluster exists. */
export function parseWork(body: unknown, token: string, exists: boolean): Work {
  const { kind, attempt, tenant, name, version, groups, spec, autoscaled } = validate(
    startBody,
    body,
    'invalid-request',
  );
  const work: Work = { token, kind, tenant, name, groups, fate: 'ok' };
  if (kind === 'provision') {
    work.version = version ?? DEFAULT_VERSION;
    work.bounds = boundsOf(spec?.groups ?? {}, autoscaled ?? {});
  }
  // A cluster whose provision was refused for invalid fates still has those parameters, and must be deletable.
  if (kind === 'delete' && !exists) return work;
  const chosen = validate(withFates, body, 'invalid-fate').parameters?.sandbox?.[kind];
  if (kind === 'scale' && !exists)
    throw new HttpError(409, 'no-such-cluster', 'The sandbox has no such cluster to scale.');
  return attempt === 1 && chosen ? { ...work, fate: chosen } : work;
}

function boundsOf(all: Bounds, autoscaled: Bounds): Bounds {
  const marked = Object.entries(autoscaled).map(([name, range]) => [name, { ...range, autoscaled: true }] as const);
  return { ...all, ...Object.fromEntries(marked) };
}

export function validate<T>(schema: z.ZodType<T>, value: unknown, code: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'body'}: ${message}`);
  throw new HttpError(400, code, problems.slice(0, 5).join('; '));
}
