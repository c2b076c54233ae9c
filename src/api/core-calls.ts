// What the API asks a core directly. These answers may hold secrets, so they never pass through Temporal.
import { withTimeout } from '../concurrency/timeout.js';
import { type Call, type Core, CoreDenied } from '../cores/core.js';
import { idAtCore } from '../rule/cluster.js';
import { tokenOf } from '../rule/operation.js';
import { hasFeature } from '../rule/policy.js';
import { isFinal } from '../rule/status.js';
import { ApiError } from './problem.js';
import type { Context } from './route.js';

const CALL_TIMEOUT_MS = 10_000;

export async function kubeconfigOf(name: string, context: Context): Promise<string> {
  const { service, caller } = context;
  const cluster = await service.cluster(caller, name);
  const ref = { id: idAtCore(cluster), tenant: caller.tenant, name };
  const kubeconfig = await ask(context, cluster.core, 'a kubeconfig', (core, call) => core.kubeconfig?.(ref, call));
  if (!kubeconfig) throw new ApiError('not-found', `The core "${cluster.core}" has no kubeconfig for this cluster.`);
  return kubeconfig;
}

/** The text is empty while the attempt has no output. */
export async function logsOf(id: string, wanted: number | undefined, context: Context): Promise<string> {
  const { service, caller, cores, config } = context;
  const [operation, address] = await Promise.all([service.operation(caller, id), service.addressOf(caller, id)]);
  const attempt = wanted ?? operation.attempt;
  if (attempt > operation.attempt) {
    throw new ApiError('not-found', `attempt: the operation's last attempt is ${operation.attempt}`);
  }
  if (cores.has(address.core) && !hasFeature(config.policy, address.core, 'logs')) {
    throw new ApiError('invalid', `The core "${address.core}" lacks the feature "logs".`);
  }
  const ref = { id: idAtCore(address), tenant: address.tenant, name: address.name };
  const subject = {
    token: tokenOf({ id, attempt }),
    kind: operation.kind,
    groups: Object.keys(operation.target),
    current: attempt === operation.attempt && !isFinal(operation.status),
  };
  return (await ask(context, address.core, 'the log', (core, call) => core.logs?.(ref, subject, call))) ?? '';
}

async function ask<T>(
  { cores }: Context,
  name: string,
  what: string,
  question: (core: Core, call: Call) => Promise<T> | undefined,
): Promise<T | undefined> {
  const core = cores.get(name);
  if (!core) throw new ApiError('unavailable', `The cluster's core "${name}" is not in this API's config.`);
  const answer = withTimeout({ timeoutMs: CALL_TIMEOUT_MS }, async (signal) => question(core, { signal }));
  return answer.catch((error: Error) => {
    const code = error instanceof CoreDenied ? 'not-found' : 'unavailable';
    throw new ApiError(code, `The core "${name}" failed to return ${what}: ${error.message}`);
  });
}
