// How a cluster workflow handles the `submit` and `refresh` updates.
import { ApplicationFailure, isCancellation } from '@temporalio/workflow';
import { admit, type Admitted, bearingOn, checkAgainstCore, standsAt } from '../../rule/admission.js';
import { applyOperation, type ClusterRecord, statusOf } from '../../rule/cluster.js';
import type { Timeouts } from '../../rule/deadlines.js';
import type { Operation } from '../../rule/operation.js';
import { newCluster, openOperation, type Order, type Plan, startingSizes } from '../../rule/orders.js';
import { hasFeature } from '../../rule/policy.js';
import type { Refusal } from '../../rule/refusal.js';
import { READ_OPERATION_FIRST, REFUSED } from '../definitions/messages.js';
import { operationWorkflowId } from '../definitions/names.js';
import { type Receipt, type SubmitRequest, VERSION } from '../definitions/payloads.js';
import type { Children } from './children.js';
import { type ClusterManager, READ_TIMEOUTS_MS, specOf } from './manager.js';

type State = ClusterManager['state'];

/** The update's validator. A request that it refuses never enters the history. */
export function validateSubmit(state: State, request: SubmitRequest): void {
  if (Date.now() > request.expiresAt) {
    refuse({ code: 'unavailable', message: 'The request reached a Temporal worker too late and was not applied.' });
  }
  if (earlierAnswer(state, request)) return;
  const bearing = state.record ? bearingOn(state.record, request.order, isConcurrent(state, request)) : [];
  // A 0.1 API can read only one operation.
  const needed = bearing.map(({ id }) => id).slice(0, request.version ? undefined : 1);
  if (!needed.every((id) => seenBy(request).some((operation) => operation.id === id))) {
    throw ApplicationFailure.nonRetryable('Read the unfinished operations first.', READ_OPERATION_FIRST, ...needed);
  }
  decide(state, request);
  // This is not asked again after the read, which may find the autoscaler's change already done.
  const record = recordSeenBy(state, request);
  if (record && standsAt(record, request.order))
    refuse({ code: 'invalid', message: 'The group has that size already.' });
}

/** The reads of several requests run side by side, and the requests are then applied in their order of arrival. */
export function submit(manager: ClusterManager, children: Children, request: SubmitRequest): Promise<Receipt> {
  const { state } = manager;
  const opens = !earlierAnswer(state, request) && 'plan' in decide(state, request);
  const reading = opens ? manager.readCore(readTimeoutFor(request)) : undefined;
  return manager.runExclusive(async () => {
    const observed = await reading;
    if (opens && !observed) manager.recordMissedRead(request.at);
    const fresh = observed?.snapshot !== undefined;
    const existing = earlierAnswer(state, request);
    if (existing) return { existing };
    for (const operation of seenBy(request)) children.onOperationUpdate(operation);
    const decision = decide(state, request);
    if ('existing' in decision) {
      manager.recordRequest(request, decision.existing);
      return decision;
    }
    const refusal = state.record && checkAgainstCore(state.record, request.order, fresh);
    if (refusal) refuse(refusal);
    manager.recordPolicy({ concurrent: isConcurrent(state, request), indexHealth: request.policy.indexHealth });
    const superseded = await children.makeWay(decision, request.id, request.by);
    return { opened: await open(manager, children, request, decision.plan), superseded };
  });
}

async function open(
  manager: ClusterManager,
  children: Children,
  request: SubmitRequest,
  plan: Plan,
): Promise<Operation> {
  const { state } = manager;
  const { order, id, by, policy } = request;
  const at = Math.min(request.at, Date.now());
  // The old operation may have succeeded at the last moment. Then there is no clock to keep, and if that operation was
  // a delete, there is no cluster either.
  const stalled = state.recent.some((entry) => entry.id === plan.clock?.of && entry.status !== 'succeeded');
  const record = order.kind === 'provision' ? newCluster(order, at) : state.record;
  if (!record || !statusOf(record)) refuse({ code: 'not-found', message: 'There is no such cluster.' });

  const { tenant } = state;
  const { operation, phases } = openOperation(
    record,
    { ...plan, clock: stalled ? plan.clock : undefined },
    { id, by, at, tenant, workflowId: operationWorkflowId(tenant, id) },
    timeoutsFor(record.core, request),
  );
  const spec =
    order.kind === 'provision' ? specOf(order) : { ...state.spec, version: record.version ?? state.spec.version };
  const from = startingSizes(record, plan.target);
  const { pacing, webhooks } = policy;
  try {
    await children.start(record, { version: VERSION, operation, phases, spec, from, pacing, webhooks });
  } catch (error) {
    if (isCancellation(error)) throw error;
    refuse({ code: 'unavailable', message: `The operation's workflow did not start: ${(error as Error).message}` });
  }
  manager.recordRequest(request, id);
  return operation;
}

/** The `refresh` update. A core that cannot be read is an answer too, and shows in the cluster's health. */
export async function refresh(manager: ClusterManager): Promise<void> {
  if ((await manager.readCore(READ_TIMEOUTS_MS.refresh)) || !manager.exists) return;
  refuse({ code: 'unavailable', message: 'No Temporal worker read the core in time. Try again.' });
}

/** `expectedWorkers` has no last reading to fall back on, so it waits as long as a refresh, if the sender still waits. */
function readTimeoutFor({ order, expiresAt }: SubmitRequest): number {
  const guarded = order.kind === 'scale' && order.expectedWorkers !== undefined;
  return Math.max(1, Math.min(READ_TIMEOUTS_MS[guarded ? 'refresh' : 'submit'], expiresAt - Date.now()));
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

function decide(state: State, request: SubmitRequest): Admitted | { existing: string } {
  const { order } = request;
  // Every Temporal worker submits each observed size, and again after a restart. A repeat must not reopen an autoscale
  // that someone has canceled.
  if (wasFollowed(state, order)) refuse({ code: 'invalid', message: 'That change has been followed already.' });
  const admission = admit(recordSeenBy(state, request), order, isConcurrent(state, request));
  if ('refusal' in admission) refuse(admission.refusal);
  timeoutsFor(coreOf(state, order), request);
  return admission;
}

function seenBy({ seen, alsoSeen = [] }: SubmitRequest): Operation[] {
  return seen ? [seen, ...alsoSeen] : alsoSeen;
}

function recordSeenBy({ record }: State, request: SubmitRequest): ClusterRecord | null {
  return record && seenBy(request).reduce(applyOperation, record);
}

function coreOf({ record }: State, order: Order): string {
  return order.kind === 'provision' ? order.core : (record?.core ?? '');
}

function isConcurrent(state: State, { policy, order }: SubmitRequest): boolean {
  const remembered = order.kind !== 'provision' && state.concurrent === true;
  return hasFeature(policy, coreOf(state, order), 'concurrent-groups') ?? remembered;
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
