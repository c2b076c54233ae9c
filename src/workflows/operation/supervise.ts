// The rule. Every provision, scale and delete runs this.
import { CancellationScope } from '@temporalio/workflow';
import { spoken } from '../../rule/deadlines.js';
import { attemptBegan } from '../../rule/operation.js';
import { clockRuns, isFinal, phasesAhead } from '../../rule/status.js';
import type { OperationState, Outcome, Retry } from '../definitions/messages.js';
import { lastLook, resyncLook, runAttempt, untilItMatches } from './attempt.js';
import { listen } from './handlers.js';
import { historyIsLong, race, runUntil, sleepUntil } from '../scopes.js';
import { stopForGood, stopForRetry, unanswered } from './fencing.js';
import { Tracker } from './manager.js';

export async function supervise(state: OperationState): Promise<Outcome> {
  const op = new Tracker(state);
  listen(op);
  // A cancellation from Temporal arrives through listen(), like any other cancel, and still stops the attempt.
  return CancellationScope.nonCancellable(async () => {
    await runUntil(
      () => isFinal(op.status) || historyIsLong(),
      async () => {
        while (!isFinal(op.status)) {
          if (clockRuns(op.status)) await raceTheClock(op);
          else await awaitRetry(op);
        }
      },
    );
    if (!isFinal(op.status)) return op.continueAsNew();
    const unstopped = op.status === 'canceled' ? await stopForGood(op) : unanswered(op);
    await op.untilHeard();
    return { operation: op.operation, unstopped };
  });
}

/** Races the core's work against one durable timer per phase. */
async function raceTheClock(op: Tracker): Promise<void> {
  const reading = await race(
    () => runAttempt(op),
    async () => {
      for (const phase of phasesAhead(op.status)) {
        const deadline = op.deadline(phase);
        await sleepUntil(deadline, `${phase} after ${spoken(deadline - attemptBegan(op.operation))}`);
        if (phase !== 'error') op.pass(phase);
      }
      return lastLook(op);
    },
  );
  if (reading?.verdict === 'matches') op.succeed('core');
  else if (reading?.verdict === 'failed') op.fail(reading.reason);
  else op.pass('error');
}

/** In `failed` and `error` nothing happens until someone retries, unless `autoResync` finds the work done. */
async function awaitRetry(op: Tracker): Promise<void> {
  const retry = await race<Retry | void>(
    () => op.nextRetry(),
    () => untilItMatches(op),
  );
  if (retry) await resyncOrRestart(op, retry);
  else op.succeed('resynced');
}

/** Retry looks at the real cluster first, and never starts an attempt while another may run. */
async function resyncOrRestart(op: Tracker, retry: Retry): Promise<void> {
  // The second round looks again because the old attempt may have finished while it was being stopped.
  for (const tokens of [op.state.inherited, [op.token]]) {
    const obstacle = await stopForRetry(op, tokens);
    if (obstacle) return op.refuse(retry, 'stop-failed', obstacle);
    const { verdict, progress } = await resyncLook(op);
    if (verdict === 'matches') return op.succeed('resynced', retry.by);
    if (verdict === 'unknown') return op.refuse(retry, 'core-unreachable', progress.message);
  }
  op.restart(retry);
}
