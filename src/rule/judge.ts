// Turns a core's answer into a verdict on an attempt.
import { type Answer, type Facts, factsIn, failureOf, groupIn, type Reason, reasonOf, sizesOf, sum } from './facts.js';
import { type Goal, groupsAwaitedBy, type Progress } from './goal.js';
import { harmOfRestart } from './harm.js';
import { changesVersion, KIND_RULES, removesCluster } from './kinds.js';
import { truncate } from './limits.js';
import { awaitedInChange } from './match-change.js';
import { awaitedInSizes, overwrittenSizes } from './match-sizes.js';
import { awaitedInUpgrade, overwrittenVersion, upgradeCounts } from './match-version.js';
import type { ObservedState, Snapshot } from './observed.js';

type Verdict =
  | { verdict: 'matches' | 'unfinished' }
  | { verdict: 'failed'; reason: Reason }
  /**
   * The call to the core failed, which proves nothing. `retryAfter` is the pause that the core asked for, or 0.
   * `error` says why it failed, if the progress does not.
   */
  | { verdict: 'unknown'; retryAfter: number; error?: string };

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
 * `previous` is the attempt's last reading.
 */
export function judge(answer: Answer, given: Goal, resync: boolean, previous?: Snapshot): Observation {
  const facts = factsIn(answer);
  // A provision that was ordered elsewhere can be changed there, so it aims at whatever the core wants now.
  const goal = facts && given.readOnly && given.kind === 'provision' ? { ...given, target: sizesOf(facts) } : given;
  const awaited = awaitedIn(facts, goal, resync, previous);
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

/** Why the observation of a resync that did not match forbids a restart. */
export function refusalOfRestart(observation: Observation): Reason | undefined {
  if (observation.verdict !== 'unknown') return observation.harm;
  return { code: 'core-unreachable', message: observation.error ?? observation.progress.message ?? 'core-unreachable' };
}

/** Whether the observation ends the attempt. */
export function isDecisive({ verdict }: Observation): boolean {
  return verdict === 'matches' || verdict === 'failed';
}

/** The pause that the core asked for, in milliseconds, or 0. */
export function retryAfterOf(observation: Observation): number {
  return observation.verdict === 'unknown' ? observation.retryAfter : 0;
}

/** Says what the attempt still waits for. Null means that the facts match. */
function awaitedIn(facts: Facts | null, goal: Goal, resync: boolean, previous?: Snapshot): string | null {
  if (removesCluster(goal.kind)) return facts && 'the core to remove the cluster';
  if (!facts) return 'the core to report the cluster';
  const awaited = changesVersion(goal.kind)
    ? awaitedInUpgrade(facts, goal, resync)
    : (awaitedInSizes(facts, goal, resync, previous) ?? awaitedInChange(facts, goal, resync));
  return awaited ?? (facts.ready || isScalable(facts, goal) ? null : 'the core to report the cluster as ready');
}

function isScalable(facts: Facts, { kind }: Pick<Goal, 'kind'>): boolean {
  return KIND_RULES[kind].scope === 'group' && facts.scalable === true;
}

function progressOf(facts: Facts | null, goal: Goal, awaited: string | null): Progress {
  const ordered = awaited && !goal.readOnly;
  const overwritten = ordered ? [...overwrittenSizes(facts, goal), ...overwrittenVersion(facts, goal)] : [];
  const lines = [...overwritten, facts && coreMessageOn(facts, goal)];
  return {
    ...(changesVersion(goal.kind) ? upgradeCounts(facts, goal) : sizeCounts(facts, goal)),
    message: truncate(lines.filter(Boolean).join('\n')) || (awaited && `Waiting for ${awaited}.`),
  };
}

function sizeCounts(facts: Facts | null, { kind, target }: Goal): Omit<Progress, 'message'> {
  const names = Object.keys(removesCluster(kind) ? (facts?.groups ?? {}) : target);
  const groups = names.map((name) => groupIn(facts, name));
  return {
    ready: sum(groups.map((group) => group.ready)),
    total: sum(groups.map((group) => group.total)),
    wanted: sum(Object.values(target)),
  };
}

/** What the core says about this operation, and about no other group. Empty if it says nothing. */
export function coreMessageOn(facts: Facts, goal: Pick<Goal, 'kind' | 'target'>): string {
  const ofGroups = groupsAwaitedBy(goal, facts).flatMap((name) => {
    const { paused, message } = groupIn(facts, name);
    return [paused, message];
  });
  const lines = [facts.paused, isScalable(facts, goal) ? null : facts.message, ...ofGroups];
  return truncate([...new Set(lines.filter(Boolean))].join('\n'));
}
