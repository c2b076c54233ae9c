// Retries many operations at a pace that a core can bear. This file uses only APIs that both Node and browsers have.
import delay from 'delay';
import pLimit from 'p-limit';
import { TimeoutError, withTimeout } from '../concurrency/timeout.js';
import type { Dogwatch } from './dogwatch.js';
import { DogwatchError } from './error.js';
import type { Operation } from './types.js';

export interface RetryResult {
  /** The last state that was seen. */
  operation: Operation;
  /** `skipped` means that the operation had moved on. With `unknown`, the retry may still take effect. */
  outcome: 'resynced' | 'restarted' | 'refused' | 'skipped' | 'unknown';
  /** Why the outcome is `refused`, `skipped` or `unknown`. */
  message?: string;
}

export type RetryTally = Record<RetryResult['outcome'], number>;

export interface RetryAllOptions {
  /** An abort stops new retries. Those under way get 3 more seconds, and are then `unknown`. */
  signal?: AbortSignal;
  /** How many retries may wait for their outcome at once. The default is 4. */
  concurrency?: number;
  /** The least time between the beginnings of two retries. The default is 500. */
  intervalMs?: number;
  /** How long one retry may take before it is `unknown`. The default is 120,000. */
  timeoutMs?: number;
  onProgress?: (result: RetryResult, done: number, total: number) => void;
}

const ABORT_GRACE_MS = 3000;

/**
 * Retries each operation in its own tenant, and one at a time for each cluster. Each retry names the attempt that is
 * given, so a second call with the same operations restarts nothing twice.
 *
 * The results are in the order of the operations. After an abort, an operation that was not tried has no result.
 */
export async function retryAll(
  api: Dogwatch,
  operations: Operation[],
  { signal, concurrency = 4, intervalMs = 500, timeoutMs = 120_000, onProgress }: RetryAllOptions = {},
): Promise<RetryResult[]> {
  const unique = [...new Map(operations.map((operation) => [operation.id, operation])).values()];
  const results = new Map<string, RetryResult>();
  const takeTurn = pacer(intervalMs, signal);
  const cutoff = new AbortController();
  let grace: ReturnType<typeof setTimeout> | undefined;
  const beginGrace = (): void => void (grace = setTimeout(() => cutoff.abort(), ABORT_GRACE_MS));

  async function retryInTurn(ofOneCluster: Operation[]): Promise<void> {
    for (const operation of ofOneCluster) {
      await takeTurn();
      if (signal?.aborted) return;
      const own = operation.tenant ? api.forTenant(operation.tenant) : api;
      // Node warns of more than ten listeners on one signal, so each retry gets a copy.
      const limits = { timeoutMs, signal: AbortSignal.any([cutoff.signal]) };
      const result = await withTimeout(limits, (signal) => retryOne(own, operation, signal)).catch((error: Error) =>
        cutoff.signal.aborted ? unknown(operation, 'The wait was stopped.') : resultOfError(operation, error),
      );
      results.set(operation.id, result);
      onProgress?.(result, results.size, unique.length);
    }
  }

  signal?.addEventListener('abort', beginGrace);
  try {
    const limit = pLimit(concurrency);
    await Promise.all(byCluster(unique).map((ofOneCluster) => limit(retryInTurn, ofOneCluster)));
  } finally {
    signal?.removeEventListener('abort', beginGrace);
    clearTimeout(grace);
  }
  return unique.flatMap(({ id }) => results.get(id) ?? []);
}

export function tallyOf(results: RetryResult[]): RetryTally {
  const tally = { resynced: 0, restarted: 0, refused: 0, skipped: 0, unknown: 0 };
  for (const { outcome } of results) tally[outcome] += 1;
  return tally;
}

/** Each call of the returned function resolves at least `intervalMs` after the last, or at once after an abort. */
function pacer(intervalMs: number, signal?: AbortSignal): () => Promise<void> {
  let next: Promise<void> = Promise.resolve();
  let last = -Infinity;
  return () =>
    (next = next.then(async () => {
      const pause = last + intervalMs - performance.now();
      if (pause > 0) await delay(pause, { signal }).catch(() => undefined);
      last = performance.now();
    }));
}

function byCluster(operations: Operation[]): Operation[][] {
  const clusters = new Map<string, Operation[]>();
  for (const operation of operations) {
    const key = `${operation.tenant}/${operation.cluster}`;
    clusters.set(key, [...(clusters.get(key) ?? []), operation]);
  }
  return [...clusters.values()];
}

async function retryOne(api: Dogwatch, listed: Operation, signal: AbortSignal): Promise<RetryResult> {
  const { outcome, operation } = await api.retryAndWait(listed, { signal });
  if (outcome === 'resynced' || outcome === 'restarted') return { operation, outcome };
  if (outcome === 'retry-refused') return { operation, outcome: 'refused', message: operation.reason?.message };
  return { operation, outcome: 'skipped', message: `It was ${outcome} meanwhile.` };
}

function resultOfError(operation: Operation, error: Error): RetryResult {
  if (error instanceof TimeoutError) return unknown(operation, `There was ${error.message}.`);
  if (!(error instanceof DogwatchError) || error.status === undefined) return unknown(operation, error.message);
  const { status, problem, resent, mayHaveApplied, message } = error;
  // A conflict names the operation that is in the way. If it names none, this operation has moved on.
  if (status === 409) return { operation, outcome: problem?.operation ? 'refused' : 'skipped', message };
  // Only the error of the retry itself says whether it was applied. A read may have failed before or after the retry.
  const inDoubt = mayHaveApplied ?? (status >= 500 || resent);
  return inDoubt ? unknown(operation, message) : { operation, outcome: 'refused', message };
}

function unknown(operation: Operation, cause: string): RetryResult {
  return { operation, outcome: 'unknown', message: `${cause} The retry may still take effect.` };
}
