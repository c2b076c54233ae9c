import pTimeout from 'p-timeout';

export { TimeoutError } from 'p-timeout';

export interface TimeoutOptions {
  /** Without it, only the signal ends the wait. */
  timeoutMs?: number;
  /** The caller's own signal. */
  signal?: AbortSignal;
  /** The message of the `TimeoutError`. */
  message?: string;
}

/**
 * Waits for the work until the timeout passes or the caller's signal aborts, even if the work ignores its signal. The
 * work gets a signal of its own, which aborts when the wait fails.
 *
 * Use this instead of AbortSignal.timeout and AbortSignal.any. Those hold memory after the work has ended, which adds
 * up over thousands of calls a second, or on a signal that lives as long as the process.
 */
export async function withTimeout<T>(
  { timeoutMs = Infinity, signal, message = `no answer within ${timeoutMs / 1000} s` }: TimeoutOptions,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  try {
    return await pTimeout(work(controller.signal), { milliseconds: timeoutMs, signal, message });
  } catch (error) {
    controller.abort(error);
    throw error;
  }
}
