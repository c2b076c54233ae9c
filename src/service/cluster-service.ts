// What the API needs from Temporal, in the API's own terms.
import type { Found } from '../rule/adoption.js';
import type { Kind } from '../rule/kinds.js';
import type { Health } from '../rule/observed.js';
import type { Author, Operation } from '../rule/operation.js';
import type { Order } from '../rule/orders.js';
import type { ClusterStatus, Status } from '../rule/status.js';
import type { Cluster } from '../rule/view.js';
import type { SyncStatus } from '../workflows/definitions/activities.js';
import type { ClusterAddress } from '../workflows/definitions/payloads.js';
import type { ReportItem } from './report-tally.js';

export interface Caller extends Author {
  /** A list or a count may be for `ALL_TENANTS`. */
  tenant: string;
  /** Aborts when the caller has gone. A write that still waits for its turn is then dropped. */
  signal?: AbortSignal;
}

/** `stale` is set when no Temporal worker answered and this is the last stored state. */
export type MaybeStale<T> = T & { stale?: true };

export interface Page<T> {
  items: T[];
  nextCursor: string | null;
}

export interface Paging {
  limit: number;
  cursor?: string;
}

export interface CountFilter {
  /** What the names begin with. */
  prefix?: string;
  core?: string;
  health?: Health;
}

export interface ClusterFilter extends CountFilter {
  status?: ClusterStatus[];
}

export interface Period {
  /** Submitted at or after this time, in milliseconds since 1970. */
  since?: number;
  /** Submitted before this time. */
  until?: number;
}

export interface OperationFilter extends Period {
  cluster?: string;
  status?: Status[];
  kind?: Kind;
  core?: string;
}

export interface Report {
  items: ReportItem[];
  /** False if time ran out before every operation was counted. */
  complete: boolean;
  generatedAt: string;
  /** How long Temporal keeps a finished operation, in milliseconds. Null if Temporal does not say. */
  retention: number | null;
  retainedSince: string | null;
}

export interface WaitOptions {
  /** The revision that the caller has. */
  after: number;
  timeoutMs: number;
}

/** An idempotency key, and the request that it came with: any JSON value that is equal for equal requests. */
export interface Keyed {
  key: string;
  request: unknown;
}

/** Every method throws `Refused` for what is not found or not allowed, and when Temporal does not answer in time. */
export interface ClusterService {
  /** Resolves once the operation is stored and can be read. */
  submit(caller: Caller, name: string, order: Order, keyed?: Keyed): Promise<MaybeStale<Operation>>;
  /** Makes a record of a cluster that was just read from its core, unless any tenant has one. */
  adopt(caller: Caller, name: string, found: Found): Promise<MaybeStale<Cluster>>;
  /** Drops the record and cancels its operations. */
  forget(caller: Caller, name: string): Promise<void>;
  cluster(caller: Caller, name: string): Promise<MaybeStale<Cluster>>;
  /** Has a Temporal worker read the cluster from its core first. */
  refresh(caller: Caller, name: string): Promise<MaybeStale<Cluster>>;
  clusters(caller: Caller, filter: Paging & ClusterFilter): Promise<Page<Cluster>>;
  counts(caller: Caller, filter: CountFilter): Promise<Record<ClusterStatus, number>>;
  /** With `wait`, it resolves when the operation is past that revision or final, or else at the timeout. */
  operation(caller: Caller, id: string, wait?: WaitOptions): Promise<MaybeStale<Operation>>;
  operations(caller: Caller, filter: Paging & OperationFilter): Promise<Page<Operation>>;
  report(caller: Caller, period: Period): Promise<Report>;
  /** The cluster that the operation works on, even if its record is gone. */
  addressOf(caller: Caller, id: string): Promise<ClusterAddress>;
  /** The latest run of the operation's workflow. */
  run(caller: Caller, id: string): Promise<{ workflowId: string; runId: string }>;
  /** With `attempt`, it is refused unless that attempt is the current one. */
  retry(caller: Caller, id: string, attempt?: number): Promise<MaybeStale<Operation>>;
  cancel(caller: Caller, id: string): Promise<MaybeStale<Operation>>;
  /** As of the sync's last heartbeat, which can be half a minute old. */
  syncStatus(): Promise<SyncStatus>;
  /** Resolves when a write would be served. */
  ready(): Promise<void>;
  /** Answers every request that is waiting for a change or for its turn, so that the process can stop. */
  endWaits(): void;
}
