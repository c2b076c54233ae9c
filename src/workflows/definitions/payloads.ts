// The inputs, results and memos that Temporal stores. Never rename or remove a field, and make every new one optional.
import type { Order } from '../../rule/admission.js';
import type { ClusterRecord } from '../../rule/cluster.js';
import type { Phases } from '../../rule/deadlines.js';
import type { Operation, OperationEvent } from '../../rule/operation.js';
import type { Pacing, Policy } from '../../rule/policy.js';
import type { Status } from '../../rule/status.js';

/** Which cluster, on which core. */
export interface ClusterAddress {
  id: string;
  tenant: string;
  name: string;
  core: string;
}

export interface ClusterSpec {
  version: string | null;
  parameters: Record<string, unknown>;
  /** The bounds of the groups that are handed to an autoscaler at the core. */
  autoscaled?: Record<string, { min: number; max: number }>;
}

/** When a retry was requested, and by which API token. */
export interface Retry {
  at: number;
  by?: string;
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

/** The input of an operation workflow, and everything that it carries when it continues as new. */
export interface OperationState extends FencingState {
  operation: Operation;
  cluster: ClusterAddress;
  spec: ClusterSpec;
  phases: Phases;
  pacing: Pacing;
  /** Whether each event goes to the webhook endpoints. */
  webhooks?: boolean;
  /** A retry that has no outcome yet. */
  retry?: Retry;
}

/** The result of an operation workflow. */
export interface Outcome {
  operation: Operation;
  /** The tokens of attempts that may still run. */
  unstopped: string[];
}

/** The input of a cluster workflow, and everything that it carries when it continues as new. */
export interface ClusterState {
  tenant: string;
  name: string;
  record: ClusterRecord | null;
  spec: ClusterSpec;
  /** The operation whose workflow is open. A canceled operation's workflow stays open while it stops its attempt. */
  child: Operation | null;
  /** Whether the events of `child` go to the webhook endpoints. */
  webhooks?: boolean;
  /** The `unstopped` of the last outcome, which the next operation inherits. */
  unstopped: string[];
  /** The latest idempotency keys, each with the operation that answered it. */
  receipts: (Idempotency & { operation: string })[];
  /** For each group, the `sequence` of the last observed size that opened an operation. */
  followed?: Record<string, number>;
  /** The latest operations. */
  recent: { id: string; status: Status; submittedAt: string }[];
}

export function emptyCluster(tenant: string, name: string): ClusterState {
  const spec = { version: null, parameters: {} };
  return { tenant, name, record: null, spec, child: null, unstopped: [], receipts: [], recent: [] };
}

/** Hashes of an idempotency key and of the request that it came with. */
export interface Idempotency {
  key: string;
  request: string;
}

export interface SubmitRequest {
  /** The id that a new operation gets. */
  id: string;
  order: Order;
  /** When the request was submitted, which is when its clock starts. */
  at: number;
  /** The sender gives up soon after this time. If Temporal delivers the update later, the update must not apply. */
  expiresAt: number;
  by?: string;
  idempotency?: Idempotency;
  policy: Policy;
  /** A fresh read of the unfinished operation, which the cluster asks for with a `READ_OPERATION_FIRST` failure. */
  seen?: Operation | null;
}

/** A new operation, or the id of the operation that already answers the request. */
export type Receipt = { opened: Operation } | { existing: string };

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
}
