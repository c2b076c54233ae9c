// Which orders a cluster accepts, and which of its unfinished operations give way to them.
import { type ClusterRecord, clusterWideOperation, type Group, operationsOf, statusOf } from './cluster.js';
import { sizeOf } from './facts.js';
import { clockOf, groupOf, isWriting, type Operation } from './operation.js';
import { lastCounts, type Order, type Plan, type ScaleOrder } from './orders.js';
import type { Refusal } from './refusal.js';
import { clockRuns } from './status.js';

/** Besides the operations named here, the plan supersedes those on its own group, or all if it takes the cluster. */
export interface Admitted {
  plan: Plan;
  /** The ids of other groups' scales that a person has asked to cancel. */
  supersedes?: string[];
  /** The ids of other groups' scales that an autoscaler pushes aside. They stay in sight, as `failed`. */
  displaces?: string[];
}

/** `existing` is the id of an operation that is doing this already. */
export type Admission = { refusal: Refusal } | Admitted | { existing: string };

/**
 * Decides all that does not depend on a fresh read of the core, which `checkAgainstCore` decides. `concurrent` says
 * whether the core has the feature `concurrent-groups`.
 */
export function admit(record: ClusterRecord | null, order: Order, concurrent: boolean): Admission {
  const exists = record !== null && statusOf(record) !== null;
  if (order.kind === 'provision') {
    if (exists) return refuse('conflict', `The name "${order.name}" is taken.`);
    const target = Object.fromEntries(order.groups.map((group) => [group.name, group.workers]));
    return { plan: { kind: 'provision', trigger: 'manual', target } };
  }
  if (!exists) return refuse('not-found', 'There is no such cluster.');
  if (order.kind === 'delete') return { plan: { kind: 'delete', trigger: 'manual', target: {} } };
  return admitScale(record, order, concurrent);
}

/** Checks an admitted order once the core has been asked. `fresh` says whether it answered. */
export function checkAgainstCore(record: ClusterRecord, order: Order, fresh: boolean): Refusal | null {
  if (order.kind !== 'scale') return null;
  if (record.stage !== 'running' && !clusterWideOperation(record)) {
    return {
      code: 'conflict',
      message: 'The cluster was canceled. It can be scaled again once its core reports it as ready.',
    };
  }
  const group = groupFor(record, order);
  const { expectedWorkers } = order;
  if (!group || expectedWorkers === undefined) return null;
  if (!fresh) return { code: 'unavailable', message: 'The core cannot be read, so expectedWorkers cannot be checked.' };
  const size = sizeOf(lastCounts(record, group));
  if (size === expectedWorkers) return null;
  return {
    code: 'conflict',
    message: `The size of group "${group.name}" is ${size}, not ${expectedWorkers}, so nothing was scaled.`,
  };
}

/** The unfinished operations on whose latest state the order's admission depends. */
export function bearingOn(record: ClusterRecord, order: Order, concurrent: boolean): Operation[] {
  const group = order.kind === 'scale' ? groupFor(record, order)?.name : undefined;
  const all = order.kind === 'scale' && !concurrent;
  return operationsOf(record).filter((operation) => all || [undefined, group].includes(groupOf(operation)));
}

/** On a core without `concurrent-groups`, says why the operation may not be retried while others are unfinished. */
export function blockedRetry(id: string, unfinished: Operation[]): Refusal | null {
  const writer = unfinished.find((other) => other.id !== id && isWriting(other));
  if (!writer) return null;
  const message = `Group "${groupOf(writer)}" is scaling, and this core works on one group at a time. Retry afterwards.`;
  return { code: 'conflict', message, operation: writer.id };
}

function groupFor({ groups }: ClusterRecord, order: ScaleOrder): Group | undefined {
  return groups.find(({ name }) => (order.group ? name === order.group : groups.length === 1));
}

function admitScale(record: ClusterRecord, order: ScaleOrder, concurrent: boolean): Admission {
  const group = groupFor(record, order);
  if (!group) return refuse('invalid', `group: must be one of ${record.groups.map(({ name }) => name).join(', ')}`);
  const refusal = validateScale(group, order);
  if (refusal) return refusal;
  const wide = clusterWideOperation(record);
  if (wide) return resizeProvision(record, wide, group, order);

  const plan: Plan = { kind: 'scale', trigger: order.trigger, target: { [group.name]: order.workers } };
  const own = operationsOf(record).find((operation) => groupOf(operation) === group.name);
  const admission = own ? resolveScaleConflict(own, group, order, plan) : { plan };
  const writers = operationsOf(record).filter((operation) => operation !== own && isWriting(operation));
  if (concurrent || writers.length === 0 || !('plan' in admission)) return admission;
  const ids = writers.map(({ id }) => id);
  const way = order.trigger === 'autoscale' ? { displaces: ids } : { supersedes: ids };
  return writers.map((writer) => mayNotReplace(writer, order)).find(Boolean) ?? { ...admission, ...way };
}

function validateScale({ min, max, autoscaled }: Group, { workers }: ScaleOrder): Admission | null {
  if (workers < min || workers > max) {
    return refuse('invalid', `workers: ${workers} is outside the group's min ${min} and max ${max}`);
  }
  return autoscaled ? refuse('conflict', "This group's size belongs to the autoscaler at its core.") : null;
}

/** A provision that is stuck can be given another size. No other group is cut back to the size first ordered. */
function resizeProvision(record: ClusterRecord, wide: Operation, group: Group, order: ScaleOrder): Admission {
  const message = `The cluster cannot scale while its ${wide.kind} is unfinished.`;
  if (wide.kind !== 'provision' || clockRuns(wide.status) || order.trigger !== 'manual') {
    return refuse('conflict', message, wide);
  }
  if (!order.supersede)
    return refuse('conflict', `${message} To provision at this size, send "supersede": true.`, wide);
  const sizes = record.groups.map((each): [string, number] => {
    const ordered = wide.target[each.name] ?? 0;
    const kept = each.autoscaled ? ordered : Math.max(ordered, sizeOf(lastCounts(record, each)));
    return [each.name, each === group ? order.workers : kept];
  });
  return { plan: { kind: 'provision', trigger: 'manual', target: Object.fromEntries(sizes) } };
}

/** Decides what happens to a scale that arrives while another scale of its group is unfinished. */
function resolveScaleConflict(old: Operation, group: Group, order: ScaleOrder, plan: Plan): Admission {
  const follows = order.trigger === 'autoscale' && old.trigger === 'autoscale';
  const repeats = follows && old.target[group.name] === order.workers;
  if (!clockRuns(old.status)) return { plan };
  if (repeats) return { existing: old.id };
  // An autoscaler that keeps changing the size must not hide a stall, so the new operation keeps the old clock.
  if (follows) return { plan: { ...plan, clock: clockOf(old) } };
  return mayNotReplace(old, order) ?? { plan };
}

function mayNotReplace(running: Operation, { trigger, supersede }: ScaleOrder): Admission | null {
  if (trigger === 'autoscale' && running.trigger === 'manual') {
    return refuse('conflict', 'A manual scale is running, and an autoscaler may not replace it.', running);
  }
  if (supersede) return null;
  const what = `It is for group "${groupOf(running)}", and superseding ends it.`;
  return refuse('conflict', `Another scale is running. ${what} Wait for it, or send "supersede": true.`, running);
}

function refuse(code: Refusal['code'], message: string, blocker?: Operation): Admission {
  return { refusal: { code, message, operation: blocker?.id } };
}
