import { withTimeout } from '../concurrency/timeout.js';
import { CoreDenied } from '../cores/core.js';
import { idAtCore } from '../rule/cluster.js';
import { ApiError } from './problem.js';
import type { Context } from './route.js';

const KUBECONFIG_TIMEOUT_MS = 10_000;

/** A kubeconfig is a secret, so it goes from the core to the client and never through Temporal. */
export async function kubeconfigOf(name: string, { service, cores, caller }: Context): Promise<string> {
  const cluster = await service.cluster(caller, name);
  const core = cores.get(cluster.core);
  if (!core) throw new ApiError('unavailable', `The cluster's core "${cluster.core}" is not in this API's config.`);
  const ref = { id: idAtCore(cluster), tenant: caller.tenant, name };
  const fetch = async (signal: AbortSignal): Promise<string | null | undefined> => core.kubeconfig?.(ref, { signal });
  const kubeconfig = await withTimeout({ timeoutMs: KUBECONFIG_TIMEOUT_MS }, fetch).catch((error: Error) => {
    const code = error instanceof CoreDenied ? 'not-found' : 'unavailable';
    throw new ApiError(code, `The core "${cluster.core}" failed to return a kubeconfig: ${error.message}`);
  });
  if (!kubeconfig) throw new ApiError('not-found', `The core "${cluster.core}" has no kubeconfig for this cluster.`);
  return kubeconfig;
}
