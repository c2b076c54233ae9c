// How a cluster workflow takes an order.
import { ApplicationFailure } from '@temporalio/workflow';
import { admit, newCluster, open, type Order, type Plan, type Refusal } from '../../rule/admission.js';
import { absorb, viewOf } from '../../rule/cluster.js';
import { LIMITS } from '../../rule/limits.js';
import { type ClusterState, LOOK_FIRST, type Receipt, REFUSED, type SubmitRequest } from '../definitions/messages.js';
import { operationWorkflowId } from '../definitions/names.js';
import type { Keeper } from './manager.js';

/** Turns a request away before it enters the history. */
export function screen(state: ClusterState, request: SubmitRequest): void {
  if (Date.now() > request.expiresAt) {
    refuse({ code: 'unavailable', message: 'The request reached a Temporal worker too late and was not applied.' });
  }
  if (answered(state, request)) return;
  const unfinished = state.record?.operation;
  if (unfinished && unfinished.id !== request.seen?.id) {
    throw ApplicationFailure.nonRetryable('Read the unfinished operation first.', LOOK_FIRST, unfinished.id);
  }
  decide(state, request);
}

export async function submit(keeper: Keeper, request: SubmitRequest): Promise<Receipt> {
  const { state } = keeper;
  const known = answered(state, request);
  if (known) return { existing: known };

  const decision = decide(state, request);
  if ('existing' in decision) {
    remember(state, request, decision.existing);
    return decision;
  }
  await keeper.supersede(request.id, request.by);
  // The old operation may have succeeded at the last moment. Then the order may be void, and there is no clock to keep.
  const { order, id, by, policy } = request;
  const { clock } = decision.plan;
  const stalled = state.recent.some((entry) => entry.id === clock?.of && entry.status !== 'succeeded');
  const plan = { ...decision.plan, clock: stalled ? clock : undefined };
  const record = order.kind === 'provision' ? newCluster(order) : state.record;
  if (!record || (order.kind !== 'provision' && !viewOf(record))) {
    refuse({ code: 'not-found', message: 'There is no such cluster.' });
  }

  const at = Math.min(request.at, Date.now());
  const submission = { id, by, at, workflowId: operationWorkflowId(state.tenant, id) };
  const { operation, phases } = open(record, plan, submission, timeoutsFor(record.core, request));
  remember(state, request, id);
  await keeper.launch(
    { ...record, operation },
    { operation, phases, pacing: policy.pacing, webhooks: policy.webhooks },
  );
  return { opened: operation };
}

function remember(state: ClusterState, { order, idempotency }: SubmitRequest, operation: string): void {
  if (idempotency) state.receipts = [...state.receipts, { ...idempotency, operation }].slice(-LIMITS.remembered);
  if (order.kind === 'provision') {
    const handed = order.groups.filter((group) => group.autoscaled);
    const autoscaled = Object.fromEntries(handed.map(({ name, min, max }) => [name, { min, max }]));
    state.spec = { version: order.version, parameters: order.parameters, ...(handed.length > 0 && { autoscaled }) };
    state.followed = {};
  } else if (order.kind === 'scale' && order.observed && order.group) {
    state.followed = { ...state.followed, [order.group]: order.observed.sequence };
  }
}

/** The operation that this very request, or one with its idempotency key, has already opened. */
function answered(state: ClusterState, { id, idempotency }: SubmitRequest): string | undefined {
  if (state.recent.some((operation) => operation.id === id)) return id;
  const receipt = state.receipts.find(({ key }) => key === idempotency?.key);
  if (receipt && receipt.request !== idempotency?.request) {
    refuse({ code: 'key-reused', message: 'This Idempotency-Key was used with another request.' });
  }
  return receipt?.operation;
}

function decide(state: ClusterState, request: SubmitRequest): { plan: Plan } | { existing: string } {
  const { order, seen } = request;
  // Every Temporal worker reports each change, and again when it restarts. That must not reopen a canceled autoscale.
  if (isOldNews(state, order)) refuse({ code: 'invalid', message: 'That change has been followed already.' });
  const admission = admit(state.record && absorb(state.record, seen), order);
  if ('refusal' in admission) refuse(admission.refusal);
  timeoutsFor(order.kind === 'provision' ? order.core : (state.record?.core ?? ''), request);
  return admission;
}

function isOldNews({ followed = {} }: ClusterState, order: Order): boolean {
  if (order.kind !== 'scale' || !order.observed) return false;
  const { sequence } = order.observed;
  return Object.entries(followed).some(([group, last]) => group === order.group && sequence <= last);
}

function timeoutsFor(core: string, { policy }: SubmitRequest): SubmitRequest['policy']['timeouts'][string] {
  const timeouts = Object.hasOwn(policy.timeouts, core) ? policy.timeouts[core] : undefined;
  return timeouts ?? refuse({ code: 'conflict', message: `The cluster's core "${core}" is not in the config.` });
}

function refuse(refusal: Refusal): never {
  throw ApplicationFailure.nonRetryable(refusal.message, REFUSED, refusal);
}
