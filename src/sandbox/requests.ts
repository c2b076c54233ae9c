import { z } from 'zod';
import { entryOf } from '../rule/facts.js';
import { KINDS } from '../rule/kinds.js';
import { DNS_LABEL, LIMITS } from '../rule/limits.js';
import { parametersOf } from './rollout.js';
import { type Fate, FATES, type Machines, type Settings, type Work } from './state.js';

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

const groupName = z.string().regex(DNS_LABEL);
const parameters = z.record(z.string(), z.unknown());
const settings = z.object({ min: z.int().min(0), max: z.int().min(0), parameters: parameters.optional() });

/** Only a provision's settings are read from `spec`, because the sandbox knows its other groups. */
const startBody = z
  .object({
    kind: z.enum(KINDS),
    attempt: z.int().min(1).default(1),
    tenant: z.string(),
    name: z.string(),
    version: z.string().nullish(),
    parameters: parameters.nullish(),
    groups: z.record(groupName, z.int().min(0).max(LIMITS.workers)),
    spec: z
      .object({ groups: z.record(z.string(), settings) })
      .optional()
      .catch(undefined),
    autoscaled: z.record(z.string(), settings).nullish(),
    change: z.record(groupName, settings.extend({ autoscaled: z.boolean().default(false) })).nullish(),
    remove: z.array(groupName).nullish(),
  })
  .refine(({ kind, version }) => kind !== 'upgrade' || version, { path: ['version'], message: 'an upgrade needs one' });
type StartBody = z.output<typeof startBody>;

export const fate = z.enum(FATES, `must be one of ${FATES.join(', ')}`).optional();
const fates = z.strictObject({ provision: fate, scale: fate, upgrade: fate, delete: fate });
const withFates = z.object({
  parameters: z.object({ sandbox: fates.nullish() }).nullish(),
  groups: z.record(z.string(), z.object({ parameters: z.object({ sandbox: fates.pick({ scale: true }).nullish() }) })),
});

export function parseClusterId(params: unknown): string {
  return validate(clusterPath, params, 'invalid-request').id;
}

export function parseAttemptPath(params: unknown): { id: string; token: string } {
  return validate(attemptPath, params, 'invalid-request');
}

/** The work that a start asks for. `machines` is null if the cluster is absent. */
export function parseWork(body: unknown, token: string, machines: Machines | null): Work {
  const job = validate(startBody, body, 'invalid-request');
  const work = workOf(job, token);
  // A cluster whose provision was refused for invalid fates still has those parameters, and must be deletable.
  if (job.kind === 'delete' && !machines) return work;
  const chosen = fateOf(job, work, machines);
  if (job.kind !== 'provision' && !machines)
    throw new HttpError(409, 'no-such-cluster', `The sandbox has no such cluster to ${job.kind}.`);
  return job.attempt === 1 && chosen ? { ...work, fate: chosen } : work;
}

/** A job as work that goes well. */
export function workOf(job: StartBody, token: string): Work {
  const { kind, tenant, name, version, groups, change, remove } = job;
  const work: Work = { token, kind, tenant, name, groups, fate: 'ok' };
  if (kind === 'scale') return { ...work, ...(change && { bounds: change }), ...(remove && { remove }) };
  if (kind === 'delete') return work;
  return { ...work, version: version ?? DEFAULT_VERSION, ...(kind === 'provision' && { bounds: settingsIn(job) }) };
}

function settingsIn({ spec, autoscaled }: StartBody): Settings {
  const all: Settings = Object.fromEntries(
    Object.entries(spec?.groups ?? {}).map(([name, { min, max, parameters }]) => [name, { min, max, parameters }]),
  );
  const marked = Object.entries(autoscaled ?? {}).map(
    ([name, range]) => [name, { ...entryOf(all, name), ...range, autoscaled: true }] as const,
  );
  return { ...all, ...Object.fromEntries(marked) };
}

/** A group's own fate comes before its cluster's. The order's parameters count, or else those that the group has. */
function fateOf(
  { kind, parameters }: StartBody,
  { groups, bounds = {} }: Work,
  machines: Machines | null,
): Fate | undefined {
  const ofGroups = Object.keys(groups).map(
    (name) => [name, { parameters: entryOf(bounds, name)?.parameters ?? parametersOf(machines, name) }] as const,
  );
  const given = validate(withFates, { parameters, groups: Object.fromEntries(ofGroups) }, 'invalid-fate');
  const own = kind === 'scale' ? Object.values(given.groups)[0]?.parameters.sandbox?.scale : undefined;
  return own ?? given.parameters?.sandbox?.[kind];
}

export function validate<T>(schema: z.ZodType<T>, value: unknown, code: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'body'}: ${message}`);
  throw new HttpError(400, code, problems.slice(0, 5).join('; '));
}
