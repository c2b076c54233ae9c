// The activities that only observe a cluster. One that outlives its workflow does no harm.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import pLimit from 'p-limit';
import { CoreBusy } from '../cores/core.js';
import { isDecisive, judge, type Observation, retryAfterOf, sameProgress } from '../rule/judge.js';
import type {
  Activities,
  AttemptInput,
  ObserveOptions,
  TimedObservation,
} from '../workflows/definitions/activities.js';
import { type CallCore, coreErrorMessage, withHeartbeat } from './core-calls.js';

export function observeActivities(callCore: CallCore): Pick<Activities, 'look' | 'watch'> {
  // Thousands of watches can be due at once. Only a few call the core in each iteration of the event loop, so that a
  // workflow's deadline does not wait behind them all, and the core does not get a connection from each.
  const stagger = pLimit(10);
  return {
    look: (attempt, options) => withHeartbeat(() => observe(callCore, attempt, options)),

    watch: (attempt, { pollInterval, window, pause: firstPause }) =>
      withHeartbeat(async () => {
        await sleep(firstPause);
        const end = Date.now() + window;
        for (;;) {
          await stagger(() => setImmediate());
          const observation = await observe(callCore, attempt);
          const pause = Math.max(pollInterval, retryAfterOf(observation));
          const changed = isDecisive(observation) || !sameProgress(observation.progress, attempt.progress);
          if (changed || Date.now() + pause > end) return observation;
          await sleep(pause);
        }
      }),
  };
}

export async function observe(
  callCore: CallCore,
  attempt: AttemptInput,
  { resync = false, limit: timeoutMs }: Partial<ObserveOptions> = {},
): Promise<TimedObservation> {
  const { cluster, goal } = attempt;
  try {
    const facts = await callCore(cluster, { name: 'observe', timeoutMs }, (core, signal) =>
      core.observe(cluster, { resync, signal }),
    );
    return { ...judge(facts, goal, resync), at: Date.now() };
  } catch (error) {
    return failedObservation(attempt, error);
  }
}

/** A call that failed keeps the last counts, and says why in the message. */
export function failedObservation({ progress }: AttemptInput, error: unknown): Observation {
  const message = `The core cannot be reached: ${coreErrorMessage(error)}`;
  const retryAfter = error instanceof CoreBusy ? error.retryAfter : 0;
  return { verdict: 'unknown', progress: { ...progress, message }, retryAfter };
}

/** The SDK's own sleep keeps each of its timers in memory until the activity ends, and a watch makes hundreds. */
async function sleep(milliseconds: number): Promise<void> {
  const signal = cancellationSignal();
  await setTimeout(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}
