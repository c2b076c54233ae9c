// Turns a core's facts into a verdict on an attempt.
import { type Facts, groupIn, type Reason, type Sizes, sum } from './facts.js';
import { type Kind, KIND_RULES, removesCluster } from './kinds.js';
import { truncate } from './limits.js';

export interface Progress {
  ready: number;
  total: number;
  wanted: number;
  message: string | null;
}

/** What one attempt has to achieve. */
export interface Goal {
  kind: Kind;
  target: Sizes;
  token: string;
}

/** A core's facts, judged against a goal. */
export type Observation =
  | { verdict: 'matches' | 'unfinished'; progress: Progress }
  | { verdict: 'failed'; progress: Progress; reason: Reason }
  /** The call to the core failed, which proves nothing. `retryAfter` is the pause that the core asked for, or 0. */
  | { verdict: 'unknown'; progress: Progress; retryAfter: number };

/**
 * Judges a core's facts, which are null for an absent cluster. A watched attempt that reports a failure has failed, whatever
 * the counts say. A resync asks only whether there is anything left to do, so for a resync a match wins.
 */
export function judge(facts: Facts | null, goal: Goal, resync: boolean): Observation {
  const progress = progressOf(facts, goal);
  const matched = matches(facts, goal);
  if (facts?.failure?.token === goal.token && !(resync && matched)) {
    return { verdict: 'failed', progress, reason: reasonOf(facts.failure) };
  }
  return { verdict: matched ? 'matches' : 'unfinished', progress };
}

/** Whether the observation ends the attempt. */
export function isDecisive({ verdict }: Observation): boolean {
  return verdict === 'matches' || verdict === 'failed';
}

/** The pause that the core asked for, in milliseconds, or 0. */
export function retryAfterOf(observation: Observation): number {
  return observation.verdict === 'unknown' ? observation.retryAfter : 0;
}

export function reasonOf({ code, message }: Reason): Reason {
  return { code: truncate(code, 100), message: truncate(message) };
}

export function sameProgress(a: Progress, b: Progress): boolean {
  return a.ready === b.ready && a.total === b.total && a.wanted === b.wanted && a.message === b.message;
}

function matches(facts: Facts | null, { kind, target }: Goal): boolean {
  if (removesCluster(kind)) return facts === null;
  if (!facts?.ready) return false;
  return Object.entries(target).every(([name, size]) => {
    const { ready, total, desired = size } = groupIn(facts, name);
    const wanted = KIND_RULES[kind].followsAutoscaler ? desired : size;
    return ready === wanted && total === wanted;
  });
}

function progressOf(facts: Facts | null, { kind, target }: Goal): Progress {
  const names = Object.keys(removesCluster(kind) ? (facts?.groups ?? {}) : target);
  const groups = names.map((name) => groupIn(facts, name));
  return {
    ready: sum(groups.map((group) => group.ready)),
    total: sum(groups.map((group) => group.total)),
    wanted: sum(Object.values(target)),
    message: facts?.message ? truncate(facts.message) : null,
  };
}

