// Reading one workflow: from its query, else from the memo that Temporal can serve with no worker.
import {
  type Client,
  type QueryDefinition,
  QueryRejectedError,
  WorkflowClient,
  WorkflowNotFoundError,
} from '@temporalio/client';
import pTimeout from 'p-timeout';
import type { ClusterRecord } from '../rule/cluster.js';
import type { Operation } from '../rule/operation.js';
import { clusterQuery, statusQuery } from '../workflows/definitions/messages.js';
import { unlessMissing, within } from '../temporal/calls.js';
import type { Known } from './cluster-service.js';
import { operationIn, recordIn, type Stored, storedIn } from './memo.js';
import { Turns } from '../concurrency/single-flight.js';

export const PATIENCE = 2000;
/** The most patience that any caller has. */
export const QUERY_LIMIT = 6000;
const DESCRIBE_LIMIT = 3000;

export class Reads {
  /** A closed workflow is not queried: a Temporal worker would have to replay it, and its memo says the same. */
  private readonly openOnly: WorkflowClient;
  /** Temporal turns queries away when several wait for one workflow. */
  private readonly queries = new Turns<unknown>();

  constructor(private readonly client: Client) {
    const { connection, options } = client;
    this.openOnly = new WorkflowClient({ connection, namespace: options.namespace, queryRejectCondition: 'NOT_OPEN' });
  }

  /** `patience` is how long a Temporal worker may take before the memo answers instead. */
  operation(workflowId: string, patience = PATIENCE): Promise<Known<Operation> | null> {
    return this.read(workflowId, statusQuery, operationIn, patience);
  }

  record(workflowId: string): Promise<Known<ClusterRecord> | null> {
    return this.read(workflowId, clusterQuery, recordIn, PATIENCE);
  }

  /** `busy` means that the workflow has work waiting, such as a signal, which its memo does not show yet. */
  async stored(workflowId: string): Promise<(Stored & { busy: boolean }) | null> {
    const handle = this.openOnly.getHandle(workflowId);
    const description = await within(this.client, DESCRIBE_LIMIT, () => handle.describe()).catch(unlessMissing);
    if (!description) return null;
    const { workflowExecutionInfo, pendingWorkflowTask } = description.raw;
    return { ...storedIn(workflowExecutionInfo ?? {}), busy: Boolean(pendingWorkflowTask) };
  }

  private async read<T extends object>(
    workflowId: string,
    query: QueryDefinition<T | null>,
    fromMemo: (stored: Stored) => T | null,
    patience: number,
  ): Promise<Known<T> | null> {
    const handle = this.openOnly.getHandle(workflowId);
    const ask = (): Promise<unknown> => this.client.withDeadline(Date.now() + QUERY_LIMIT, () => handle.query(query));
    const end = Date.now() + patience;
    for (;;) {
      let closed: boolean;
      try {
        const milliseconds = Math.max(1, end - Date.now());
        return (await pTimeout(this.queries.take(workflowId, ask), { milliseconds })) as T | null;
      } catch (error) {
        if (error instanceof WorkflowNotFoundError) return null;
        closed = error instanceof QueryRejectedError;
      }
      const stored = await this.stored(workflowId);
      const value = stored && fromMemo(stored);
      if (!stored?.open) return value;
      // If the query met a closed run, the workflow has continued as new since.
      if (!closed || Date.now() >= end) return value && { ...value, stale: true };
    }
  }
}
