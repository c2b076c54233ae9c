// Sends an order to its cluster's workflow.
import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  type Client,
  WithStartWorkflowOperation,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import stringify from 'safe-stable-stringify';
import type { Order } from '../rule/admission.js';
import type { Policy } from '../rule/policy.js';
import { type Refusal, Refused } from '../rule/refusal.js';
import { isFinal } from '../rule/status.js';
import { unavailable, withDeadline } from '../temporal/calls.js';
import { READ_OPERATION_FIRST, REFUSED, submitUpdate } from '../workflows/definitions/messages.js';
import {
  ABSENT,
  attributes,
  clusterWorkflowId,
  keyWorkflowId,
  operationWorkflowId,
  TASK_QUEUE,
} from '../workflows/definitions/names.js';
import {
  emptyCluster,
  type Idempotency,
  type Memo,
  type Receipt,
  type SubmitRequest,
} from '../workflows/definitions/payloads.js';
import type { Caller, Keyed } from './cluster-service.js';
import { OPERATION, type WorkflowReader } from './reader.js';

/** A request that no Temporal worker has accepted by then is never applied, so that a 503 leaves nothing behind. */
const EXPIRY_MS = 6000;
export const WRITE_TIMEOUT_MS = 8000;

/** Temporal's failure type for an accepted update whose workflow was terminated. */
const CLOSED_MEANWHILE = 'AcceptedUpdateCompletedWorkflow';

interface Submitted {
  receipt: Receipt;
  /** The order has superseded an unfinished operation. */
  superseded: boolean;
}

export class Submissions {
  constructor(
    private readonly client: Client,
    private readonly reader: WorkflowReader,
    private readonly policy: Policy,
  ) {}

  async submit({ tenant, by }: Caller, name: string, order: Order, keyed?: Keyed): Promise<Submitted> {
    const at = Date.now();
    const idempotency = keyed && { key: hash(keyed.key), request: hash([order.kind, keyed.request]) };
    if (idempotency && order.kind === 'provision') await this.claimKey(tenant, name, idempotency);
    const request: SubmitRequest = {
      id: randomUUID(),
      order,
      at,
      expiresAt: at + EXPIRY_MS,
      by,
      idempotency,
      policy: this.policy,
    };
    while (Date.now() < request.expiresAt) {
      try {
        const receipt = await withDeadline(this.client, at + WRITE_TIMEOUT_MS - Date.now(), () =>
          this.send(tenant, name, request),
        );
        return { receipt, superseded: 'opened' in receipt && Boolean(request.seen && !isFinal(request.seen.status)) };
      } catch (error) {
        await this.recover(error, tenant, name, request);
      }
    }
    throw unavailable('The cluster was too busy to take the request.');
  }

  /** Returns if the request is worth sending again, and throws otherwise. */
  private async recover(error: unknown, tenant: string, name: string, request: SubmitRequest): Promise<void> {
    const failure = error instanceof WorkflowUpdateFailedError ? error.cause : error;
    if (failure instanceof WorkflowNotFoundError) {
      return request.order.kind === 'provision' ? undefined : this.mustExist(tenant, name);
    }
    if (!(failure instanceof ApplicationFailure)) throw error;
    const [detail] = failure.details ?? [];
    if (failure.type === REFUSED) throw new Refused(detail as Refusal);
    if (failure.type === READ_OPERATION_FIRST) {
      request.seen = await this.reader.query(operationWorkflowId(tenant, String(detail)), OPERATION);
      if (!request.seen) await sleep(50);
    } else if (failure.type !== CLOSED_MEANWHILE) throw error;
  }

  private send(tenant: string, name: string, request: SubmitRequest): Promise<Receipt> {
    const workflowId = clusterWorkflowId(tenant, name);
    if (request.order.kind !== 'provision') {
      return this.client.workflow.getHandle(workflowId).executeUpdate(submitUpdate, { args: [request] });
    }
    const startWorkflowOperation = new WithStartWorkflowOperation('cluster', {
      workflowId,
      taskQueue: TASK_QUEUE,
      args: [emptyCluster(tenant, name)],
      workflowIdConflictPolicy: 'USE_EXISTING',
      typedSearchAttributes: attributes({ tenant, cluster: name, kind: 'cluster', status: ABSENT }),
      staticSummary: `Cluster ${name}`,
    });
    return this.client.workflow.executeUpdateWithStart(submitUpdate, { args: [request], startWorkflowOperation });
  }

  /** An update can meet a run that is just continuing as new, which looks like a missing workflow. */
  private async mustExist(tenant: string, name: string): Promise<void> {
    const execution = await this.reader.describe(clusterWorkflowId(tenant, name));
    if (!execution?.open) throw new Refused({ code: 'not-found', message: 'There is no such cluster.' });
  }

  /** A create's name is part of its body, so its key must hold across clusters. */
  private claimKey(tenant: string, name: string, { key }: Idempotency): Promise<void> {
    const workflowId = keyWorkflowId(tenant, key);
    return withDeadline(this.client, EXPIRY_MS, async () => {
      try {
        await this.client.workflow.start('idempotencyKey', {
          workflowId,
          taskQueue: TASK_QUEUE,
          workflowIdReusePolicy: 'REJECT_DUPLICATE',
          memo: { name } satisfies Memo,
          staticSummary: `An idempotency key that belongs to ${name}`,
        });
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
        const { memo } = await this.client.workflow.getHandle(workflowId).describe();
        if (memo?.name === name) return;
        throw new Refused({ code: 'key-reused', message: 'This Idempotency-Key was used with another request.' });
      }
    });
  }
}

function hash(value: unknown): string {
  const digest = createHash('sha256').update(stringify(value) ?? '');
  return digest.digest('base64url').slice(0, 22);
}
