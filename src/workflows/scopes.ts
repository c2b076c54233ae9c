// Concurrency and time inside a workflow.
import { CancellationScope, condition, patched, sleep, workflowInfo } from '@temporalio/workflow';

const MAX_EVENTS = 400;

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

export function historyIsLong(events: number): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > events;
}

/**
 * A worker that takes over a workflow replays all its history, in turns with its other work. If that outlasts the workflow
 * task's 10 s, it begins again, for as long as the worker stays busy. `unpatched` is the limit of earlier releases.
 */
export function isSlowToReplay({ unpatched }: { unpatched: number }): boolean {
  return historyIsLong(unpatched) || (historyIsLong(MAX_EVENTS) && patched('short-histories'));
}
