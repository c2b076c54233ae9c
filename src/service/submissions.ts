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
import { authorOf } from '../rule/operation.js';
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
import { type Turn, WriteQueue } from './write-queue.js';

/** A request that no Temporal worker has accepted by then is never applied, so none takes effect long after its 503. */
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
  tenant: string;
  name: string;
  /** When the write left the queue. Its expiry, and the clock of its operation, count from here. */
  at: number;
  turn: Turn;
  /** The update starts the cluster's workflow, if there is none. */
  creates?: boolean;
  /** An order, into which the operations that the cluster asks for are read. */
  request?: SubmitRequest;
}

export class Submissions {
  /** Every write of this process takes its turn here. */
  readonly queue = new WriteQueue();

  constructor(
    private readonly client: Client,
    private readonly reader: WorkflowReader,
    private readonly policy: Policy,
  ) {}

  submit(caller: Caller, name: string, order: Order, keyed?: Keyed): Promise<Submitted> {
    return this.queued(caller, name, async (sending) => {
      const creates = order.kind === 'provision';
      const idempotency = keyed && { key: hash(keyed.key), request: hash([order.kind, keyed.request]) };
      if (idempotency && creates) await this.claimKey(caller.tenant, name, idempotency);
      const discoverable = creates && followingOf(this.policy, order.core)?.discover;
      const request: SubmitRequest = {
        version: VERSION,
        id: randomUUID(),
        order,
        at: sending.at,
        expiresAt: sending.at + EXPIRY_MS,
        ...authorOf(caller),
        idempotency,
        policy: this.policy,
        ...(discoverable && { ownership: ownershipOf(order.core, order.clusterId) }),
      };
      const receipt = await this.update(submitUpdate, [request], { ...sending, creates, request });
      return { receipt, superseded: 'opened' in receipt && (receipt.superseded ?? Boolean(request.seen)) };
    });
  }

  /** Resolves once a Temporal worker has tried to read the cluster from its core. */
  refresh(tenant: string, name: string): Promise<void> {
    return this.queued({ tenant }, name, (sending) => this.update(refreshUpdate, [], sending));
  }

  /** `makeWay` ends the `ownership` workflow that an earlier record has left. */
  adopt(caller: Caller, name: string, found: Found, makeWay?: () => Promise<unknown>): Promise<void> {
    return this.queued(caller, name, async (sending) => {
      sending.turn.mayHaveApplied = makeWay !== undefined;
      await makeWay?.();
      const ownership = ownershipOf(found.core, found.externalId);
      const expiresAt = sending.at + EXPIRY_MS;
      const request = { clusterId: randomUUID(), found, ownership, expiresAt, policy: this.policy };
      return this.update(adoptUpdate, [request], { ...sending, creates: true });
    });
  }

  forget(caller: Caller, record: ClusterRecord): Promise<void> {
    return this.queued(caller, record.name, (sending) => {
      const ownership = ownershipOf(record.core, idAtCore(record));
      const request = { clusterId: record.id, ownership, expiresAt: sending.at + EXPIRY_MS, ...authorOf(caller) };
      return this.update(forgetUpdate, [request], sending);
    });
  }

  /** Has the cluster read its core, and open an operation for each change that was made there. */
  follow(tenant: string, name: string): Promise<void> {
    return this.queued({ tenant }, name, (sending) => this.update(followUpdate, [{ policy: this.policy }], sending));
  }

  /** Asks a cluster that 0.1 created to migrate, and gives it a moment. Resolves with false if it has no workflow. */
  async migrate(tenant: string, name: string): Promise<boolean> {
    const handle = this.client.workflow.getHandle(clusterWorkflowId(tenant, name));
    const sent = await withDeadline(this.client, EXPIRY_MS, () => handle.signal(migrateSignal)).catch(nullIfNotFound);
    await sleep(MIGRATION_PAUSE_MS);
    return sent !== null;
  }

  private queued<T>({ tenant, signal }: Caller, name: string, write: (sending: Sending) => Promise<T>): Promise<T> {
    const target = { tenant, workflowId: clusterWorkflowId(tenant, name), signal };
    return this.queue.run(target, (turn) => write({ tenant, name, at: Date.now(), turn }));
  }

  private async update<Result, Args extends unknown[]>(
    update: UpdateDefinition<Result, Args>,
    args: Args,
    sending: Sending,
  ): Promise<Result> {
    const { tenant, name, at, turn, creates } = sending;
    const { workflow } = this.client;
    const options = { args: args as unknown as [unknown] };
    const send = async (): Promise<Result> => {
      // An update that creates a record reads no core, so it keeps its slot in the queue to the end.
      if (creates) {
        return workflow.executeUpdateWithStart(update.name, {
          ...options,
          startWorkflowOperation: startOf(tenant, name),
        });
      }
      const cluster = workflow.getHandle(clusterWorkflowId(tenant, name));
      const handle = await cluster.startUpdate<Result, [unknown]>(update.name, {
        ...options,
        waitForStage: 'ACCEPTED',
      });
      turn.onAccepted();
      return handle.result();
    };
    while (Date.now() < at + EXPIRY_MS) {
      const before = turn.mayHaveApplied;
      turn.mayHaveApplied = true;
      try {
        return await withDeadline(this.client, at + WRITE_TIMEOUT_MS - Date.now(), send);
      } catch (error) {
        if (isTurnedDown(error)) turn.mayHaveApplied = before;
        await this.recover(error, sending);
      }
    }
    throw unavailable('The cluster was too busy to take the request.');
  }

  /** Returns if the request is worth sending again, and throws otherwise. */
  private async recover(error: unknown, { tenant, name, creates, request }: Sending): Promise<void> {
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

/** Whether the cluster workflow itself has said no. After any other error, the update may have been applied. */
function isTurnedDown(error: unknown): boolean {
  const failure = error instanceof WorkflowUpdateFailedError && error.cause;
  return failure instanceof ApplicationFailure && failure.type !== CLOSED_MEANWHILE;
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
