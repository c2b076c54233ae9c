// Shares Temporal's rate limit for lists and counts. The limit belongs to the namespace, and Temporal does not say what
// it is or who else uses it. So calls go out at once until Temporal refuses one, and are paced from then on.
import { withTimeout, TimeoutError } from '../concurrency/timeout.js';
import { unavailable } from '../temporal/calls.js';
import { isOverLimit } from '../temporal/limits.js';

/** The callers that are not tenants. No tenant can have such a name. */
export const METRICS = '(metrics)';
export const SYNC = '(sync)';

/** Includes the wait for a turn, and leaves time to answer a request within 8 s. */
const CALL_TIMEOUT_MS = 7000;
/** Nobody waits for the sync, and a call that fails makes it begin its scan again. */
const SYNC_TIMEOUT_MS = 30_000;
const MAX_CONCURRENT_CALLS = 8;
/** After a refusal, the rate is this share of what Temporal accepted in the second before. */
const DECREASE = 0.7;
/** The rate, in calls a second, starts from this at least and grows by this much each second. */
const INCREASE = 2;
/** The pacing ends once Temporal has refused nothing for this long. */
const PACED_FOR_MS = 30_000;
/** The metrics try again this soon. Every other caller, in any process, backs off, so the metrics get the next turn. */
const METRICS_RETRY_MS = 50;

interface Call {
  caller: string;
  /** Resolves with false if Temporal refused the call. */
  send(): Promise<boolean>;
}

export class VisibilityBudget {
  /** In the order of their arrival. */
  private waiting: Call[] = [];
  /** When each caller's last call was sent. A caller that has been quiet for long has no entry. */
  private readonly lastTurns = new Map<string, number>();
  /** When the calls of the last second were accepted. */
  private accepted: number[] = [];
  private refusal = { at: -Infinity, rate: 0 };
  private lastSent = -Infinity;
  private running = 0;
  private timer?: NodeJS.Timeout;

  /** Whether Temporal has refused a call lately. */
  get paced(): boolean {
    return performance.now() < this.refusal.at + PACED_FOR_MS;
  }

  /** Makes the call in the caller's turn, and again if Temporal refuses it. `caller` is a tenant, or one of the above. */
  async run<T>(caller: string, call: () => Promise<T>): Promise<T> {
    const timeoutMs = caller === SYNC ? SYNC_TIMEOUT_MS : CALL_TIMEOUT_MS;
    try {
      return await withTimeout({ timeoutMs }, (signal) => this.enqueue(caller, call, signal));
    } catch (error) {
      if (!(error instanceof TimeoutError)) throw error;
      throw unavailable(
        this.paced
          ? "Lists and counts are over Temporal's rate limit, frontend.namespaceRPS.visibility."
          : 'Temporal did not answer.',
      );
    }
  }

  private enqueue<T>(caller: string, call: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return new Promise((resolve) => {
      async function send(): Promise<boolean> {
        const result = call();
        const refused = await result.then(() => false, isOverLimit);
        if (!refused) resolve(result);
        return !refused || signal.aborted;
      }
      const entry = { caller, send };
      signal.addEventListener('abort', () => (this.waiting = this.waiting.filter((each) => each !== entry)));
      this.waiting.push(entry);
      this.dispatch();
    });
  }

  private dispatch(): void {
    clearTimeout(this.timer);
    for (let call = this.next(); call && this.running < MAX_CONCURRENT_CALLS; call = this.next()) {
      const wait = this.waitFor(call);
      if (wait > 0) return void (this.timer = setTimeout(() => this.dispatch(), wait));
      this.waiting.splice(this.waiting.indexOf(call), 1);
      void this.send(call);
    }
  }

  /** The metrics come first, and then the caller whose last turn is longest ago. */
  private next(): Call | undefined {
    const rank = ({ caller }: Call): number => (caller === METRICS ? -2 : (this.lastTurns.get(caller) ?? -1));
    return this.waiting.reduce((best, call) => (best && rank(best) <= rank(call) ? best : call), this.waiting.at(0));
  }

  private waitFor({ caller }: Call): number {
    const [now, { at, rate }] = [performance.now(), this.refusal];
    if (!this.paced) return 0;
    if (caller === METRICS) return at + METRICS_RETRY_MS - now;
    return this.lastSent + 1000 / (rate + (INCREASE * (now - at)) / 1000) - now;
  }

  private async send(call: Call): Promise<void> {
    this.lastSent = performance.now();
    this.lastTurns.delete(call.caller);
    this.lastTurns.set(call.caller, this.lastSent);
    for (const [caller, at] of this.lastTurns) {
      if (at > this.lastSent - PACED_FOR_MS) break;
      this.lastTurns.delete(caller);
    }
    this.running += 1;
    const done = await call.send();
    this.running -= 1;
    const now = performance.now();
    this.accepted = this.accepted.filter((at) => at > now - 1000);
    if (done) this.accepted.push(now);
    else {
      this.refusal = { at: now, rate: Math.max(INCREASE, DECREASE * this.accepted.length) };
      // A refused call was no turn.
      this.lastTurns.delete(call.caller);
      this.waiting.unshift(call);
    }
    this.dispatch();
  }
}
