// The response schemas. This file does not import Express, so that a client can use its types. `satisfies` checks each
// schema against the rule's type, and the route table checks the rule's type against the schema.
import { z } from 'zod';
import { PERMISSIONS, ROLES } from '../config/roles.js';
import { FEATURES } from '../rule/facts.js';
import { GROUP_ACTIONS } from '../rule/groups.js';
import { KINDS } from '../rule/kinds.js';
import { LIMITS } from '../rule/limits.js';
import { HEALTHS } from '../rule/observed.js';
import type { Operation, OperationEvent } from '../rule/operation.js';
import { ACTIONS, CAUSES, CLUSTER_STATUSES, type ClusterStatus, STATUSES, TRIGGERS } from '../rule/status.js';
import { type Cluster, CLUSTER_ACTIONS } from '../rule/view.js';
import type { MaybeStale, Page } from '../service/cluster-service.js';

const time = z.iso.datetime();
const count = z.int().min(0);
const ordinal = z.int().min(1);
const stale = z
  .literal(true)
  .optional()
  .describe('No Temporal worker answered, or the workflow is paused. This is the last stored state.');
const link = z.string().optional().describe("Only for staff: the core's own page, as an http or https URL.");
const reason = z.object({ code: z.string(), message: z.string() });
const groupCounts = z.object({
  ready: count,
  total: count,
  desired: count.optional().describe('The size that the core is working towards, if it says.'),
});
const groupBounds = z.object({ min: count, max: count, autoscaled: z.boolean().optional() });
const groupSettings = groupBounds.extend({
  parameters: z.record(z.string(), z.unknown()).optional().describe('Only those that were ordered through Dogwatch.'),
});
const controlPlane = z.object({ total: count, upToDate: count });

const observed = z.object({
  snapshot: z
    .object({
      at: time,
      exists: z.boolean(),
      ready: z.boolean(),
      provisioned: z.boolean().optional(),
      groups: z.record(z.string(), groupCounts.extend({ ...groupBounds.partial().shape, upToDate: count.optional() })),
      deleting: z.boolean().optional(),
      version: z.string().optional(),
      desiredVersion: z.string().optional(),
      controlPlane: controlPlane.optional(),
      createdAt: time.optional(),
      deletedAt: time.optional(),
      place: z.string().optional().describe('A hash of where the config pointed when the cluster was last seen.'),
      absentFrom: z.string().optional().describe('The same hash for this read, if it found the cluster absent.'),
    })
    .optional()
    .describe("The core's last answer."),
  failedAt: time.optional().describe('When a later read failed.'),
});

export const event = z.object({
  sequence: ordinal.describe('Counts from 1. A gap shows where old events were dropped.'),
  at: time.describe('When the event happened. For a timer, this is the deadline.'),
  attempt: ordinal,
  status: z.enum(STATUSES),
  cause: z.enum(CAUSES),
  by: z.string().optional().describe('The name of the API token that acted, or of the user who signed in with OIDC.'),
  actor: z.string().optional().describe('The end user, as the caller named them in `Dogwatch-Actor`.'),
  reason: reason.optional(),
}) satisfies z.ZodType<OperationEvent>;

export const operation = z.object({
  id: z.uuid(),
  workflowId: z.string().describe('Finds the operation in the Temporal web UI.'),
  cluster: z.string(),
  kind: z.enum(KINDS),
  trigger: z.enum(TRIGGERS),
  status: z.enum(STATUSES),
  attempt: ordinal,
  target: z.record(z.string(), count).describe('Worker nodes by group. An upgrade and a delete name none.'),
  addedWorkers: count,
  submittedAt: time,
  deadlines: z
    .object({ slowing: time, pending: time, error: time })
    .describe('When the current attempt reaches each status.'),
  progress: z.object({
    ready: count.describe('For an upgrade, only the nodes that are up to date count as ready.'),
    total: count,
    wanted: count,
    message: z.string().nullable(),
    upToDate: count.optional().describe('Only for an upgrade: the worker nodes that have its version, ready or not.'),
    controlPlane: controlPlane.optional().describe('Only for an upgrade, if the core says.'),
  }),
  reason: reason.nullable(),
  actions: z.array(z.enum(ACTIONS)).describe('What a portal should offer now.'),
  retrying: z.boolean().describe('A retry has been accepted, and its outcome is not known yet.'),
  revision: count.describe('Increases with every change.'),
  events: z.array(event).describe(`The first event and the latest events, at most ${LIMITS.events} in all.`),
  tenant: z.string().optional().describe('This and the fields below are absent if the operation finished under 0.1.'),
  clusterId: z.string().optional(),
  core: z.string().optional(),
  finishedAt: time.nullable().optional(),
  stopping: z.boolean().optional().describe('The operation is canceled, and its attempt has not stopped yet.'),
  readOnly: z
    .boolean()
    .optional()
    .describe('The operation sends the core no job: it follows a change made there, or was restored from a backup.'),
  change: groupSettings
    .extend({ action: z.enum(GROUP_ACTIONS) })
    .optional()
    .describe('Only for a scale that adds, changes or removes its group.'),
  version: z.string().optional().describe('The version that an upgrade wants.'),
  fromVersion: z.string().optional().describe('The version that the cluster ran when the upgrade was submitted.'),
  clockStartedAt: time.optional().describe('When the clock began, if it was taken over from an earlier operation.'),
  observed: observed.optional().describe('What the operation last read from the core.'),
  expired: z
    .literal(true)
    .optional()
    .describe(
      'Only in the answer to a repeated Idempotency-Key. Retention has removed the operation, and only its id, status and submittedAt are remembered.',
    ),
  link,
  stale,
}) satisfies z.ZodType<MaybeStale<Operation>>;

export const run = z.object({
  workflowId: z.string(),
  runId: z.string().describe('The latest run. A workflow gets a new one when it continues as new.'),
});

export const cluster = z.object({
  id: z.string().describe('Unique to this cluster. A later cluster with the same name gets a new id.'),
  name: z.string(),
  status: z.enum(CLUSTER_STATUSES),
  core: z.string(),
  tenant: z.string(),
  version: z
    .string()
    .nullable()
    .describe('The Kubernetes version that the core last reported, or else the ordered one.'),
  desiredVersion: z.string().optional().describe('Only while the core works towards another version.'),
  createdAt: time.nullable().describe('Null for a cluster from 0.1 whose core does not say.'),
  externalId: z
    .string()
    .nullable()
    .describe('The id by which the core knows an adopted cluster. Null if Dogwatch created the cluster.'),
  health: z.enum(HEALTHS),
  observedAt: time.nullable().describe('When the counts were read. A later read that found no change is not recorded.'),
  groups: z.array(
    z.object({
      name: z.string(),
      workers: count.describe('The size at which the group last stood settled.'),
      ...groupCounts.partial().shape,
      ...groupSettings.shape,
      stopping: z.boolean().optional().describe('The order to add the group was canceled, and may still make it.'),
      canceledChange: z
        .enum(['bounds', 'parameters'])
        .optional()
        .describe('A change was canceled, so the core may have other bounds, or other parameters too.'),
      adding: z.boolean().optional().describe('The group was ordered, and the core has not reported it yet.'),
    }),
  ),
  operation: operation.nullable().describe('The worst of `operations`.'),
  operations: z.array(operation).describe('Every unfinished operation, worst first.'),
  actions: z.array(z.enum(CLUSTER_ACTIONS)).describe('What a portal should offer now.'),
  link,
  stale,
}) satisfies z.ZodType<MaybeStale<Cluster>>;

const nextCursor = z.string().nullable().describe('Null on the last page.');

export const clusterPage = z.object({ items: z.array(cluster), nextCursor }) satisfies z.ZodType<Page<Cluster>>;
export const operationPage = z.object({ items: z.array(operation), nextCursor }) satisfies z.ZodType<Page<Operation>>;

export const counts = z
  .object(Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, count])) as Record<ClusterStatus, typeof count>)
  .describe('How many clusters have each status.');

const length = z.number().min(0);

export const deadlines = z.object({
  core: z.string(),
  speed: z.number().describe("How many times faster than the rule's minutes this server runs."),
  phases: z
    .object({ slowing: length, pending: length, error: length })
    .describe('The length of the phase that ends in each status, in milliseconds of real time.'),
});

export const session = z.object({
  token: z.string().nullable().describe("The token's name, or the OIDC user's. Null where no sign-in is configured."),
  tenant: z.string().describe('The token\'s tenant, which is "*" for staff. With no sign-in configured, "default".'),
  role: z.enum(ROLES),
  staff: z.boolean().describe('The caller may name any tenant. With no sign-in configured, every caller may.'),
  permissions: z.array(z.enum(PERMISSIONS)).describe('What the caller may do.'),
  cores: z
    .array(
      z.object({
        name: z.string(),
        type: z.string(),
        features: z.array(z.enum(FEATURES)),
        readOnly: z.boolean().describe('Dogwatch writes nothing to this core, and refuses every order.'),
        discover: z.boolean().describe('Dogwatch adopts every cluster that this core lists.'),
      }),
    )
    .describe('The first core is the default.'),
  workflowsUrl: z
    .string()
    .nullable()
    .describe('For staff. Add "/" and a `workflowId` for its page in the Temporal web UI.'),
});

export const signIn = z.object({
  tokens: z.boolean().describe('The config has API tokens.'),
  oidc: z
    .object({
      metadata: z
        .looseObject({ issuer: z.string() })
        .nullable()
        .describe("The issuer's discovery document. Null while the issuer is down."),
      clientId: z.string(),
      audience: z.string(),
      authorizationParameters: z.record(z.string(), z.string()),
    })
    .nullable()
    .describe('What a browser needs for the code flow. Null unless `oidc.clientId` is configured.'),
});

export const sync = z.object({
  failing: z
    .array(z.object({ core: z.string(), since: time, message: z.string() }))
    .describe('The cores with `list` whose last poll failed. No cluster is discovered there meanwhile.'),
});

export const health = z.object({ status: z.literal('ok') });

/** Every way in which a request can fail, by the `code` of its problem document. */
export const PROBLEMS = {
  invalid: { status: 400, meaning: 'The request is malformed, or a field is unknown or has a bad value.' },
  unauthorized: { status: 401, meaning: 'Sign-in is configured, and the request has no valid token.' },
  forbidden: {
    status: 403,
    meaning:
      "The token's role or tenant does not allow the request. With no sign-in configured, the Host or Origin is not allowed.",
  },
  'not-found': { status: 404, meaning: 'There is no such route, cluster, group, operation or kubeconfig.' },
  'method-not-allowed': { status: 405, meaning: 'The path does not support this method.' },
  'too-slow': { status: 408, meaning: 'The headers and the body did not arrive within 10 s.' },
  conflict: { status: 409, meaning: 'The current state does not allow the request.' },
  'too-large': { status: 413, meaning: `The body is over ${LIMITS.bodyBytes / 1024} KiB.` },
  'not-json': { status: 415, meaning: 'The body was not sent as application/json, or its encoding is unknown.' },
  'key-reused': { status: 422, meaning: 'The Idempotency-Key was already used with a different request.' },
  'rate-limited': { status: 429, meaning: 'The token has sent too many requests this minute.' },
  'headers-too-large': { status: 431, meaning: 'The URL and the headers together are over 16 KiB.' },
  internal: { status: 500, meaning: 'Dogwatch had an internal error. The log has the cause.' },
  unavailable: {
    status: 503,
    meaning:
      'Too many requests are waiting, Temporal is at one of its limits, or Temporal, its workers, the core or the OIDC issuer did not answer in time. For a write, `mayHaveApplied` says whether it may have taken effect.',
  },
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

export const problem = z
  .object({
    type: z.literal('about:blank'),
    title: z.string(),
    status: z.int().min(400).max(599),
    code: z.enum(Object.keys(PROBLEMS) as ProblemCode[]),
    detail: z.string().describe('Names the field or the cause.'),
    operation: z.uuid().optional().describe('The operation that is in the way.'),
    mayHaveApplied: z
      .boolean()
      .optional()
      .describe(
        'In every 503 to a write. If false, this request was not applied and never will be. If true, its outcome is not known, so send it again with the same Idempotency-Key.',
      ),
  })
  .describe('An RFC 9457 problem document.');

export type Problem = z.output<typeof problem>;
