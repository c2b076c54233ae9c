// Sends updates to a cluster's workflow: orders, and the requests to refresh, adopt, forget and follow.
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
import type { UpdateDefinition } from '@temporalio/common';
import stringify from 'safe-stable-stringify';
import type { Found } from '../rule/adoption.js';
import { type ClusterRecord, idAtCore } from '../rule/cluster.js';
import type { Order } from '../rule/orders.js';
import { followingOf, type Policy } from '../rule/policy.js';
import { type Refusal, Refused } from '../rule/refusal.js';
import { nullIfNotFound, unavailable, withDeadline } from '../temporal/calls.js';
import {
  adoptUpdate,
  followUpdate,
  forgetUpdate,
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
  ownershipWorkflowId,
  TASK_QUEUE,
} from '../workflows/definitions/names.js';
import {
  type ClusterState,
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

interface Sending {
  at: number;
  /** The update starts the cluster's workflow, if there is none. */
  creates?: boolean;
  /** An order, into which the operations that the cluster asks for are read. */
  request?: SubmitRequest;
}

export class Submissions {
  constructor(
    private readonly client: Client,
    private readonly reader: WorkflowReader,
    private readonly policy: Policy,
  ) {}

  async submit({ tenant, ...author }: Caller, name: string, order: Order, keyed?: Keyed): Promise<Submitted> {
    const at = Date.now();
    const idempotency = keyed && { key: hash(keyed.key), request: hash([order.kind, keyed.request]) };
    if (idempotency && order.kind === 'provision') await this.claimKey(tenant, name, idempotency);
    const discoverable = order.kind === 'provision' && followingOf(this.policy, order.core)?.discover;
    const request: SubmitRequest = {
      version: VERSION,
      id: randomUUID(),
      order,
      at,
      expiresAt: at + EXPIRY_MS,
      ...author,
      idempotency,
      policy: this.policy,
      ...(discoverable && { ownership: ownershipOf(order.core, order.clusterId) }),
    };
    const sending = { at, creates: order.kind === 'provision', request };
    const receipt = await this.update(tenant, name, submitUpdate, [request], sending);
    return { receipt, superseded: 'opened' in receipt && (receipt.superseded ?? Boolean(request.seen)) };
  }

  /** Resolves once a Temporal worker has tried to read the cluster from its core. */
  refresh(tenant: string, name: string): Promise<void> {
    return this.update(tenant, name, refreshUpdate, [], { at: Date.now() });
  }

  adopt(tenant: string, name: string, found: Found): Promise<void> {
    const at = Date.now();
    const ownership = ownershipOf(found.core, found.externalId);
    const request = { clusterId: randomUUID(), found, ownership, expiresAt: at + EXPIRY_MS, policy: this.policy };
    return this.update(tenant, name, adoptUpdate, [request], { at, creates: true });
  }

  forget({ tenant, ...author }: Caller, record: ClusterRecord): Promise<void> {
    const at = Date.now();
    const ownership = ownershipOf(record.core, idAtCore(record));
    const request = { clusterId: record.id, ownership, expiresAt: at + EXPIRY_MS, ...author };
    return this.update(tenant, record.name, forgetUpdate, [request], { at });
  }

  /** Has the cluster read its core, and open an operation for each change that was made there. */
  follow(tenant: string, name: string): Promise<void> {
    return this.update(tenant, name, followUpdate, [{ policy: this.policy }], { at: Date.now() });
  }

  /** Asks a cluster that 0.1 created to migrate, and gives it a moment. Resolves with false if it has no workflow. */
  async migrate(tenant: string, name: string): Promise<boolean> {
    const handle = this.client.workflow.getHandle(clusterWorkflowId(tenant, name));
    const sent = await withDeadline(this.client, EXPIRY_MS, () => handle.signal(migrateSignal)).catch(nullIfNotFound);
    await sleep(MIGRATION_PAUSE_MS);
    return sent !== null;
  }

  private async update<Result, Args extends unknown[]>(
    tenant: string,
    name: string,
    update: UpdateDefinition<Result, Args>,
    args: Args,
    sending: Sending,
  ): Promise<Result> {
    const { workflow } = this.client;
    const options = { args: args as unknown as [unknown] };
    const send = (): Promise<Result> =>
      sending.creates
        ? workflow.executeUpdateWithStart(update.name, { ...options, startWorkflowOperation: startOf(tenant, name) })
        : workflow.getHandle(clusterWorkflowId(tenant, name)).executeUpdate(update.name, options);
    while (Date.now() < sending.at + EXPIRY_MS) {
      try {
        return await withDeadline(this.client, sending.at + WRITE_TIMEOUT_MS - Date.now(), send);
      } catch (error) {
        await this.recover(error, tenant, name, sending);
      }
    }
    throw unavailable('The cluster was too busy to take the request.');
  }

  /** Returns if the request is worth sending again, and throws otherwise. */
  private async recover(error: unknown, tenant: string, name: string, { creates, request }: Sending): Promise<void> {
    const failure = error instanceof WorkflowUpdateFailedError ? error.cause : error;
    if (failure instanceof WorkflowNotFoundError) return creates ? undefined : this.mustExist(tenant, name);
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

export function ownershipOf(core: string, id: string): string {
  return ownershipWorkflowId(core, hash(id));
}

function startOf(tenant: string, name: string): WithStartWorkflowOperation<(state: ClusterState) => Promise<void>> {
  return new WithStartWorkflowOperation<(state: ClusterState) => Promise<void>>('cluster', {
    workflowId: clusterWorkflowId(tenant, name),
    taskQueue: TASK_QUEUE,
    args: [emptyCluster(tenant, name)],
    workflowIdConflictPolicy: 'USE_EXISTING',
    typedSearchAttributes: attributes({ tenant, cluster: name, kind: 'cluster', status: ABSENT }),
    staticSummary: `Cluster ${name}`,
  });
}

function hash(value: unknown): string {
  const digest = createHash('sha256').update(stringify(value) ?? '');
  return digest.digest('base64url').slice(0, 22);
}
