// Reads the state of one workflow.
import {
  type Client,
  type QueryDefinition,
  QueryRejectedError,
  WorkflowClient,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { SingleFlight } from '../concurrency/single-flight.js';
import { withTimeout } from '../concurrency/timeout.js';
import type { ClusterRecord } from '../rule/cluster.js';
import type { Operation } from '../rule/operation.js';
import { unavailable, withDeadline } from '../temporal/calls.js';
import { nullIfNoWorkflow } from '../temporal/statuses.js';
import { ping } from '../temporal/probe.js';
import { clusterQuery, ownerQuery, statusQuery } from '../workflows/definitions/messages.js';
import { QUERY_RAN_AHEAD } from '../workflows/definitions/names.js';
import type { Owner } from '../workflows/definitions/payloads.js';
import type { MaybeStale } from './cluster-service.js';
import { type Execution, executionOf, operationIn, recordIn } from './memo.js';

/** How long a read waits for a Temporal worker before it returns the memo as stale. */
const STALE_AFTER_MS = 2000;
/** The longest that any caller waits for a query. */
export const QUERY_TIMEOUT_MS = 6000;
const DESCRIBE_TIMEOUT_MS = 3000;
const READINESS_TTL_MS = 1000;
const MAX_CONCURRENT_READS = 4;
const QUEUE_TIMEOUT_MS = 3000;

/** The two places in which a type of workflow shows its state. */
interface View<T> {
  query: QueryDefinition<T | null>;
  fromMemo: (execution: Execution) => T | null;
}

export const OPERATION: View<Operation> = { query: statusQuery, fromMemo: operationIn };
export const CLUSTER: View<ClusterRecord> = { query: clusterQuery, fromMemo: recordIn };
export const OWNER: View<Owner> = { query: ownerQuery, fromMemo: ({ open, memo }) => (open && memo.owner) || null };

export class WorkflowReader {
  /** A closed workflow is not queried. A Temporal worker would have to replay it, and its memo says the same. */
  private readonly openOnly: WorkflowClient;
  /** Temporal rejects queries when several are waiting for one workflow. */
  private readonly queries = new SingleFlight<unknown>();
  private readonly limiter = pLimit(MAX_CONCURRENT_READS);
  private readonly readiness = new LRUCache<'ready', true>({
    max: 1,
    ttl: READINESS_TTL_MS,
    fetchMethod: () => ping(this.client).then(() => true),
  });

  constructor(private readonly client: Client) {
    const { connection, options } = client;
    this.openOnly = new WorkflowClient({ connection, namespace: options.namespace, queryRejectCondition: 'NOT_OPEN' });
  }

  /** Resolves if a Temporal worker has answered within the last second, or answers now. */
  async ready(): Promise<void> {
    await this.readiness.fetch('ready');
  }

  /**
   * Reads the memo instead of querying. The memo is current unless a workflow task is pending, and a query can make a
   * Temporal worker replay the workflow, in the same queue as deadlines and retries.
   */
  async read<T extends object>(workflowId: string, view: View<T>): Promise<MaybeStale<T> | null> {
    const workerAnswers = this.readiness.has('ready') || this.workerAnswers();
    const execution = await this.limited(() => this.describe(workflowId));
    const value = execution && view.fromMemo(execution);
    if (!execution?.open) return value;
    if (execution.paused || !(await workerAnswers)) return value && { ...value, stale: true };
    return execution.taskPending ? this.limited(() => this.query(workflowId, view)) : value;
  }

  /** Asks a Temporal worker, and returns the memo as stale after the timeout. Writes use this, ahead of any read. */
  async query<T extends object>(
    workflowId: string,
    view: View<T>,
    timeoutMs = STALE_AFTER_MS,
  ): Promise<MaybeStale<T> | null> {
    const handle = this.openOnly.getHandle(workflowId);
    const send = (): Promise<unknown> =>
      this.client.withDeadline(Date.now() + QUERY_TIMEOUT_MS, () => handle.query(view.query));
    const end = Date.now() + timeoutMs;
    for (;;) {
      let worthRepeating: boolean;
      try {
        const remaining = { timeoutMs: Math.max(1, end - Date.now()) };
        return (await withTimeout(remaining, () => this.queries.run(workflowId, send))) as T | null;
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return null;
        const overtookTask =
          error instanceof Error && `${error.message} ${String(error.cause)}`.includes(QUERY_RAN_AHEAD);
        worthRepeating = overtookTask || error instanceof QueryRejectedError;
      }
      const execution = await this.describe(workflowId);
      const value = execution && view.fromMemo(execution);
      if (!execution?.open) return value;
      // If the query met a closed run, the workflow has continued as new, and the next query goes to the new run.
      if (execution.paused || !worthRepeating || Date.now() >= end) return value && { ...value, stale: true };
    }
  }

  /** `taskPending` means that the workflow has work waiting, such as a signal, which its memo does not show yet. */
  async describe(workflowId: string): Promise<(Execution & { taskPending: boolean }) | null> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, execution: { workflowId } };
    // The SDK's `describe` would decode the memo and every search attribute a second time.
    const found = await withDeadline(this.client, DESCRIBE_TIMEOUT_MS, () =>
      workflowService.describeWorkflowExecution(request).catch(nullIfNoWorkflow),
    );
    if (!found) return null;
    const { workflowExecutionInfo, pendingWorkflowTask } = found;
    return { ...executionOf(workflowExecutionInfo ?? {}), taskPending: Boolean(pendingWorkflowTask) };
  }

  private workerAnswers(): Promise<boolean> {
    return withTimeout({ timeoutMs: STALE_AFTER_MS }, () => this.ready()).then(
      () => true,
      () => false,
    );
  }

  /** Reads queue here instead of in Temporal, where they would hold up deadlines and writes too. */
  private limited<T>(call: () => Promise<T>): Promise<T> {
    const end = performance.now() + QUEUE_TIMEOUT_MS;
    return this.limiter(() => {
      if (performance.now() > end) throw unavailable('Too many reads are waiting for Temporal.');
      return call();
    });
  }
}
