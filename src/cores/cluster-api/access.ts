// What to tell an operator whose login lacks a right.
import { CoreDenied } from '../core.js';
import { ALL_NAMESPACES, isForbidden } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';

export const FULL_ROLE = 'deploy/cluster-api-rbac.yaml';

/** How to grant the rights that this config needs in a namespace, or in all of them. */
export function remedy(namespace: string, { readOnly }: Pick<ClusterApiConfig, 'readOnly'>): string {
  if (namespace === ALL_NAMESPACES) {
    const apply = 'kubectl apply --filename deploy/cluster-api-rbac-read-all.yaml';
    return `That takes a ClusterRole. Run "${apply}". Its comment says how to bind a service account outside the namespace "dogwatch".`;
  }
  const file = readOnly ? 'deploy/cluster-api-rbac-read-only.yaml' : FULL_ROLE;
  const apply = `kubectl apply --namespace ${namespace} --filename ${file}`;
  return `Run "${apply}". Its comment says how to bind a service account from another namespace.`;
}

/** Returns an error handler that adds the remedy to the API server's 403. */
export function explainDenial(
  namespace: string,
  config: Pick<ClusterApiConfig, 'readOnly'>,
): (error: unknown) => never {
  return (error) => {
    if (!isForbidden(error)) throw error;
    throw new CoreDenied(`${error.message.replace(/\.?$/, '.')} ${remedy(namespace, config)}`);
  };
}
