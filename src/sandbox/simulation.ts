// What each call does to a cluster's state.
import { DEFAULT_TIMEOUTS, phasesFor } from '../rule/deadlines.js';
import { groupIn, sizeOf, type Sizes, sum } from '../rule/facts.js';
import { MINUTE } from '../rule/time.js';
import { actualMachines } from './machines.js';
import { type Attempt, type Change, collide, type Machines, type State, stateOf, type Work } from './state.js';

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
  const scope = { groups: sizesFor(work, actualMachines(state, now)), concurrent: work.kind === 'scale' };
  const earlier = state.attempts.map((old) =>
    !work.external && collide(old, scope) ? halted(old, 'overtaken', now) : old,
  );
  const from = actualMachines({ ...state, attempts: earlier }, now);
  const startedAt = now - age;
  const endsAt = startedAt + Math.ceil(durationOf(work, from) / speed);
  const attempt: Attempt = { ...work, ...scope, from, startedAt, endsAt, outOfSync: work.fate === 'lost-sync' };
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
  const kept = Object.entries(machines?.groups ?? {}).filter(([name]) => bounds[name]?.autoscaled);
  return { ...groups, ...Object.fromEntries(kept.map(([name, group]) => [name, sizeOf(group)])) };
}

function halted(attempt: Attempt, state: 'stopped' | 'overtaken', at: number): Attempt {
  return stateOf(attempt, at) === 'running' ? { ...attempt, halt: { at, state } } : attempt;
}

/** Slow work ends halfway through `slowing`. That time depends on how many worker nodes have yet to become ready. */
function durationOf({ kind, fate, groups }: Work, from: Machines | null): number {
  if (fate === 'fail') return FAIL_AFTER_MS;
  if (fate !== 'slow') return NORMAL_DURATION_MS[kind];
  const added = sum(Object.entries(groups).map(([name, size]) => Math.max(0, size - groupIn(from, name).ready)));
  const { slowing, pending } = phasesFor(kind, added, DEFAULT_TIMEOUTS);
  return slowing + pending / 2;
}
