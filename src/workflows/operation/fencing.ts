// The three occasions on which an attempt is stopped. They differ in how long they keep trying.
import { TimeoutFailure } from '@temporalio/common';
import { ActivityFailure, isCancellation } from '@temporalio/workflow';
import { MINUTE, spoken } from '../../rule/deadlines.js';
import { activities } from './proxies.js';
import { runUntil } from '../scopes.js';
import type { Tracker } from './manager.js';

const CANCEL_PATIENCE = 24 * 60 * MINUTE;

/** Before the first start. It keeps trying while the clock runs. */
export async function stopInherited(op: Tracker): Promise<void> {
  const { inherited, pacing, cluster } = op.state;
  if (inherited.length === 0) return;
  op.show({ ...op.operation.progress, message: "Waiting for the core to stop an earlier operation's attempt." });
  await activities(pacing, "an earlier operation's attempt").stop(cluster, inherited);
  op.state.inherited = [];
}

/** Gives what stood in the way, or null once the tokens have stopped. */
export async function stopForRetry(op: Tracker, tokens: string[]): Promise<string | null> {
  if (tokens.length === 0) return null;
  const { stopTimeout } = op.state.pacing;
  const obstacle = await stopWithin(op, tokens, stopTimeout);
  if (obstacle !== null) return `The old attempt did not stop within ${spoken(stopTimeout)}: ${obstacle}`;
  op.state.inherited = [];
  return null;
}

/** After a cancel. Gives the tokens that may still run, at once if the next operation waits to take them over. */
export async function stopForGood(op: Tracker): Promise<string[]> {
  // An operation starts nothing of its own before its inherited tokens have stopped.
  let live = op.state.inherited.length > 0 ? op.state.inherited : [op.token];
  await runUntil(
    () => op.state.superseded === true,
    async () => {
      if ((await stopWithin(op, live, CANCEL_PATIENCE)) === null) live = [];
    },
  );
  return live;
}

/**
 * After a success. The facts can match before the core has accepted the start, which may then still be on the way and
 * would undo the next operation's work. A deleted cluster has no next operation.
 */
export function unanswered(op: Tracker): string[] {
  return op.state.started || op.operation.kind === 'delete' ? [] : [op.token];
}

async function stopWithin(op: Tracker, tokens: string[], limit: number): Promise<string | null> {
  const { pacing, cluster } = op.state;
  try {
    await activities(pacing, 'the old attempt', { scheduleToCloseTimeout: Math.round(limit) }).stop(cluster, tokens);
    return null;
  } catch (error) {
    if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
    // The core's last answer is worth passing on. Temporal's words for a timeout are not.
    let { cause } = error;
    while (cause instanceof TimeoutFailure) ({ cause } = cause);
    return cause?.message ?? 'the core may still be stopping it. Retry later.';
  }
}
