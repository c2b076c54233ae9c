// How an activity calls a core.
import { Context } from '@temporalio/activity';
import type { Core, Cores } from '../cores/core.js';
import type { CoreCall, Meter } from '../metrics/metrics.js';
import { clip } from '../rule/limits.js';
import type { ClusterAddress } from '../workflows/definitions/messages.js';

export type CallCore = <T>(
  cluster: ClusterAddress,
  call: { name: CoreCall; limit: number },
  work: (core: Core, signal: AbortSignal) => Promise<T>,
) => Promise<T>;

/** Makes bounded, counted calls to a cluster's core. */
export function coreCaller(cores: Cores, meter: Meter): CallCore {
  return async (cluster, { name, limit }, work) => {
    try {
      const core = cores.get(cluster.core);
      // This is an error like any other failed call: the config may be mended while the clock runs.
      if (!core) throw new Error(`This Temporal worker's config has no core named "${cluster.core}".`);
      const result = await bounded(limit, (signal) => work(core, signal));
      meter.coreCall(cluster.core, name, true);
      return result;
    } catch (error) {
      if (!Context.current().cancellationSignal.aborted) meter.coreCall(cluster.core, name, false);
      throw error;
    }
  };
}

/** Gives up after `limit` milliseconds, or when the activity is canceled, even on a core that ignores the signal. */
async function bounded<T>(limit: number, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { cancellationSignal } = Context.current();
  cancellationSignal.throwIfAborted();
  const controller = new AbortController();
  let giveUp: (reason: Error) => void = () => undefined;
  const givenUp = new Promise<never>((_, reject) => {
    giveUp = (reason) => {
      reject(reason);
      controller.abort(reason);
    };
  });
  const timer = setTimeout(() => giveUp(new Error(`no answer within ${limit / 1000} s`)), limit);
  const onCancel = (): void => giveUp(cancellationSignal.reason as Error);
  cancellationSignal.addEventListener('abort', onCancel);
  try {
    return await Promise.race([call(controller.signal), givenUp]);
  } finally {
    clearTimeout(timer);
    cancellationSignal.removeEventListener('abort', onCancel);
  }
}

/** Heartbeats while the work lasts, so that a dead Temporal worker is noticed and a cancellation arrives. */
export async function alive<T>(work: () => Promise<T>): Promise<T> {
  const context = Context.current();
  const timeout = context.info.heartbeatTimeoutMs;
  const beat = timeout ? setInterval(() => context.heartbeat(), timeout / 3) : undefined;
  try {
    return await work();
  } finally {
    clearInterval(beat);
  }
}

/** What went wrong in a call. A canceled activity says nothing about its core, so that is thrown on. */
export function causeOf(error: unknown): string {
  Context.current().cancellationSignal.throwIfAborted();
  return clip(error instanceof Error ? error.message : String(error), 1000);
}
