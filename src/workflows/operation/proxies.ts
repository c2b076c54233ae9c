import { type ActivityOptions, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/activities.js';
import type { Pacing } from '../../rule/policy.js';
import { CALL_LIMIT } from '../definitions/messages.js';

/** The pauses between tries at a core: 1 s doubling to 1 min, at the default `pollInterval`. */
export function backoff({ pollInterval }: Pacing): { initialInterval: number; maximumInterval: number } {
  return { initialInterval: Math.ceil(pollInterval / 5), maximumInterval: Math.ceil(pollInterval * 12) };
}

/** How soon another Temporal worker takes an activity over from a dead one: so many polls of at most 5 s, and 5 s at least. */
export function heartbeatTimeout({ pollInterval }: Pacing, polls: number): number {
  return Math.round(Math.min(polls * 5000, Math.max(5000, polls * pollInterval)));
}

/** The activities, paced for one operation. The Temporal web UI shows the summary after the name. */
export function activities(pacing: Pacing, summary: string, options: ActivityOptions = {}): Activities {
  return proxyActivities<Activities>({
    summary,
    startToCloseTimeout: 3 * CALL_LIMIT,
    heartbeatTimeout: heartbeatTimeout(pacing, 6),
    retry: backoff(pacing),
    // Canceling cannot call back what has reached the core. Stopping the token does that.
    cancellationType: 'TRY_CANCEL',
    ...options,
  });
}
