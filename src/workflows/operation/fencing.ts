// Never two attempts at once. This file alone decides which tokens may still run, and it stops them.
import { TimeoutFailure } from '@temporalio/common';
import { ActivityFailure, isCancellation } from '@temporalio/workflow';
import type { Observation } from '../../rule/judge.js';
import { removesCluster } from '../../rule/kinds.js';
import { type Operation, ownTokens } from '../../rule/operation.js';
import type { Pacing } from '../../rule/policy.js';
import { formatDuration, MINUTE } from '../../rule/time.js';
import type { ClusterAddress, FencingState } from '../definitions/payloads.js';
import { runUntil } from '../scopes.js';
import { activities } from './proxies.js';

/** How long a canceled operation keeps trying to stop its attempt, before it leaves that to the next operation. */
const STOP_AFTER_CANCEL_TIMEOUT_MS = 24 * 60 * MINUTE;

export class Fencing {
  private readonly current: FencingState;
  private running = false;

  constructor(
    { inherited, started, superseded }: FencingState,
    private readonly cluster: ClusterAddress,
    private readonly pacing: Pacing,
  ) {
    this.current = { inherited, started, superseded };
  }

  get state(): Readonly<FencingState> {
    return this.current;
  }

  /** True while an earlier operation's attempt may still run. Nothing may start until that attempt has stopped. */
  get blocked(): boolean {
    return this.current.inherited.length > 0;
  }

  recordStart(accepted: boolean): void {
    this.current.started = accepted;
  }

  /** Only a match shows that the attempt has ended. A read that failed can arrive together with the match that wins. */
  recordObservation({ verdict, running = false }: Observation): void {
    this.running = running || verdict !== 'matches';
  }

  /** A restart has a new token, which the core has not accepted yet. */
  recordRestart(): void {
    this.current.started = false;
  }

  recordSupersede(): void {
    this.current.superseded = true;
  }

  /** After a restore, the cluster workflow holds every token for the next order to stop. */
  recordRecovery(): void {
    this.current.inherited = [];
  }

  /** Stops the earlier operations' attempts before the first start. It keeps trying while the clock runs. */
  async stopInherited(): Promise<void> {
    if (!this.blocked) return;
    await activities(this.pacing, "an earlier operation's attempt").stop(this.cluster, this.current.inherited);
    this.current.inherited = [];
  }

  /** Tries for `stopTimeout`. Returns null once the tokens have stopped, or else the reason why they have not. */
  async stopForRetry(tokens: string[]): Promise<string | null> {
    if (tokens.length === 0) return null;
    const { stopTimeout } = this.pacing;
    const error = await this.tryToStop(tokens, stopTimeout);
    if (error !== null) return `The old attempt did not stop within ${formatDuration(stopTimeout)}: ${error}`;
    this.current.inherited = [];
    return null;
  }

  /** Returns the tokens that may still run. It returns at once if the next operation is waiting to inherit them. */
  async stopAfterCancel(operation: Operation): Promise<string[]> {
    // An operation starts no attempt of its own before its inherited tokens have stopped.
    let unstopped = this.blocked ? this.current.inherited : ownTokens(operation);
    if (unstopped.length === 0) return [];
    await runUntil(
      () => this.current.superseded === true,
      async () => {
        if ((await this.tryToStop(unstopped, STOP_AFTER_CANCEL_TIMEOUT_MS)) === null) unstopped = [];
      },
    );
    return unstopped;
  }

  /**
   * The facts can match before the core has accepted the start, or while the attempt still runs. The attempt could
   * then undo the next operation's work, so the next operation has to stop it. A deleted cluster has no next operation.
   */
  unstoppedAfterSuccess(operation: Operation): string[] {
    const { kind, progress, events } = operation;
    // Someone else took the group past the target, so the attempt has not done its work, even if the core cannot say so.
    const overtaken = events.at(-1)?.cause === 'resynced' && progress.total !== progress.wanted;
    const ended = this.current.started && !this.running && !overtaken;
    return ended || removesCluster(kind) ? [] : ownTokens(operation);
  }

  /** Returns null once the tokens have stopped, or the core's last error after the timeout. */
  private async tryToStop(tokens: string[], timeoutMs: number): Promise<string | null> {
    const options = { scheduleToCloseTimeout: Math.round(timeoutMs) };
    try {
      await activities(this.pacing, 'the old attempt', options).stop(this.cluster, tokens);
      return null;
    } catch (error) {
      if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
      // Temporal wraps the core's last error in a timeout, whose own message would not help an operator.
      let { cause } = error;
      while (cause instanceof TimeoutFailure) ({ cause } = cause);
      return cause?.message ?? 'the core may still be stopping it. Retry later.';
    }
  }
}

/** A terminated operation may have begun attempt N+1 without reporting it, so both N and N+1 have to be stopped. */
export function unstoppedAfterTermination(
  operation: Pick<Operation, 'id' | 'attempt' | 'readOnly'>,
  inherited: string[],
): string[] {
  return [...inherited, ...ownTokens(operation), ...ownTokens({ ...operation, attempt: operation.attempt + 1 })];
}
