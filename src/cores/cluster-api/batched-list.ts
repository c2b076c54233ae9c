import { setTimeout as sleep } from 'node:timers/promises';
import { shared } from '../kubernetes/connection.js';

/** Leaves most of the 5 s that the last look before `error` has. */
const LONGEST_WAIT = 2000;

/**
 * Lets any number of callers share one read, two times in a `pollInterval` or so. Each caller gets a round that began
 * after it asked, since an older one could show a cluster as it was before the caller's own write.
 */
export function inRounds<T>(read: () => Promise<T>, pollInterval: number): (signal: AbortSignal) => Promise<T> {
  let next: Promise<T> | undefined;
  let rested: Promise<unknown> = Promise.resolve();

  function begin(): Promise<T> {
    next = undefined;
    const round = read();
    // A slow server gets fewer rounds, but one that hangs does not hold up the next.
    const gap = sleep(Math.min(pollInterval / 2, LONGEST_WAIT));
    rested = Promise.race([Promise.allSettled([round, gap]), sleep(LONGEST_WAIT, null, { ref: false })]);
    return round;
  }

  return async (signal) => {
    signal.throwIfAborted();
    return shared((next ??= rested.then(begin)), signal);
  };
}
