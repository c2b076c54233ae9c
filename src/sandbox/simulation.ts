// What each call does to a cluster's state.
import { DEFAULT_TIMEOUTS, phasesFor } from '../rule/deadlines.js';
import { entryOf, groupIn, isSettled, sizeOf, type Sizes, sum } from '../rule/facts.js';
import { MINUTE } from '../rule/time.js';
import { actualMachines, movesNoNode } from './machines.js';
import { rolloutFor } from './rollout.js';
import {
  type Attempt,
  type Change,
  collide,
  type Machines,
  type Scope,
  type State,
  stateOf,
  type Work,
} from './state.js';

const NORMAL_DURATION_MS = { provision: 2 * MINUTE, scale: MINUTE, upgrade: 3 * MINUTE, delete: MINUTE / 2 };
const FAIL_AFTER_MS = MINUTE;

export function hasSeenToken(state: State, token: string): boolean {
  return state.fenced.includes(token) || state.attempts.some((attempt) => attempt.token === token);
}

/** Whether the cluster is really there, whatever an ordinary observation shows. */
export function exists(state: State, now: number): boolean {
  return actualMachines(state, now) !== null;
}

/** External work halts no attempt, but moves its groups from then on. `age` is how long ago the work seems to have begun. */
export function started(state: State, work: Work, speed: number, now: number, age = 0): State {
  if (hasSeenToken(state, work.token)) return state;
  const scope = { ...work, groups: sizesFor(work, actualMachines(state, now)), concurrent: work.kind === 'scale' };
  const overtake = (next: Scope): Attempt[] =>
    state.attempts.map((old) => (!work.external && collide(old, next) ? halted(old, 'overtaken', now) : old));
  // External work that is on its way to a size has to show here, so it is not halted yet.
  const keepsSizes = writesNoSize(
    scope,
    actualMachines({ ...state, attempts: overtake({ ...scope, keepsSizes: true }) }, now),
  );
  const earlier = overtake({ ...scope, keepsSizes });
  const machines = actualMachines({ ...state, attempts: earlier }, now);
  const from = machines && { ready: machines.ready, groups: machines.groups, version: machines.version };
  const rollout = machines ? rolloutFor(work, machines) : undefined;
  const plan = { ...scope, from, rollout, ...(keepsSizes && { keepsSizes }) };
  const startedAt = now - age;
  const endsAt = startedAt + Math.ceil(durationOf(work, from) / speed);
  const attempt: Attempt = movesNoNode(plan)
    ? { ...plan, fate: 'ok', startedAt: now - 1, endsAt: now, outOfSync: false }
    : { ...plan, startedAt, endsAt, outOfSync: work.fate === 'lost-sync' };
  return { ...state, attempts: [...earlier, attempt] };
}

export function stopped(state: State, token: string, now: number): State {
  if (!hasSeenToken(state, token)) return { ...state, fenced: [...state.fenced, token] };
  return { ...state, attempts: state.attempts.map((old) => (old.token === token ? halted(old, 'stopped', now) : old)) };
}

/** After a resync, every observation shows the real state. */
export function resynced(state: State): State {
  if (!state.attempts.some(({ outOfSync }) => outOfSync)) return state;
  return { ...state, attempts: state.attempts.map((attempt) => ({ ...attempt, outOfSync: false })) };
}

export function changed(state: State, change: Change): State {
  return { ...state, changes: [...(state.changes ?? []), { ...change, after: state.attempts.length }] };
}

/** An autoscaled group that exists keeps the size that its autoscaler wants. */
function sizesFor({ groups, bounds = {} }: Work, machines: Machines | null): Sizes {
  const kept = Object.entries(machines?.groups ?? {}).filter(([name]) => entryOf(bounds, name)?.autoscaled);
  return { ...groups, ...Object.fromEntries(kept.map(([name, group]) => [name, sizeOf(group)])) };
}

/** A change leaves a group that stands at its size, or that its autoscaler is at work on. An absent group needs no removal. */
function writesNoSize({ kind, groups, bounds, remove }: Work, machines: Machines | null): boolean {
  if (kind !== 'scale' || !machines) return kind === 'upgrade';
  return Object.entries(groups).every(([name, size]) => {
    const [group, change] = [entryOf(machines.groups, name), entryOf(bounds ?? {}, name)];
    if (!group || !change) return !group && remove !== undefined;
    return (isSettled(group) && group.total === size) || (change.autoscaled === true && group.desired !== undefined);
  });
}

function halted(attempt: Attempt, state: 'stopped' | 'overtaken', at: number): Attempt {
  return stateOf(attempt, at) === 'running' ? { ...attempt, halt: { at, state } } : attempt;
}

/** Slow work ends halfway through `slowing`. That time depends on how many worker nodes are to be added, or upgraded. */
function durationOf({ kind, fate, groups }: Work, from: Machines | null): number {
  if (fate === 'fail') return FAIL_AFTER_MS;
  if (fate !== 'slow') return NORMAL_DURATION_MS[kind];
  const added = sum(Object.entries(groups).map(([name, size]) => Math.max(0, size - groupIn(from, name).ready)));
  const workers = kind === 'upgrade' ? sum(Object.values(from?.groups ?? {}).map(sizeOf)) : added;
  const { slowing, pending } = phasesFor(kind, workers, DEFAULT_TIMEOUTS);
  return slowing + pending / 2;
}
