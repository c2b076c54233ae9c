// The tokens that must not start again. They are kept on the Cluster, so that one conditional write both checks a token
// and acts on it. While there is no Cluster to hold them, one Lease in the namespace does.
import type { ClusterRef } from '../core.js';
import { KubeError, type Resource, retryOnConflict } from '../kubernetes/client.js';
import { API_VERSIONS, type Kube } from './objects.js';

const SPENT = 'dogwatch.dev/spent-tokens';
const ON_CLUSTER = 100;
const ON_LEASE = 1000;

export const LEASE = 'dogwatch-spent-tokens';
/** Stands for all the tokens of a deleted cluster. It is not URL-safe, so it is no token. */
export const EVERY_TOKEN = '*';

export function isSpent(holder: Resource | null, token: string): boolean {
  return entriesOf(holder).includes(token);
}

/** The annotation that adds a token to those of the holder, and drops the oldest past the limit. */
export function spending(holder: Resource | null, token: string, limit = ON_CLUSTER): Record<string, string> {
  const others = entriesOf(holder).filter((other) => other !== token);
  return { [SPENT]: [...others, token].slice(-limit).join(' ') };
}

export async function isFenced(kube: Kube, { id }: ClusterRef, tokens: string[]): Promise<boolean> {
  const lease = await kube.get('leases', LEASE);
  return tokens.some((token) => isSpent(lease, `${id}/${token}`));
}

export function fence(kube: Kube, { id }: ClusterRef, token: string): Promise<void> {
  const entry = `${id}/${token}`;
  return retryOnConflict(async () => {
    const lease = await kube.get('leases', LEASE);
    if (isSpent(lease, entry)) return;
    const annotations = { ...lease?.metadata.annotations, ...spending(lease, entry, ON_LEASE) };
    const metadata = { ...lease?.metadata, name: LEASE, annotations };
    // A PUT also creates a Lease and, unlike a POST, RBAC can limit it to one name.
    await kube.put('leases', LEASE, { apiVersion: API_VERSIONS.leases, kind: 'Lease', metadata }).catch((error) => {
      if (!(error instanceof KubeError)) throw error;
      // Nothing can start in a namespace that does not exist.
      if (error.code === 404 && error.status.details?.name === kube.namespace) return;
      // With no resourceVersion, 422 means that someone else created it first.
      throw !lease && error.code === 422 ? new KubeError(409, error.status) : error;
    });
  }, kube.signal);
}

function entriesOf(holder: Resource | null): string[] {
  return holder?.metadata.annotations?.[SPENT]?.split(' ') ?? [];
}
