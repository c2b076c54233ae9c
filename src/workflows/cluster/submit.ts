// How a cluster workflow handles the `submit` and `refresh` updates.
import { ApplicationFailure } from '@temporalio/workflow';
import { admit, bearingOn, checkAgainstConfig, checkAgainstCore } from '../../rule/admission.js';
import { applyOperation, type ClusterRecord, statusOf } from '../../rule/cluster.js';
import type { Admitted } from '../../rule/conflicts.js';
import { groupNamed } from '../../rule/groups.js';
import { authorOf, groupOf, type Operation } from '../../rule/operation.js';
import { newCluster, type Order, type Plan } from '../../rule/orders.js';
import { hasFeature } from '../../rule/policy.js';
import { READ_OPERATION_FIRST } from '../definitions/messages.js';
import type { Receipt, SubmitRequest } from '../definitions/payloads.js';
import { type ClusterManager, READ_TIMEOUTS_MS, specOf } from './manager.js';
import { open, type Parts, refuse, refuseIfExpired, timeoutsFor } from './open.js';
import { takeOwnership } from './ownership.js';

type State = ClusterManager['state'];

/** The update's validator. A request that it refuses never enters the history. */
export function validateSubmit(state: State, request: SubmitRequest): void {
  // A request that is sent again after its expiry must not be told that it was not applied.
  if (earlierAnswer(state, request)) return;
  refuseIfExpired(request);
  const bearing = state.record ? bearingOn(state.record, request.order, isConcurrent(state, request)) : [];
  // A 0.1 API can read only one operation.
  const needed = bearing.map(({ id }) => id).slice(0, request.version ? undefined : 1);
  if (!needed.every((id) => seenBy(request).some((operation) => operation.id === id))) {
    throw ApplicationFailure.nonRetryable('Read the unfinished operations first.', READ_OPERATION_FIRST, ...needed);
  }
  decide(state, request);
}

/** The reads of several requests run side by side, and the requests are then applied in their order of arrival. */
export function submit(parts: Parts, request: SubmitRequest): Promise<Receipt> {
  const { manager, children } = parts;
  const { state, recoveries } = manager;
  const refuseIfRestored = (): void => {
    if (manager.recoveries === recoveries) return;
    refuse({ code: 'unavailable', message: 'The request was restored from a backup, and was not applied again.' });
  };
  const opens = !earlierAnswer(state, request) && 'plan' in decide(state, request);
  const reading = opens ? manager.readCore(readTimeoutFor(request)) : undefined;
  return manager.runExclusive(async () => {
    const observed = await reading;
    refuseIfRestored();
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
    manager.recordPolicy(request.policy, isConcurrent(state, request));
    const superseded = await children.makeWay(decision, request.id, authorOf(request));
    return { opened: await openFor(parts, request, decision.plan, refuseIfRestored), superseded };
  });
}

async function openFor(parts: Parts, request: SubmitRequest, plan: Plan, lastCheck: () => void): Promise<Operation> {
  const { manager } = parts;
  const { order, id, policy, ownership } = request;
  const at = Math.min(request.at, Date.now());
  const record = order.kind === 'provision' ? newCluster(order, at) : manager.state.record;
  // A delete that was to be superseded may have succeeded at the last moment.
  if (!record || !statusOf(record)) refuse({ code: 'not-found', message: 'There is no such cluster.' });
  // So may the removal of the group.
  const group = plan.change?.action === 'add' ? undefined : groupOf(plan);
  if (group !== undefined && !groupNamed(record.groups, record.observed?.snapshot, group)) {
    refuse({ code: 'conflict', message: `The group "${group}" has just been removed.` });
  }
  const { tenant, name } = manager.state;
  if (ownership) await takeOwnership(ownership, { tenant, name, clusterId: record.id });
  lastCheck();
  const spec = order.kind === 'provision' ? specOf(order) : undefined;
  const operation = await open(parts, { record, spec, plan, id, at, author: authorOf(request), policy });
  manager.recordRequest(request, id);
  return operation;
}

/** The `refresh` update. A core that cannot be read is an answer too, and shows in the cluster's health. */
export async function refresh(manager: ClusterManager): Promise<void> {
  if ((await manager.readCore(READ_TIMEOUTS_MS.refresh)) || !manager.exists) return;
  refuse({ code: 'unavailable', message: 'No Temporal worker read the core in time. Try again.' });
}

/** An order that may not fall back on the last reading waits as long as a refresh, if the sender still waits. */
function readTimeoutFor({ order, expiresAt }: SubmitRequest): number {
  const guarded =
    (order.kind === 'scale' && order.expectedWorkers !== undefined) ||
    (order.kind === 'set-group' && order.workers === undefined);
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
  const { order, policy } = request;
  const core = coreOf(state, order);
  const record = recordSeenBy(state, request);
  const admission = admit(record, order, isConcurrent(state, request));
  const forbidden = (order.kind === 'provision' || statusOf(record)) && checkAgainstConfig(record, order, core, policy);
  if (forbidden) refuse(forbidden);
  if ('refusal' in admission) refuse(admission.refusal);
  timeoutsFor(core, policy);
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
