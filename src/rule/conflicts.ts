// Which of a cluster's unfinished operations refuse a new scale, and which give way to it.
import { type ClusterRecord, operationsOf } from './cluster.js';
import { changesVersion } from './kinds.js';
import { clockOf, groupOf, isWriting, type Operation } from './operation.js';
import type { Plan } from './orders.js';
import type { Refusal } from './refusal.js';
import { clockRuns } from './status.js';

/** Besides the operations named here, the plan supersedes those on its own group, or all if it takes the cluster. */
export interface Admitted {
  plan: Plan;
  /** The ids of other groups' scales that a person has asked to cancel. */
  supersedes?: string[];
  /** The ids of other groups' scales that an autoscaler pushes aside. They stay in sight, as `failed`. */
  displaces?: string[];
  /** The ids of the scales that only follow the core, and go on beside an upgrade. */
  spares?: string[];
}

/** `existing` is the id of an operation that is doing this already. */
export type Admission = { refusal: Refusal } | Admitted | { existing: string };

export function operationOn(record: ClusterRecord, group: string | undefined): Operation | undefined {
  return operationsOf(record).find((operation) => groupOf(operation) === group);
}

/** `concurrent` says whether the core has the feature `concurrent-groups`. */
export function placeScale(record: ClusterRecord, plan: Plan, supersede: boolean, concurrent: boolean): Admission {
  const own = operationOn(record, groupOf(plan));
  const admission = own ? resolveScaleConflict(own, plan, supersede) : { plan };
  const writers = operationsOf(record).filter((operation) => operation !== own && isWriting(operation));
  if (concurrent || writers.length === 0 || !('plan' in admission)) return admission;
  const ids = writers.map(({ id }) => id);
  const way = plan.trigger === 'autoscale' ? { displaces: ids } : { supersedes: ids };
  return writers.map((writer) => mayNotReplace(writer, plan, supersede)).find(Boolean) ?? { ...admission, ...way };
}

/** Says why a scale may not be retried with a job while these operations are unfinished. */
export function blockedRetry(id: string, unfinished: Operation[], concurrent = false): Refusal | null {
  const upgrade = unfinished.find(({ kind, readOnly }) => changesVersion(kind) && !readOnly);
  if (upgrade) {
    const message = 'An upgrade is unfinished, and its own retry replaces stuck nodes. Retry this afterwards.';
    return { code: 'conflict', message, operation: upgrade.id };
  }
  const writer = !concurrent && unfinished.find((other) => other.id !== id && isWriting(other));
  if (!writer) return null;
  const message = `Group "${groupOf(writer)}" is scaling, and this core works on one group at a time. Retry afterwards.`;
  return { code: 'conflict', message, operation: writer.id };
}

/** Decides what happens to a scale that arrives while another scale of its group is unfinished. */
function resolveScaleConflict(old: Operation, plan: Plan, supersede: boolean): Admission {
  const follows = plan.trigger === 'autoscale' && old.trigger === 'autoscale';
  const repeats = follows && Object.entries(plan.target).every(([group, size]) => old.target[group] === size);
  if (plan.trigger === 'autoscale' && old.change?.action === 'remove') {
    return refuse('conflict', 'The group is being removed, and an autoscaler may not bring it back.', old);
  }
  if (!clockRuns(old.status)) return { plan };
  if (repeats) return { existing: old.id };
  // An autoscaler that keeps changing the size must not hide a stall, so the new operation keeps the old clock.
  if (follows) return { plan: { ...plan, clock: clockOf(old) } };
  return mayNotReplace(old, plan, supersede) ?? { plan };
}

function mayNotReplace(running: Operation, { trigger }: Plan, supersede: boolean): Admission | null {
  if (trigger === 'autoscale' && running.trigger === 'manual') {
    return refuse('conflict', 'A manual scale is running, and an autoscaler may not replace it.', running);
  }
  if (supersede) return null;
  const what = `It is for group "${groupOf(running)}", and superseding ends it.`;
  return refuse('conflict', `Another scale is running. ${what} Wait for it, or send "supersede": true.`, running);
}

export function refuse(code: Refusal['code'], message: string, blocker?: Operation): Admission {
  return { refusal: { code, message, operation: blocker?.id } };
}
