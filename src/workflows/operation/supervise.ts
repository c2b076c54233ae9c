// The rule. Every provision, scale, upgrade and delete runs this.
import { CancellationScope } from '@temporalio/workflow';
import { refusalOfRestart } from '../../rule/judge.js';
import { attemptBegan, authorOf, ownTokens } from '../../rule/operation.js';
import { RESTORED } from '../../rule/recovery.js';
import { clockRuns, isFinal, phasesAhead } from '../../rule/status.js';
import { formatDuration } from '../../rule/time.js';
import type { OperationState, Outcome, Retry } from '../definitions/payloads.js';
import { historyIsLong, isSlowToReplay, race, runUntil, sleepUntil } from '../scopes.js';
import { autoResync, claimCluster, observeBeforeError, observeForResync, runAttempt } from './attempt.js';
import { setHandlers } from './handlers.js';
import { OperationManager } from './manager.js';

export async function supervise(state: OperationState): Promise<Outcome> {
  const op = new OperationManager(state);
  setHandlers(op);
  // A 0.1 worker may still have to replay an operation that is not migrated.
  const isLong = (): boolean => (op.settings.version ? isSlowToReplay({ unpatched: 1000 }) : historyIsLong(1000));
  // A cancellation from Temporal reaches a handler like any other cancel, so the attempt is still stopped.
  return CancellationScope.nonCancellable(async () => {
    await runUntil(
      () => isFinal(op.status) || op.interrupted || isLong(),
      async () => {
        while (!isFinal(op.status)) {
          if (clockRuns(op.status)) await raceTheClock(op);
          else await awaitRetry(op);
        }
      },
    );
    if (!isFinal(op.status)) return op.continueAsNew();
    const { fencing, operation } = op;
    const unstopped =
      op.status === 'canceled' ? await fencing.stopAfterCancel(operation) : fencing.unstoppedAfterSuccess(operation);
    op.recordUnstopped(unstopped);
    await op.flushMessages();
    return { operation: op.operation, unstopped };
  });
}

/** Races the core's work against one durable timer per phase. */
async function raceTheClock(op: OperationManager): Promise<void> {
  const observation = await race(
    () => runAttempt(op),
    async () => {
      for (const phase of phasesAhead(op.status)) {
        const deadline = op.deadline(phase);
        await sleepUntil(deadline, `${phase} after ${formatDuration(deadline - attemptBegan(op.operation))}`);
        if (phase !== 'error') op.enterPhase(phase);
      }
      return observeBeforeError(op);
    },
  );
  if (observation?.verdict === 'matches') op.succeed('core');
  else if (observation?.verdict === 'failed') op.fail(observation.reason);
  else op.enterPhase('error');
}

/** In `failed` and `error` nothing happens until someone retries, unless `autoResync` finds the work done. */
async function awaitRetry(op: OperationManager): Promise<void> {
  const retry = await race<Retry | void>(
    () => op.nextRetry(),
    () => autoResync(op),
  );
  if (retry) await resyncOrRestart(op, retry);
  else op.succeed('resynced');
}

/** Retry observes the real cluster first. It never starts an attempt while another may run, or one that would do harm. */
async function resyncOrRestart(op: OperationManager, retry: Retry): Promise<void> {
  const claim = op.needsClaim ? await claimCluster(op) : { tokens: [] };
  if (claim.refusal) return op.refuseRetry(retry, claim.refusal);
  const own = ownTokens(op.operation);
  // The second pass observes again, because the old attempt may have finished while it was being stopped.
  for (const tokens of [[...op.fencing.state.inherited, ...claim.tokens], own]) {
    const error = await op.fencing.stopForRetry(tokens);
    if (error) return op.refuseRetry(retry, { code: 'stop-failed', message: error });
    const observation = await observeForResync(op);
    // An attempt that is found past its target has not done its work. It is stopped too, or it could still do it.
    const mustStop = op.settings.version && observation.pastTarget && own.some((token) => !tokens.includes(token));
    if (observation.verdict === 'matches' && !mustStop) return op.succeed('resynced', authorOf(retry));
    const refusal = refusalOfRestart(observation);
    if (refusal) return op.refuseRetry(retry, refusal);
  }
  if (op.settings.restored) op.refuseRetry(retry, RESTORED);
  else op.restart(retry);
}
