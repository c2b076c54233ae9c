// Computes a cluster's machines at a given time. Nothing runs between calls, so restarting the sandbox loses nothing.
import { type GroupCounts, groupIn } from '../rule/facts.js';
import { type Attempt, type Change, type Machines, type State, stateOf } from './state.js';

/** An attempt that does not finish stalls at this fraction of its work. */
export const STALL_FRACTION = 0.7;

/** What is really there. Null for an absent cluster. */
export function actualMachines(state: State, now: number): Machines | null {
  return replay(state, now, fractionDone);
}

/** What an ordinary observation shows, which hides the end of an attempt that lost its sync. */
export function shownMachines(state: State, now: number): Machines | null {
  return replay(state, now, fractionShown);
}

export function fractionShown(attempt: Attempt, now: number): number {
  return Math.min(fractionDone(attempt, now), attempt.outOfSync ? STALL_FRACTION : 1);
}

/** Whether the attempt still works towards its target, or seems to because it lost its sync. */
export function seemsAtWork(attempt: Attempt, now: number): boolean {
  const state = stateOf(attempt, now);
  return state === 'running' || (state === 'finished' && attempt.outOfSync);
}

function fractionDone({ startedAt, endsAt, halt, fate }: Attempt, now: number): number {
  const fraction = Math.max(0, (halt?.at ?? now) - startedAt) / (endsAt - startedAt);
  return Math.min(fraction, fate === 'hang' || fate === 'fail' ? STALL_FRACTION : 1);
}

/** Applies attempts and changes in the order in which they began, so the last writer of each group decides. */
function replay({ attempts, changes = [] }: State, now: number, fractionOf: typeof fractionDone): Machines | null {
  const changedAfter = (count: number, machines: Machines | null): Machines | null =>
    changes.filter(({ after }) => after === count).reduce(afterChange, machines);
  return attempts.reduce(
    (machines, attempt, index) =>
      changedAfter(index + 1, afterAttempt(machines, attempt, fractionOf(attempt, now), seemsAtWork(attempt, now))),
    changedAfter(0, null),
  );
}

function afterChange(machines: Machines | null, { cluster, ready, groups }: Change): Machines | null {
  if (cluster !== undefined) return cluster;
  return machines && { ready: ready ?? machines.ready, groups: { ...machines.groups, ...groups } };
}

/** Only an attempt at work sets `desired`. After a stop or a failure, nothing works towards the target any more. */
function afterAttempt(machines: Machines | null, attempt: Attempt, fraction: number, atWork: boolean): Machines | null {
  const { kind, from, groups: target, concurrent } = attempt;
  if (kind === 'delete' && (fraction === 1 || !from)) return null;
  const before = concurrent ? machines : from;
  const groups = new Map(Object.entries(before?.groups ?? {}));
  const sizes = kind === 'delete' ? [...groups.keys()].map((name) => [name, 0] as const) : Object.entries(target);
  for (const [name, size] of sizes) {
    groups.set(name, { ...resized(groupIn(from, name), size, fraction), ...(atWork && { desired: size }) });
  }
  return { ready: kind === 'scale' ? Boolean(before?.ready) : fraction === 1, groups: Object.fromEntries(groups) };
}

/** New machines exist at once and become ready one by one. Surplus machines are removed one by one. */
function resized(from: GroupCounts, size: number, fraction: number): GroupCounts {
  const toward = (count: number): number => count + Math.trunc((size - count) * fraction);
  return { ready: toward(from.ready), total: Math.max(size, toward(from.total)) };
}
