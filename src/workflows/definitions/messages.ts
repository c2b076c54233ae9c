// What workflows take as input, and the queries, signals and updates that they answer.
import { defineQuery, defineSignal, defineUpdate, type Sinks } from '@temporalio/workflow';
import type { Order } from '../../rule/admission.js';
import type { ClusterRecord } from '../../rule/cluster.js';
import type { Phases } from '../../rule/deadlines.js';
import type { Operation, OperationEvent } from '../../rule/operation.js';
import type { Pacing, Policy } from '../../rule/policy.js';
import type { Kind, Status } from '../../rule/status.js';

/** The longest that an activity waits for one call to a core, in milliseconds. */
export const CALL_LIMIT = 60_000;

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

export interface Retry {
  at: number;
  by?: string;
}

/** The input of an operation workflow, and all that it carries when it continues as new. */
export interface OperationState {
  operation: Operation;
  cluster: ClusterAddress;
  spec: ClusterSpec;
  phases: Phases;
  pacing: Pacing;
  /** Each event goes to the webhook endpoints. */
  webhooks?: boolean;
  /** Tokens of earlier operations that may still run. They are stopped before anything else. */
  inherited: string[];
  /** The core has accepted the current attempt. */
  started?: boolean;
  /** A retry that has no outcome yet. */
  retry?: Retry;
  /** The next operation waits to take over. */
  superseded?: boolean;
}

/** The result of an operation workflow. */
export interface Outcome {
  operation: Operation;
  /** Tokens that may still run. */
  unstopped: string[];
}

/** The input of a cluster workflow, and all that it carries when it continues as new. */
export interface ClusterState {
  tenant: string;
  name: string;
  record: ClusterRecord | null;
  spec: ClusterSpec;
  /** The operation whose workflow is open. A canceled one stays open while it stops its attempt. */
  child: Operation | null;
  /** Whether that operation's events go to the webhook endpoints. */
  webhooks?: boolean;
  unstopped: string[];
  receipts: (Idempotency & { operation: string })[];
  /** By group, the `sequence` of the last observed size that opened an operation. */
  followed?: Record<string, number>;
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
  /** The sender gives up soon after this time. Temporal may deliver the update later still, and it must not apply. */
  expiresAt: number;
  by?: string;
  idempotency?: Idempotency;
  policy: Policy;
  /** A fresh read of the unfinished operation, which the cluster asks for with a `LOOK_FIRST` failure. */
  seen?: Operation | null;
}

/** A new operation, or the id of the one that already answers the request. */
export type Receipt = { opened: Operation } | { existing: string };

/** Failure type of `submit`. Its detail is a Refusal. */
export const REFUSED = 'Refused';
/**
 * Failure type of `submit`. Its detail is an operation's id. An operation's news reaches its cluster a moment after
 * clients can read it, so the cluster never decides on its own copy alone.
 */
export const LOOK_FIRST = 'LookFirst';

/** The input of a webhook workflow: an event, and the operation just after it. */
export interface Notice {
  tenant: string;
  event: OperationEvent;
  operation: Operation;
}

/**
 * The same for every delivery of one event. An operation that is terminated cannot say how far it had counted, so
 * its last event may repeat a sequence number, and the status keeps the two apart.
 */
export function noticeId({ operation, event }: Notice): string {
  return `${operation.id}-${event.sequence}-${event.status}`;
}

export interface MeteredEvent {
  core: string;
  kind: Kind;
  submittedAt: string;
  event: OperationEvent;
}

export interface MeterSinks extends Sinks {
  meter: { event(event: MeteredEvent): void };
}

export const statusQuery = defineQuery<Operation>('status');
export const retrySignal = defineSignal<[({ attempt?: number; by?: string } | null)?]>('retry');
export const cancelSignal = defineSignal<[({ by?: string } | null)?]>('cancel');
export const supersedeSignal = defineSignal<[{ successor: string; by?: string }]>('supersede');

export const clusterQuery = defineQuery<ClusterRecord | null>('status');
export const submitUpdate = defineUpdate<Receipt, [SubmitRequest]>('submit');
export const reportSignal = defineSignal<[Operation]>('report');

export const pingQuery = defineQuery<true>('ping');
