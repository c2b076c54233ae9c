import { once } from 'node:events';
import type { Logger } from 'pino';
import { withTimeout } from '../concurrency/timeout.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** How long each part may take to stop. */
const STOP_TIMEOUT_MS = 10_000;

/** What the parts of a long-running command share. */
export interface Lifecycle {
  logger: Logger;
  /** Aborts when the command begins to stop. Every long wait during start-up must end when this signal aborts. */
  signal: AbortSignal;
  /** Parts stop one at a time, in the reverse of the order in which they started. */
  onStop: (part: string, stop: () => unknown) => void;
  /** Stops the command, which then ends with this error. It does nothing once the command is stopping. */
  fail: (error: unknown) => void;
}

/** Starts the parts, waits for a stop signal or a failure, and stops whatever has started. */
export async function runUntilStopped(logger: Logger, start: (lifecycle: Lifecycle) => Promise<void>): Promise<void> {
  const stopping = new AbortController();
  const stopped = once(stopping.signal, 'abort');
  const parts: { part: string; stop: () => unknown }[] = [];
  const stopRequested = new Error('Asked to stop');
  const fail = (error: unknown): void => stopping.abort(error);

  // A second signal does not force an exit, because under npm one Ctrl-C arrives twice.
  for (const name of STOP_SIGNALS) process.on(name, () => stopping.abort(stopRequested));

  await start({ logger, signal: stopping.signal, onStop: (part, stop) => parts.unshift({ part, stop }), fail }).catch(
    fail,
  );
  await stopped;

  for (const { part, stop } of parts) {
    try {
      const message = `Still running after ${STOP_TIMEOUT_MS / 1000} s`;
      await withTimeout({ timeoutMs: STOP_TIMEOUT_MS, message }, () => Promise.resolve(stop()));
    } catch (err) {
      logger.warn({ err }, `${part} did not stop cleanly`);
    }
  }
  if (stopping.signal.reason !== stopRequested) throw stopping.signal.reason;
}
