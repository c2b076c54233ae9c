// How a 0.1 cluster workflow handles the `submit` update.
import { ApplicationFailure } from '@temporalio/workflow';
import type { Timeouts } from '../../rule/deadlines.js';
import type { Order, Plan } from '../../rule/orders.js';
import type { Refusal } from '../../rule/refusal.js';
import { READ_OPERATION_FIRST, REFUSED } from '../definitions/messages.js';
import { operationWorkflowId } from '../definitions/names.js';
import type { Receipt, SubmitRequest } from '../definitions/payloads.js';
import { admit, newCluster, openOperation } from './admission.js';
import type { ClusterManager } from './manager.js';
import { refuseUntilMigrated } from './migration.js';
import { applyOperation, statusOf } from './record.js';

type State = ClusterManager['state'];

/** The update's validator. A request that it refuses never enters the history. */
export function validateSubmit(state: State, request: SubmitRequest): void {
  if (request.version) refuseUntilMigrated();
  if (Date.now() > request.expiresAt) {
    refuse({ code: 'unavailable', message: 'The request reached a Temporal worker too late and was not applied.' });
  }
  if (earlierAnswer(state, request)) return;
  const unfinished = state.record?.operation;
  if (unfinished && unfinished.id !== request.seen?.id) {
    throw ApplicationFailure.nonRetryable('Read the unfinished operation first.', READ_OPERATION_FIRST, unfinished.id);
  }
  decide(state, request);
}

export async function submit(manager: ClusterManager, request: SubmitRequest): Promise<Receipt> {
  const { state } = manager;
  const existing = earlierAnswer(state, request);
  if (existing) return { existing };

  const decision = decide(state, request);
  if ('existing' in decision) {
    manager.recordRequest(request, decision.existing);
    return decision;
  }
  await manager.supersede(request.id, request.by);
  // The old operation may have succeeded at the last moment. Then there is no clock to keep, and if that operation was
  // a delete, there is no cluster either.
  const { order, id, by, policy } = request;
  const { clock } = decision.plan;
  const stalled = state.recent.some((entry) => entry.id === clock?.of && entry.status !== 'succeeded');
  const plan = { ...decision.plan, clock: stalled ? clock : undefined };
  const record = order.kind === 'provision' ? newCluster(order) : state.record;
  if (!record || (order.kind !== 'provision' && !statusOf(record))) {
    refuse({ code: 'not-found', message: 'There is no such cluster.' });
  }

  const at = Math.min(request.at, Date.now());
  const submission = { id, by, at, workflowId: operationWorkflowId(state.tenant, id) };
  const { operation, phases } = openOperation(record, plan, submission, timeoutsFor(record.core, request));
  manager.recordRequest(request, id);
  await manager.startOperation(
    { ...record, operation },
    { operation, phases, pacing: policy.pacing, webhooks: policy.webhooks },
  );
  return { opened: operation };
}

/** The id of the operation that this same request, or a request with the same idempotency key, has already opened. */
function earlierAnswer(state: State, { id, idempotency }: SubmitRequest): string | undefined {
  if (state.recent.some((operation) => operation.id === id)) return id;
  const receipt = state.receipts.find(({ key }) => key === idempotency?.key);
  if (receipt && receipt.request !== idempotency?.request) {
    refuse({ code: 'key-reused', message: 'This Idempotency-Key was used with another request.' });
  }
  return receipt?.operation;
}

function decide(state: State, request: SubmitRequest): { plan: Plan } | { existing: string } {
  const { order, seen } = request;
  // Every Temporal worker submits each observed size, and again after a restart. A repeat must not reopen an autoscale
  // that someone has canceled.
  if (wasFollowed(state, order)) refuse({ code: 'invalid', message: 'That change has been followed already.' });
  const admission = admit(state.record && applyOperation(state.record, seen), order);
  if ('refusal' in admission) refuse(admission.refusal);
  timeoutsFor(order.kind === 'provision' ? order.core : (state.record?.core ?? ''), request);
  return admission;
}

function wasFollowed({ followed = {} }: State, order: Order): boolean {
  if (order.kind !== 'scale' || !order.observed) return false;
  const { sequence } = order.observed;
  return Object.entries(followed).some(([group, last]) => group === order.group && sequence <= last);
}

function timeoutsFor(core: string, { policy }: SubmitRequest): Timeouts {
  const timeouts = Object.hasOwn(policy.timeouts, core) ? policy.timeouts[core] : undefined;
  return timeouts ?? refuse({ code: 'conflict', message: `The cluster's core "${core}" is not in the config.` });
}

function refuse(refusal: Refusal): never {
  throw ApplicationFailure.nonRetryable(refusal.message, REFUSED, refusal);
}
