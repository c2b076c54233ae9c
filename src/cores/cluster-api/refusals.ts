// Tells the API server's answers that no repeat will change from those that may pass.
import { truncate } from '../../rule/limits.js';
import { StartRefused } from '../core.js';
import { isForbidden, isNotFound, KubeError } from '../kubernetes/client.js';
import type { ClusterClass, Kube } from './objects.js';

/** A 403 usually means bad credentials. With one of these messages, admission control has rejected the object. */
const ADMISSION_DENIED = /denied (?:the )?request|exceeded quota/;

export function refuseIfRejected(error: unknown): never {
  if (!(error instanceof KubeError)) throw error;
  const { message = error.message } = error.status;
  const jobRejected = error.code >= 400 && error.code < 500 && ![401, 403, 404, 408, 409, 429].includes(error.code);
  const admissionDenied = error.code === 403 && ADMISSION_DENIED.test(message);
  throw jobRejected || admissionDenied ? new StartRefused('rejected', truncate(message)) : error;
}

/** For a write that needs a right which a Role may leave out. */
export function refuseIfForbidden(error: unknown): never {
  if (!isForbidden(error) || ADMISSION_DENIED.test(error.message)) refuseIfRejected(error);
  throw new StartRefused('forbidden', `${error.message}. Apply the Role in deploy/cluster-api-rbac.yaml, and retry.`);
}

/** Cluster API itself only warns about a missing ClusterClass, and then waits forever. Undefined if it is out of reach. */
export function requireClass(kube: Kube, name: string, namespace = kube.namespace): Promise<ClusterClass | undefined> {
  return kube
    .in(namespace)
    .require('clusterclasses', name)
    .catch((error: unknown) => {
      // Cluster API reads the class with its own rights, so Dogwatch needs none in another namespace.
      if (isForbidden(error) && namespace !== kube.namespace) return undefined;
      if (!isNotFound(error, name)) throw error;
      throw new StartRefused('class-missing', `${error.status.message} in the namespace "${namespace}"`);
    });
}
