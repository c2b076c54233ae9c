// Turns a core's answer into a verdict on an attempt.
import {
  type Answer,
  type Facts,
  factsIn,
  failureOf,
  type GroupCounts,
  groupIn,
  isSettled,
  type Reason,
  type Sizes,
  sizeOf,
  sizesOf,
  sum,
} from './facts.js';
import { type Kind, KIND_RULES, removesCluster } from './kinds.js';
import { truncate } from './limits.js';
import type { ObservedState } from './observed.js';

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
  /** The `total` at submission of each group whose size the attempt writes. It gives the operation its direction. */
  from?: Sizes;
  /** The operation follows a change that was made elsewhere, and this attempt sends no job. */
  readOnly?: boolean;
}

type Verdict =
  | { verdict: 'matches' | 'unfinished' }
  | { verdict: 'failed'; reason: Reason }
  /** The call to the core failed, which proves nothing. `retryAfter` is the pause that the core asked for, or 0. */
  | { verdict: 'unknown'; retryAfter: number };

/** A core's answer, judged against a goal. */
export type Observation = Verdict & {
  progress: Progress;
  observed?: ObservedState;
  /** The attempt may not have ended, whatever the counts say. */
  running?: boolean;
  /** The facts match only because a resync accepts a group that has gone past its target. */
  pastTarget?: boolean;
  /** Why a restart would do harm. */
  harm?: Reason;
};

/**
 * A watched attempt that reports a failure has failed, whatever the counts say. A resync asks only whether there is
 * anything left to do, so for a resync a match wins, and a group that has gone past its target matches too.
 */
export function judge(answer: Answer, given: Goal, resync: boolean): Observation {
  const facts = factsIn(answer);
  // A provision that was ordered elsewhere can be changed there, so it aims at whatever the core wants now.
  const goal = facts && given.readOnly && given.kind === 'provision' ? { ...given, target: sizesOf(facts) } : given;
  const awaited = awaitedIn(facts, goal, resync);
  const failure = resync && !awaited ? undefined : failureOf(answer, goal.token);
  const progress = progressOf(facts, goal, failure ? null : awaited);
  const notes = {
    ...(facts?.running?.includes(goal.token) && { running: true }),
    ...(resync && notesForRetry(facts, goal, !awaited)),
  };
  if (failure) return { verdict: 'failed', progress, reason: reasonOf(failure), ...notes };
  return { verdict: awaited ? 'unfinished' : 'matches', progress, ...notes };
}

function notesForRetry(facts: Facts | null, goal: Goal, matches: boolean): Pick<Observation, 'harm' | 'pastTarget'> {
  if (matches) return awaitedIn(facts, goal, false) ? { pastTarget: true } : {};
  const harm = harmOfRestart(facts, goal);
  return harm ? { harm } : {};
}

export function harmOfRestart(facts: Facts | null, goal: Goal): Reason | null {
  if (!facts || goal.readOnly) return null;
  const paused = facts.paused ?? Object.keys(goal.target).flatMap((name) => groupIn(facts, name).paused ?? [])[0];
  return paused ? reasonOf({ code: 'paused', message: `${paused} Resume it, and retry.` }) : harmToSizes(facts, goal);
}

/** A restart may not remove more nodes than the order did, nor add nodes where the order removed them. */
function harmToSizes(facts: Facts, { kind, target, from = {} }: Goal): Reason | null {
  for (const [name, before] of Object.entries(from)) {
    const { total } = groupIn(facts, name);
    const size = target[name] ?? before;
    const removesMore = total > Math.max(before, size);
    const addsBack = KIND_RULES[kind].scope === 'group' && size < before && total < size;
    if (!removesMore && !addsBack) continue;
    const effect = removesMore ? `remove ${total - size}` : `add ${size - total}`;
    const resyncs = size < before ? total < size : total > size;
    return overtaken(name, before, total, `a restart would ${effect}`, resyncs);
  }
  return null;
}

/** For an order that was taken without a fresh read: one that was to add nodes may not remove any. */
export function harmOfBlindOrder(facts: Facts | null, { target, from = {} }: Goal): Reason | null {
  for (const [name, before] of Object.entries(from)) {
    const [{ total }, size = before] = [groupIn(facts, name), target[name]];
    if (size >= before && total > size)
      return overtaken(name, before, total, `this order would remove ${total - size}`);
  }
  return null;
}

function overtaken(group: string, before: number, total: number, effect: string, resyncs = false): Reason {
  const retry = resyncs ? 'Retry once the group has settled, or scale it' : 'Scale it';
  const message =
    `Group "${group}" has ${nodes(total)}, and was known to have ${before} when this was ordered, so ${effect}. ` +
    `${retry} to the size that you want, or cancel to leave it as it is.`;
  return { code: 'overtaken', message };
}

/** Why the observation of a resync that did not match forbids a restart. */
export function refusalOfRestart({ verdict, progress, harm }: Observation): Reason | undefined {
  return verdict === 'unknown' ? { code: 'core-unreachable', message: progress.message ?? 'core-unreachable' } : harm;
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

export function sameCounts(a: Progress, b: Progress): boolean {
  return a.ready === b.ready && a.total === b.total && a.wanted === b.wanted;
}

export function sameProgress(a: Progress, b: Progress): boolean {
  return sameCounts(a, b) && a.message === b.message;
}

/** Says what the attempt still waits for. Null means that the facts match. */
function awaitedIn(facts: Facts | null, goal: Goal, resync: boolean): string | null {
  if (removesCluster(goal.kind)) return facts && 'the core to remove the cluster';
  if (!facts) return 'the core to report the cluster';
  for (const [name, size] of Object.entries(goal.target)) {
    const group = groupIn(facts, name);
    const wanted = wantedOf(group, size, goal);
    const arrived = group.total === wanted || (resync && isPast(group.total, name, goal));
    if (!arrived || !isSettled(group)) return awaitedInGroup(name, group, wanted);
    if (group.reconciling) return `the core to act on the size of group "${name}"`;
  }
  return facts.ready || isScalable(facts, goal) ? null : 'the core to report the cluster as ready';
}

function wantedOf(group: GroupCounts, size: number, { kind }: Goal): number {
  return KIND_RULES[kind].followsAutoscaler ? Math.max(size, group.desired ?? 0) : size;
}

function isScalable(facts: Facts, { kind }: Pick<Goal, 'kind'>): boolean {
  return KIND_RULES[kind].scope === 'group' && facts.scalable === true;
}

function isPast(total: number, name: string, { kind, target, from = {} }: Goal): boolean {
  const size = target[name] ?? 0;
  if (KIND_RULES[kind].followsAutoscaler) return total > size;
  const before = Object.hasOwn(from, name) ? from[name] : undefined;
  return before !== undefined && (size < before ? total < size : total > size);
}

function awaitedInGroup(name: string, group: GroupCounts, wanted: number): string {
  if (group.ready < wanted) return `${nodes(wanted - group.ready)} of group "${name}" to become ready`;
  if (group.total > wanted) return `${nodes(group.total - wanted)} to leave group "${name}"`;
  return `the core to aim group "${name}" at ${nodes(wanted)}, not ${sizeOf(group)}`;
}

function nodes(count: number): string {
  return count === 1 ? '1 node' : `${count} nodes`;
}

function progressOf(facts: Facts | null, goal: Goal, awaited: string | null): Progress {
  const { kind, target } = goal;
  const lines = [...(awaited ? overwrittenIn(facts, goal) : []), facts && coreMessageOn(facts, goal)];
  const names = Object.keys(removesCluster(kind) ? (facts?.groups ?? {}) : target);
  const groups = names.map((name) => groupIn(facts, name));
  return {
    ready: sum(groups.map((group) => group.ready)),
    total: sum(groups.map((group) => group.total)),
    wanted: sum(Object.values(target)),
    message: truncate(lines.filter(Boolean).join('\n')) || (awaited && `Waiting for ${awaited}.`),
  };
}

/** An order whose size has been overwritten at the core waits for nodes that nothing is going to bring. */
function overwrittenIn(facts: Facts | null, goal: Goal): string[] {
  return Object.entries(goal.readOnly ? {} : goal.target).flatMap(([name, size]) => {
    const group = groupIn(facts, name);
    if (group.desired === undefined || group.desired === wantedOf(group, size, goal)) return [];
    return `The core aims group "${name}" at ${nodes(group.desired)}, not ${size}. It has yet to take this order, or someone has overwritten it.`;
  });
}

/** What the core says about this operation, and about no other group. Empty if it says nothing. */
export function coreMessageOn(facts: Facts, goal: Pick<Goal, 'kind' | 'target'>): string {
  const ofGroups = Object.keys(goal.target).flatMap((name) => {
    const { paused, message } = groupIn(facts, name);
    return [paused, message];
  });
  const lines = [facts.paused, isScalable(facts, goal) ? null : facts.message, ...ofGroups];
  return truncate([...new Set(lines.filter(Boolean))].join('\n'));
}
