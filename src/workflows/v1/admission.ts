// Which orders a 0.1 cluster accepts, and the operation that an accepted order opens.
import type { ClusterRecord } from '../../rule/cluster.js';
import { deadlinesFrom, type Phases, phasesFor, type Timeouts } from '../../rule/deadlines.js';
import { sum } from '../../rule/facts.js';
import type { Group } from '../../rule/groups.js';
import { KIND_RULES, removesCluster } from '../../rule/kinds.js';
import { changed, type Operation } from '../../rule/operation.js';
import type { Order, Plan, ProvisionOrder, ScaleOrder, Submission } from '../../rule/orders.js';
import type { Refusal } from '../../rule/refusal.js';
import { clockRuns } from '../../rule/status.js';
import { iso } from '../../rule/time.js';
import { statusOf } from './record.js';

/** `existing` is the id of an operation that is doing this already. */
type Admission = { refusal: Refusal } | { plan: Plan } | { existing: string };

/** Decides whether a cluster accepts an order. An admitted order supersedes the unfinished operation, if any. */
export function admit(record: ClusterRecord | null, order: Order): Admission {
  const exists = record !== null && statusOf(record) !== null;
  if (order.kind === 'provision') {
    if (exists) return refuse('conflict', `The name "${order.name}" is taken.`);
    const target = Object.fromEntries(order.groups.map((group) => [group.name, group.workers]));
    return { plan: { kind: 'provision', trigger: 'manual', target } };
  }
  if (!exists) return refuse('not-found', 'There is no such cluster.');
  if (order.kind === 'delete') return { plan: { kind: 'delete', trigger: 'manual', target: {} } };
  // A 0.1 API sends no other order.
  return admitScale(record, order as ScaleOrder);
}

function admitScale(record: ClusterRecord, order: ScaleOrder): Admission {
  const { groups, operation, stage } = record;
  const group = groups.find(({ name }) => (order.group ? name === order.group : groups.length === 1));
  if (!group) return refuse('invalid', `group: must be one of ${groups.map(({ name }) => name).join(', ')}`);
  const refusal = order.observed ? validateObservedScale(record, group, order) : validateScale(group, order);
  if (refusal) return refusal;
  if (operation && operation.kind !== 'scale') {
    return refuse('conflict', `The cluster cannot scale while its ${operation.kind} is unfinished.`, operation);
  }
  if (stage !== 'running') return refuse('conflict', 'The cluster was canceled and can only be deleted.');
  const plan: Plan = { kind: 'scale', trigger: order.trigger, target: { [group.name]: order.workers } };
  return operation ? resolveScaleConflict(operation, group, order, plan) : { plan };
}

function validateScale({ min, max, autoscaled }: Group, { workers }: ScaleOrder): Admission | null {
  if (workers < min || workers > max) {
    return refuse('invalid', `workers: ${workers} is outside the group's min ${min} and max ${max}`);
  }
  return autoscaled ? refuse('conflict', "This group's size belongs to the autoscaler at its core.") : null;
}

/** A size that the core has already applied is a fact, so min and max do not apply. */
function validateObservedScale({ id, operation }: ClusterRecord, group: Group, order: ScaleOrder): Admission | null {
  if (order.observed?.clusterId !== id) return refuse('not-found', 'That was an earlier cluster of this name.');
  const underWay = operation !== null && Object.hasOwn(operation.target, group.name);
  return !underWay && order.workers === group.workers ? refuse('invalid', 'The group has that size already.') : null;
}

/** Decides what happens to a scale that arrives while another scale is unfinished. */
function resolveScaleConflict(old: Operation, group: Group, order: ScaleOrder, plan: Plan): Admission {
  const follows = order.trigger === 'autoscale' && old.trigger === 'autoscale' && Object.hasOwn(old.target, group.name);
  const repeats = follows && old.target[group.name] === order.workers;
  // Observing the same size again is not a new request, so it does not clear an error.
  if (!clockRuns(old.status)) return repeats && order.observed ? { existing: old.id } : { plan };
  if (repeats) return { existing: old.id };
  // An autoscaler that keeps changing the size must not hide a stall, so the new operation keeps the old clock.
  if (follows) return { plan: { ...plan, clock: { of: old.id, status: old.status, deadlines: old.deadlines } } };
  if (order.trigger === 'autoscale' && old.trigger === 'manual') {
    return refuse('conflict', 'A manual scale is running, and an autoscaler may not replace it.', old);
  }
  if (order.supersede) return { plan };
  return refuse('conflict', 'Another scale is running. Wait for it, or send "supersede": true.', old);
}

function refuse(code: Refusal['code'], message: string, blocker?: Operation): Admission {
  return { refusal: { code, message, operation: blocker?.id } };
}

/** A cluster before its provision has confirmed any node. */
export function newCluster({ clusterId, name, core, groups }: ProvisionOrder): ClusterRecord {
  const empty = groups.map((group) => ({ ...group, workers: 0 }));
  return { id: clusterId, name, core, stage: 'unprovisioned', groups: empty, operation: null };
}

/** Opens the planned operation. Its phases are fixed here, from the confirmed sizes, and restarts reuse them. */
export function openOperation(
  record: ClusterRecord,
  { kind, trigger, target, clock }: Plan,
  { id, workflowId, at, by }: Submission,
  timeouts: Timeouts,
): { operation: Operation; phases: Phases } {
  const targeted = record.groups.filter(({ name }) => Object.hasOwn(target, name));
  const addedWorkers = sum(targeted.map(({ name, workers }) => Math.max(0, (target[name] ?? 0) - workers)));
  const groups = removesCluster(kind) ? record.groups : targeted;
  const confirmed = sum(groups.map(({ workers }) => workers));
  const phases = phasesFor(kind, addedWorkers, timeouts);
  const status = clock?.status ?? KIND_RULES[kind].firstStatus;
  const blank: Operation = {
    id,
    workflowId,
    cluster: record.name,
    kind,
    trigger,
    status,
    attempt: 1,
    target,
    addedWorkers,
    submittedAt: iso(at),
    deadlines: clock?.deadlines ?? deadlinesFrom(at, phases),
    progress: { ready: confirmed, total: confirmed, wanted: sum(Object.values(target)), message: null },
    reason: null,
    actions: [],
    retrying: false,
    revision: 0,
    events: [],
  };
  return { operation: changed(blank, { status, cause: 'submitted', at, by }), phases };
}
