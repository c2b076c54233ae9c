import { type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Pacing } from '../../rule/policy.js';
import { type Activities, CORE_CALL_TIMEOUT_MS } from '../definitions/activities.js';

/** The pauses between tries at a core: 1 s doubling to 1 min, at the default `pollInterval`. */
export function backoff({ pollInterval }: Pacing): { initialInterval: number; maximumInterval: number } {
  return { initialInterval: Math.ceil(pollInterval / 5), maximumInterval: Math.ceil(pollInterval * 12) };
}

/**
 * How soon another Temporal worker takes over an activity from a worker that has died. It is `polls` poll intervals,
 * where an interval counts as 5 s at most, and it is never less than 5 s.
 */
export function heartbeatTimeout({ pollInterval }: Pacing, polls: number): number {
  return Math.round(Math.min(polls * 5000, Math.max(5000, polls * pollInterval)));
}

/** The activities, paced for one operation. The Temporal web UI shows the summary after the name. */
export function activities(pacing: Pacing, summary: string, options: ActivityOptions = {}): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: 3 * CORE_CALL_TIMEOUT_MS,
    heartbeatTimeout: heartbeatTimeout(pacing, 6),
    retry: backoff(pacing),
    // Canceling an activity cannot undo a call that has reached the core. Only stopping the token does that.
    cancellationType: 'TRY_CANCEL',
    ...options,
  });
}
