// The activity that observes a cluster until something changes. One that outlives its workflow does no harm.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import pLimit from 'p-limit';
import type { Cores } from '../cores/core.js';
import type { Metrics } from '../metrics/metrics.js';
import type { Facts } from '../rule/facts.js';
import { sameCounts } from '../rule/goal.js';
import { isDecisive, judge, type Observation, retryAfterOf } from '../rule/judge.js';
import { changesVersion } from '../rule/kinds.js';
import { mergeObserved, sameObserved, snapshotOf } from '../rule/observed.js';
import type { Activities, AttemptInput } from '../workflows/definitions/activities.js';
import { type CallCore, refOf, withHeartbeat } from './core-calls.js';
import { observe } from './observe.js';

/** This and one call to the core fit into the time that the activity has beyond its window. */
const MAX_OVERRUN_MS = 30_000;

export function watchActivity(callCore: CallCore, cores: Cores, metrics: Metrics): Activities['watch'] {
  // Thousands of watches can be due at once. Only a few call the core in each iteration of the event loop, so that a
  // workflow's deadline does not wait behind them all, and the core does not get a connection from each.
  const stagger = pLimit(10);

  return (attempt, { pollInterval, window, pause: firstPause, quiet = 0 }) =>
    withHeartbeat(async () => {
      const { cluster, goal, progress, observed } = attempt;
      const quietUntil = Date.now() + quiet;
      await sleep(firstPause);
      // A window can end at the last deadline. A watch that returned just before it would be renewed for nothing.
      const end = Date.now() + window + Math.min(window, 2 * pollInterval, MAX_OVERRUN_MS);
      const endsWatch = (observation: Observation): boolean =>
        isDecisive(observation) ||
        hasMoved(attempt, observation) ||
        (Date.now() >= quietUntil && observation.progress.message !== progress.message);

      /** On a core with `list`, the pause lasts until a list is worth observing. Returns the time of that list. */
      async function pauseAfter(
        { observed: { snapshot: last } = {} }: Observation,
        pause: number,
      ): Promise<number | void> {
        const core = cores.get(cluster.core);
        if (!core?.untilNews || !last?.exists) return sleep(pause);
        const isNews = (facts: Facts): boolean => {
          const snapshot = snapshotOf(facts, Date.now(), last.place);
          const observation = { ...judge(facts, goal, false, observed?.snapshot), observed: { snapshot } };
          if (endsWatch(observation) || Date.now() + pollInterval >= end) return true;
          metrics.countCoreCall(cluster.core, 'observe', true);
          return false;
        };
        return core.untilNews(refOf(cluster), isNews, { signal: cancellationSignal() });
      }

      for (let since: number | undefined; ;) {
        await stagger(() => setImmediate());
        const next = Date.now() + pollInterval;
        const observation = await observe(callCore, attempt, { since });
        if (endsWatch(observation)) return observation;
        // Time spent waiting for a shared list counts towards the pause, or the watch would miss every other list.
        const pause = Math.max(next - Date.now(), pollInterval / 2, retryAfterOf(observation));
        if (Date.now() + pause >= end) return { ...observation, progress };
        since = (await pauseAfter(observation, pause)) ?? undefined;
      }
    });
}

/** Whether more than the message has changed. Other groups' counts are left to their own operations and to the sync. */
function hasMoved({ goal, progress, observed }: AttemptInput, observation: Observation): boolean {
  if (!sameCounts(observation.progress, progress)) return true;
  // An operation that 0.1 opened keeps no reading until it is migrated.
  if (!observed && !goal.from) return false;
  const groups = changesVersion(goal.kind) ? undefined : Object.keys(goal.target);
  return !sameObserved(observed, mergeObserved(observed, observation.observed), groups);
}

/** The SDK's own sleep keeps each of its timers in memory until the activity ends, and a watch makes hundreds. */
async function sleep(milliseconds: number): Promise<void> {
  const signal = cancellationSignal();
  await setTimeout(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}
