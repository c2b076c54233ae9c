// Sends updates to a cluster's workflow: orders, and the request to refresh.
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
import type { Order } from '../rule/orders.js';
import type { Policy } from '../rule/policy.js';
import { type Refusal, Refused } from '../rule/refusal.js';
import { nullIfNotFound, unavailable, withDeadline } from '../temporal/calls.js';
import {
  MIGRATE_FIRST,
  migrateSignal,
  READ_OPERATION_FIRST,
  refreshUpdate,
  REFUSED,
  submitUpdate,
} from '../workflows/definitions/messages.js';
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
  VERSION,
} from '../workflows/definitions/payloads.js';
import type { Caller, Keyed } from './cluster-service.js';
import { OPERATION, type WorkflowReader } from './reader.js';

/** A request that no Temporal worker has accepted by then is never applied, so that a 503 leaves nothing behind. */
const EXPIRY_MS = 6000;
export const WRITE_TIMEOUT_MS = 8000;
const MIGRATION_PAUSE_MS = 100;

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
    // Following an autoscaler needs no 0.2 API, so it must not be what migrates a cluster.
    const follows = order.kind === 'scale' && order.observed !== undefined;
    const idempotency = keyed && { key: hash(keyed.key), request: hash([order.kind, keyed.request]) };
    if (idempotency && order.kind === 'provision') await this.claimKey(tenant, name, idempotency);
    const request: SubmitRequest = {
      version: follows ? undefined : VERSION,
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
        return { receipt, superseded: 'opened' in receipt && (receipt.superseded ?? Boolean(request.seen)) };
      } catch (error) {
        await this.recover(error, tenant, name, request);
      }
    }
    throw unavailable('The cluster was too busy to take the request.');
  }

  /** Resolves once a Temporal worker has tried to read the cluster from its core. */
  async refresh(tenant: string, name: string): Promise<void> {
    const handle = this.client.workflow.getHandle(clusterWorkflowId(tenant, name));
    const at = Date.now();
    while (Date.now() < at + EXPIRY_MS) {
      try {
        return await withDeadline(this.client, at + WRITE_TIMEOUT_MS - Date.now(), () =>
          handle.executeUpdate(refreshUpdate),
        );
      } catch (error) {
        await this.recover(error, tenant, name);
      }
    }
    throw unavailable('The cluster was too busy to take the request.');
  }

  /** Asks a cluster that 0.1 created to migrate, and gives it a moment. Resolves with false if it has no workflow. */
  async migrate(tenant: string, name: string): Promise<boolean> {
    const handle = this.client.workflow.getHandle(clusterWorkflowId(tenant, name));
    const sent = await withDeadline(this.client, EXPIRY_MS, () => handle.signal(migrateSignal)).catch(nullIfNotFound);
    await sleep(MIGRATION_PAUSE_MS);
    return sent !== null;
  }

  /** Returns if the request is worth sending again, and throws otherwise. */
  private async recover(error: unknown, tenant: string, name: string, request?: SubmitRequest): Promise<void> {
    const failure = error instanceof WorkflowUpdateFailedError ? error.cause : error;
    if (failure instanceof WorkflowNotFoundError) {
      return request?.order.kind === 'provision' ? undefined : this.mustExist(tenant, name);
    }
    if (!(failure instanceof ApplicationFailure)) throw error;
    const details = failure.details ?? [];
    if (failure.type === REFUSED) throw new Refused(details[0] as Refusal);
    if (failure.type === MIGRATE_FIRST) await this.migrate(tenant, name);
    else if (failure.type === READ_OPERATION_FIRST && request) await this.readOperations(tenant, details, request);
    else if (failure.type !== CLOSED_MEANWHILE) throw error;
  }

  private async readOperations(tenant: string, ids: unknown[], request: SubmitRequest): Promise<void> {
    const found = await Promise.all(
      ids.map((id) => this.reader.query(operationWorkflowId(tenant, String(id)), OPERATION)),
    );
    [request.seen, ...request.alsoSeen] = found.filter((operation) => operation !== null);
    if (found.includes(null)) await sleep(50);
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
