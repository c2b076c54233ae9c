import { setTimeout as sleep } from 'node:timers/promises';
import { SingleFlight } from '../../concurrency/single-flight.js';
import { withTimeout } from '../../concurrency/timeout.js';

/** Covers all pages of one list. */
const LIST_TIMEOUT_MS = 60_000;
/** The last observation before `error` has 5 s to finish, and this interval leaves it most of that time. */
const MAX_INTERVAL_MS = 2000;

/** Lets any number of callers share one list, which runs about twice in each `pollInterval`. */
export function batchedList<T>(
  list: (signal: AbortSignal) => Promise<T>,
  pollInterval: number,
): (signal: AbortSignal) => Promise<T> {
  // Wait for the previous list, so that a slow server gets fewer calls, but do not wait long for a list that hangs.
  const lists = new SingleFlight<T>((ended) =>
    Promise.race([
      Promise.all([ended, sleep(Math.min(pollInterval / 2, MAX_INTERVAL_MS))]),
      sleep(MAX_INTERVAL_MS, null, { ref: false }),
    ]),
  );
  // A caller who gives up does not abort the list, which others share.
  const shared = (): Promise<T> => lists.run('all', () => withTimeout({ timeoutMs: LIST_TIMEOUT_MS }, list));
  return (signal) => withTimeout({ signal }, shared);
}
