// Computes a cluster's state at a given time. Nothing runs between calls, so restarting the sandbox loses nothing.
import { DEFAULT_TIMEOUTS, phasesFor } from '../rule/deadlines.js';
import { type Facts, type GroupFacts, type Reason, type Sizes, sum } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { MINUTE } from '../rule/time.js';

export const FATES = ['ok', 'slow', 'hang', 'fail', 'lost-sync'] as const;
export type Fate = (typeof FATES)[number];

/** Null for an absent cluster. */
type Machines = Pick<Facts, 'ready' | 'groups'> | null;

/** The work that a start asks for. */
export interface Work {
  token: string;
  kind: Kind;
  tenant: string;
  name: string;
  groups: Sizes;
  fate: Fate;
}

interface Attempt extends Work {
  /** The cluster as the attempt found it. */
  from: Machines;
  startedAt: number;
  /** When the attempt finishes or fails, if it ever does. */
  endsAt: number;
  /** "overtaken" means that another attempt started before this attempt was stopped. */
  halt?: { at: number; state: 'stopped' | 'overtaken' };
  /** If true, only a resync shows the attempt's real progress. */
  outOfSync: boolean;
}

export interface State {
  /** Oldest first. Only the last can be running. */
  attempts: Attempt[];
  /** Tokens that were stopped before they were started. */
  fenced: string[];
}

export interface AttemptSummary {
  token: string;
  kind: Kind;
  state: 'running' | 'finished' | 'failed' | 'stopped' | 'overtaken';
}

export const EMPTY_STATE: State = { attempts: [], fenced: [] };

const NORMAL_DURATION_MS = { provision: 2 * MINUTE, scale: MINUTE, delete: MINUTE / 2 };
const FAIL_AFTER_MS = MINUTE;

/** An attempt that does not finish stalls at this fraction of its work. */
const STALL_FRACTION = 0.7;

const WORKING_MESSAGES = { provision: 'creating machines', scale: 'resizing the group', delete: 'removing machines' };
const STALLED_MESSAGES = {
  provision: 'waiting for IP addresses',
  scale: 'waiting for IP addresses',
  delete: 'waiting for volumes to detach',
};
const QUOTA = { code: 'quota-exceeded', message: 'Simulated: the vCPU quota is used up' };
const FAILURES: Record<Kind, Reason> = {
  provision: QUOTA,
  scale: QUOTA,
  delete: { code: 'resource-in-use', message: 'Simulated: a load balancer still uses the network' },
};

export function hasSeenToken(state: State, token: string): boolean {
  return state.fenced.includes(token) || state.attempts.some((attempt) => attempt.token === token);
}

/** Whether the cluster is really there, whatever an ordinary observation shows. */
export function exists(state: State, now: number): boolean {
  return actualMachines(state, now) !== null;
}

export function started(state: State, work: Work, speed: number, now: number): State {
  if (hasSeenToken(state, work.token)) return state;
  const attempt: Attempt = {
    ...work,
    from: actualMachines(state, now),
    startedAt: now,
    endsAt: now + Math.ceil(durationOf(state, work, now) / speed),
    outOfSync: work.fate === 'lost-sync',
  };
  return { ...state, attempts: [...state.attempts.map((old) => halted(old, 'overtaken', now)), attempt] };
}

export function stopped(state: State, token: string, now: number): State {
  if (!hasSeenToken(state, token)) return { ...state, fenced: [...state.fenced, token] };
  return { ...state, attempts: state.attempts.map((old) => (old.token === token ? halted(old, 'stopped', now) : old)) };
}

/** After a resync, every observation shows the real state. */
export function resynced(state: State): State {
  if (!state.attempts.at(-1)?.outOfSync) return state;
  return { ...state, attempts: state.attempts.map((attempt) => ({ ...attempt, outOfSync: false })) };
}

/** What an observation shows. Null for an absent cluster. */
export function factsOf(state: State, now: number): Facts | null {
  const attempt = state.attempts.at(-1);
  if (!attempt) return null;
  const fraction = Math.min(fractionDone(attempt, now), attempt.outOfSync ? STALL_FRACTION : 1);
  const machines = machinesAt(attempt, fraction);
  if (!machines) return null;
  if (stateOf(attempt, now) !== 'failed')
    return { ...machines, message: `Simulated: ${progressMessage(attempt, fraction)}` };
  const failure = { token: attempt.token, ...FAILURES[attempt.kind] };
  return { ...machines, message: failure.message, failure };
}

/** What each attempt has really done. */
export function attemptsOf(state: State, now: number): AttemptSummary[] {
  return state.attempts.map((attempt) => ({ token: attempt.token, kind: attempt.kind, state: stateOf(attempt, now) }));
}

function stateOf({ halt, fate, endsAt }: Attempt, now: number): AttemptSummary['state'] {
  if (halt) return halt.state;
  if (fate === 'hang' || now < endsAt) return 'running';
  return fate === 'fail' ? 'failed' : 'finished';
}

function halted(attempt: Attempt, state: 'stopped' | 'overtaken', at: number): Attempt {
  return stateOf(attempt, at) === 'running' ? { ...attempt, halt: { at, state } } : attempt;
}

/**
 * Slow work ends halfway through `slowing`. That time depends on the worker nodes added since the last finished
 * attempt.
 */
function durationOf(state: State, { kind, fate, groups }: Work, now: number): number {
  if (fate === 'fail') return FAIL_AFTER_MS;
  if (fate !== 'slow') return NORMAL_DURATION_MS[kind];
  const finished = state.attempts.filter((attempt) => stateOf(attempt, now) === 'finished');
  const confirmed = new Map(finished.flatMap((attempt) => Object.entries(attempt.groups)));
  const added = sum(Object.entries(groups).map(([name, size]) => Math.max(0, size - (confirmed.get(name) ?? 0))));
  const { slowing, pending } = phasesFor(kind, added, DEFAULT_TIMEOUTS);
  return slowing + pending / 2;
}

function fractionDone({ startedAt, endsAt, halt, fate }: Attempt, now: number): number {
  const fraction = Math.max(0, (halt?.at ?? now) - startedAt) / (endsAt - startedAt);
  return Math.min(fraction, fate === 'hang' || fate === 'fail' ? STALL_FRACTION : 1);
}

function actualMachines(state: State, now: number): Machines {
  const attempt = state.attempts.at(-1);
  return attempt ? machinesAt(attempt, fractionDone(attempt, now)) : null;
}

function machinesAt({ kind, from, groups: target }: Attempt, fraction: number): Machines {
  if (kind === 'delete' && (fraction === 1 || !from)) return null;
  const groups = new Map(Object.entries(from?.groups ?? {}));
  const sizes = kind === 'delete' ? [...groups.keys()].map((name) => [name, 0] as const) : Object.entries(target);
  for (const [name, size] of sizes) groups.set(name, resized(groups.get(name), size, fraction));
  return { ready: kind === 'scale' ? Boolean(from?.ready) : fraction === 1, groups: Object.fromEntries(groups) };
}

/** New machines exist at once and become ready one by one. Surplus machines are removed one by one. */
function resized(from: GroupFacts = { ready: 0, total: 0 }, size: number, fraction: number): GroupFacts {
  const toward = (count: number): number => count + Math.trunc((size - count) * fraction);
  return { ready: toward(from.ready), total: Math.max(size, toward(from.total)) };
}

function progressMessage({ kind, fate, halt }: Attempt, fraction: number): string {
  if (halt) return 'the work was stopped';
  if (fraction === 1) return 'all nodes are ready';
  return fate === 'hang' && fraction === STALL_FRACTION ? STALLED_MESSAGES[kind] : WORKING_MESSAGES[kind];
}
