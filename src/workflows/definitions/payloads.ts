// The inputs, results and memos that Temporal stores. Never rename or remove a field, and make every new one optional.
import type { Found } from '../../rule/adoption.js';
import type { ClusterRecord } from '../../rule/cluster.js';
import type { Phases } from '../../rule/deadlines.js';
import type { Reason, Sizes } from '../../rule/facts.js';
import type { Observation } from '../../rule/judge.js';
import type { ObservedState } from '../../rule/observed.js';
import type { Author, Operation, OperationEvent } from '../../rule/operation.js';
import type { Order } from '../../rule/orders.js';
import type { Indexes, Pacing, Policy } from '../../rule/policy.js';
import type { CatchUp } from '../../rule/recovery.js';
import type { Bounds } from '../../rule/shape.js';
import type { Status } from '../../rule/status.js';

/** The version of the rule that a request or a workflow's input asks for. Those of 0.1 have none. */
export const VERSION = 2;

/** Which cluster, on which core. */
export interface ClusterAddress {
  id: string;
  tenant: string;
  name: string;
  core: string;
  externalId?: string;
}

export interface ClusterSpec {
  version: string | null;
  parameters: Record<string, unknown>;
  /** The bounds of the groups that are handed to an autoscaler at the core. */
  autoscaled?: Bounds;
  bounds?: Bounds;
  /** The cluster was adopted from a core that reported no parameters. */
  adopted?: true;
}

/** When a retry was requested, and by whom. */
export interface Retry extends Author {
  at: number;
}

/** The state that keeps two attempts from running at once. Only `Fencing` changes it. */
export interface FencingState {
  /** The tokens of earlier operations' attempts that may still run. They are stopped before anything starts. */
  inherited: string[];
  /** The core has accepted the current attempt. */
  started?: boolean;
  /** The next operation is waiting to take over. */
  superseded?: boolean;
}

/** How long a change of the core's message alone is held back. */
export interface MessageBackoff {
  delay: number;
  until: number;
}

/** The input of an operation workflow, and everything that it carries when it continues as new. */
export interface OperationState extends FencingState {
  version?: typeof VERSION;
  operation: Operation;
  cluster: ClusterAddress;
  spec: ClusterSpec;
  phases: Phases;
  pacing: Pacing;
  /** Whether each event goes to the webhook endpoints. */
  webhooks?: boolean;
  /** A retry that has no outcome yet. */
  retry?: Retry;
  /** The goal's `from`. */
  from?: Sizes;
  /** The goal's `overwrites`. */
  overwrites?: string;
  /** The goal's `addsAgain`. */
  addsAgain?: boolean;
  messageBackoff?: MessageBackoff;
  /** The operation's first attempt is `readOnly`, and its restarts are not. */
  restartWrites?: boolean;
  /** The operation is an order that was unfinished in a restored backup. It is never restarted. */
  restored?: boolean;
}

/** What `dogwatch recover` has found out about an operation. It is empty if the core could not be read. */
export interface OperationRecovery {
  /** Judged as for a resync. */
  observation?: Observation;
  /** The core has moved on to something else than the operation's target. */
  outdated?: boolean;
}

/** The same for a cluster. It has neither `gone` nor `catchUp` if the core could not be read. */
export interface ClusterRecovery {
  clusterId: string;
  /** The attempts that may run at the core, and that no operation is going to stop. */
  attempts: { token: string; group?: string }[];
  /** The cluster has been deleted since the backup. */
  gone?: boolean;
  catchUp?: CatchUp;
  policy: Policy;
}

/** Why a cluster workflow ends an operation. No operation takes over its attempt, so it stops that itself. */
export interface Dismissal extends Author {
  cause: 'core' | 'canceled' | 'superseded';
  reason: Reason;
}

/** What an operation that 0.1 opened lacks, which its cluster knows. */
export interface Migration {
  from: Sizes;
  bounds: Bounds;
}

/** A cluster's answer to a retry: the other attempts to stop first, or why the retry has to wait. */
export interface Claim {
  tokens: string[];
  refusal?: Reason;
}

/** The result of an operation workflow. */
export interface Outcome {
  operation: Operation;
  /** The tokens of attempts that may still run. */
  unstopped: string[];
}

interface SharedClusterState {
  tenant: string;
  name: string;
  record: ClusterRecord | null;
  spec: ClusterSpec;
  /** The latest idempotency keys, each with the operation that answered it. */
  receipts: (Idempotency & { operation: string })[];
  /** For each group, the `sequence` of the last observed size that 0.1 opened an operation for. */
  followed?: Record<string, number>;
  /** The latest operations. */
  recent: { id: string; status: Status; submittedAt: string }[];
}

/** The input of a cluster workflow that 0.1 started. */
export interface ClusterStateV1 extends SharedClusterState {
  version?: undefined;
  /** The operation whose workflow is open. */
  child: Operation | null;
  /** Whether the events of `child` go to the webhook endpoints. */
  webhooks?: boolean;
  /** The `unstopped` of the last outcome, which the next operation inherits. */
  unstopped: string[];
}

/** An operation whose workflow is open. A canceled operation's workflow stays open while it stops its attempt. */
export interface Child {
  id: string;
  workflowId: string;
  /** Absent for an operation that takes the whole cluster. */
  group?: string;
  attempt: number;
  inherited: string[];
  webhooks?: boolean;
  /** No attempt of this operation sends a job. */
  readOnly?: boolean;
}

export interface ChildrenState {
  children: Child[];
  /** The tokens that closed operations have left for later ones to stop. */
  unstopped: string[];
  /** The group on which each unstopped token works. A token that is not listed may touch any group. */
  tokenGroups: Record<string, string>;
}

/** The input of a cluster workflow, and everything that it carries when it continues as new. */
export interface ClusterState extends SharedClusterState, ChildrenState, Indexes {
  version: typeof VERSION;
  /** Whether the core had `concurrent-groups` at the last request that said. */
  concurrent?: boolean;
  /** The id of the cluster's `ownership` workflow, if it has one. */
  ownership?: string;
}

/** What the sync has read. */
export interface SyncReport extends Indexes {
  clusterId: string;
  observed: ObservedState;
}

export function emptyCluster(tenant: string, name: string): ClusterState {
  const spec = { version: null, parameters: {} };
  const lists = { children: [], unstopped: [], receipts: [], recent: [] };
  return { version: VERSION, tenant, name, record: null, spec, tokenGroups: {}, ...lists };
}

/** Hashes of an idempotency key and of the request that it came with. */
export interface Idempotency {
  key: string;
  request: string;
}

export interface SubmitRequest extends Author {
  version?: typeof VERSION;
  /** The id that a new operation gets. */
  id: string;
  order: Order;
  /** When the request was submitted, which is when its clock starts. */
  at: number;
  /** The sender gives up soon after this time. If Temporal delivers the update later, the update must not apply. */
  expiresAt: number;
  idempotency?: Idempotency;
  policy: Policy;
  /** Fresh reads of the operations that the cluster asks for with a `READ_OPERATION_FIRST` failure: one, and the rest. */
  seen?: Operation | null;
  alsoSeen?: Operation[];
  /** For a provision that discovery could mistake for a new cluster: the id of its `ownership` workflow. */
  ownership?: string;
}

export interface AdoptRequest extends Pick<SubmitRequest, 'expiresAt' | 'policy'> {
  /** The id that the new record gets. */
  clusterId: string;
  found: Found;
  /** The id of the cluster's `ownership` workflow. */
  ownership: string;
}

export type ForgetRequest = Pick<AdoptRequest, 'clusterId' | 'ownership' | 'expiresAt'> & Author;

export type FollowRequest = Pick<SubmitRequest, 'policy'>;

/** The input of an `ownership` workflow: the record that holds a cluster at its core. */
export interface Owner {
  tenant: string;
  name: string;
  clusterId: string;
  /** The record was dropped on purpose. */
  forgotten?: boolean;
}

/** A new operation, or the id of the operation that already answers the request. */
export type Receipt = { opened: Operation; superseded?: boolean } | { existing: string };

/** The input of a webhook workflow: an event, and the operation just after that event. */
export interface WebhookEvent {
  tenant: string;
  event: OperationEvent;
  operation: Operation;
}

/** What each type of workflow keeps in its memo, which Temporal serves without a Temporal worker. */
export interface Memo {
  /** An operation workflow's state. */
  operation?: Operation;
  /** A cluster workflow's state. */
  cluster?: ClusterRecord | null;
  /** The cluster name that an `idempotencyKey` workflow ties its key to. */
  name?: string;
  /** The state folder id that a `coreHome` workflow records. */
  home?: string;
  /** An `ownership` workflow's state. */
  owner?: Owner | null;
}
