// Concurrency and time inside a workflow.
import { CancellationScope, condition, sleep, workflowInfo } from '@temporalio/workflow';

/** Like Promise.race, but the losers are canceled, and have ended by the time it returns. */
export async function race<T>(...runners: (() => Promise<T>)[]): Promise<T> {
  const scope = new CancellationScope();
  const running = runners.map((runner) => scope.run(runner));
  try {
    return await Promise.race(running);
  } finally {
    scope.cancel();
    await Promise.allSettled(running);
  }
}

export async function runUntil(done: () => boolean, work: () => Promise<void>): Promise<void> {
  if (!done()) await race(work, () => condition(done));
}

/**
 * Sets a timer even for a time that has passed. After a Temporal worker's death, Date.now() can differ between a run
 * and its replay, so it may set the length of a timer, but must not decide whether there is a timer.
 */
export async function sleepUntil(time: number, summary: string): Promise<void> {
  await sleep(Math.max(1, time - Date.now()), { summary });
}

/** The threshold is far below Temporal's limits, because a worker that takes over a workflow replays all its history. */
export function historyIsLong(events = 1000): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > events;
}
