// How an activity calls a core.
import { cancellationSignal, Context } from '@temporalio/activity';
import { withTimeout } from '../concurrency/timeout.js';
import type { ClusterRef, Core, Cores } from '../cores/core.js';
import type { CoreCall, Metrics } from '../metrics/metrics.js';
import { idAtCore } from '../rule/cluster.js';
import { truncate } from '../rule/limits.js';
import { CORE_CALL_TIMEOUT_MS } from '../workflows/definitions/activities.js';
import type { ClusterAddress } from '../workflows/definitions/payloads.js';

export type CallCore = <T>(
  cluster: ClusterAddress,
  call: { name: CoreCall; timeoutMs?: number },
  work: (core: Core, signal: AbortSignal) => Promise<T>,
) => Promise<T>;

/** The cluster as its core knows it. */
export function refOf(cluster: ClusterAddress): ClusterRef {
  return { id: idAtCore(cluster), tenant: cluster.tenant, name: cluster.name };
}

/** Each call is counted in the metrics, and ends at its timeout or when the activity is canceled. */
export function coreCaller(cores: Cores, metrics: Metrics): CallCore {
  return async (cluster, { name, timeoutMs = CORE_CALL_TIMEOUT_MS }, work) => {
    const signal = cancellationSignal();
    try {
      const core = cores.get(cluster.core);
      // This fails like any other call, because someone may fix the config while the clock runs.
      if (!core) throw new Error(`This Temporal worker's config has no core named "${cluster.core}".`);
      const result = await withTimeout({ timeoutMs, signal }, (own) => work(core, own));
      metrics.countCoreCall(cluster.core, name, true);
      return result;
    } catch (error) {
      if (!signal.aborted) metrics.countCoreCall(cluster.core, name, false);
      throw error;
    }
  };
}

/** Heartbeats during the work, so that Temporal notices a dead worker and can deliver a cancellation. */
export async function withHeartbeat<T>(work: () => Promise<T>, details?: () => unknown): Promise<T> {
  const context = Context.current();
  const timeout = context.info.heartbeatTimeoutMs;
  const timer = timeout ? setInterval(() => context.heartbeat(details?.()), timeout / 3) : undefined;
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}

/** Says what went wrong in a call. If the activity was canceled, the core is not to blame, so this throws instead. */
export function coreErrorMessage(error: unknown): string {
  cancellationSignal().throwIfAborted();
  return truncate(error instanceof Error ? error.message : String(error), 1000);
}
