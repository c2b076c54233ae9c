// Which cluster an operation works on, and at which core. The input of its workflow says so, also when the cluster's
// record is gone, and for an operation that finished under 0.1.
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { withDeadline } from '../temporal/calls.js';
import { nullIfNoWorkflow } from '../temporal/statuses.js';
import type { ClusterAddress, OperationState } from '../workflows/definitions/payloads.js';

const CALL_TIMEOUT_MS = 3000;
const MAX_CONCURRENT_READS = 4;

export class Addresses {
  private readonly limiter = pLimit(MAX_CONCURRENT_READS);
  private readonly known = new LRUCache<string, ClusterAddress>({
    max: 20_000,
    ignoreFetchAbort: true,
    fetchMethod: (workflowId) =>
      this.limiter(() => withDeadline(this.client, CALL_TIMEOUT_MS, () => this.read(workflowId))),
  });

  constructor(private readonly client: Client) {}

  /** Undefined if there is no such operation. */
  of(workflowId: string): Promise<ClusterAddress | undefined> {
    return this.known.fetch(workflowId);
  }

  private async read(workflowId: string): Promise<ClusterAddress | undefined> {
    const { workflowService, options } = this.client;
    const request = { namespace: options.namespace, execution: { workflowId }, maximumPageSize: 1, skipArchival: true };
    const page = await workflowService.getWorkflowExecutionHistory(request).catch(nullIfNoWorkflow);
    const input = page?.history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0];
    return input && defaultPayloadConverter.fromPayload<OperationState>(input).cluster;
  }
}
