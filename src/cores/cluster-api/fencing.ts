// Records the spent tokens, which must not start again. They are kept on the Cluster, so that one conditional write
// both checks a token and acts on it. While there is no Cluster, they are kept on one Lease in the namespace.
import type { ClusterRef, Job } from '../core.js';
import { KubeError, type Resource, retryOnConflict } from '../kubernetes/client.js';
import { API_VERSIONS, type Cluster, type Kube } from './objects.js';

const SPENT_TOKENS = 'dogwatch.dev/spent-tokens';
/** Followed by a group's name. Other groups' tokens may push that group's latest token out of SPENT_TOKENS. */
const LATEST_TOKEN_PREFIX = 'latest-token.dogwatch.dev/';
const MAX_TOKENS_ON_CLUSTER = 100;
const MAX_TOKENS_ON_LEASE = 1000;
const MAX_STATUS_CONFLICTS = 5;

/** The latest attempts of the provision and of an upgrade, which a problem of the whole Cluster fails. */
const PROVISION_TOKEN = 'dogwatch.dev/provision-token';
const UPGRADE_TOKEN = 'dogwatch.dev/upgrade-token';
export const LEASE = 'dogwatch-spent-tokens';
/** Stands for all the tokens of a deleted cluster. It is not URL-safe, so no real token can equal it. */
export const EVERY_TOKEN = '*';

export function isSpent(holder: Resource | null, token: string): boolean {
  const annotations = Object.entries(holder?.metadata.annotations ?? {});
  const isLatest = annotations.some(([key, value]) => key.startsWith(LATEST_TOKEN_PREFIX) && value === token);
  return isLatest || entriesOf(holder).includes(token);
}

/** The tokens that last wrote to these groups. */
export function latestTokens({ metadata }: Resource, groups: string[]): string[] {
  return groups.flatMap((group) => metadata.annotations?.[LATEST_TOKEN_PREFIX + group] ?? []);
}

/** The tokens of the last provision and the last upgrade. */
export function clusterWideTokens({ metadata }: Resource): string[] {
  return [PROVISION_TOKEN, UPGRADE_TOKEN].flatMap((key) => metadata.annotations?.[key] ?? []);
}

/** The tokens of the attempts whose place this job takes. */
export function tokensReplacedBy(cluster: Resource, { kind, groups }: Job): string[] {
  const upgrade = kind === 'upgrade' ? cluster.metadata.annotations?.[UPGRADE_TOKEN] : undefined;
  return upgrade ? [upgrade] : latestTokens(cluster, Object.keys(groups));
}

/** Removes the latest tokens of all groups but these, so that groups which come and go leave nothing behind. */
export function forgetGroups({ metadata }: Resource, kept: { name: string }[]): Record<string, null> {
  const keys = Object.keys(metadata.annotations ?? {}).filter((key) => key.startsWith(LATEST_TOKEN_PREFIX));
  const gone = keys.filter((key) => !kept.some(({ name }) => key === LATEST_TOKEN_PREFIX + name));
  return Object.fromEntries(gone.map((key) => [key, null]));
}

/** What the start of a job records on its Cluster. */
export function startAnnotations(cluster: Resource | null, { kind, groups, token }: Job): Record<string, string> {
  return {
    ...spentTokensAnnotation(cluster, token),
    ...Object.fromEntries(Object.keys(groups).map((group) => [LATEST_TOKEN_PREFIX + group, token])),
    ...(kind === 'provision' && { [PROVISION_TOKEN]: token }),
    ...(kind === 'upgrade' && { [UPGRADE_TOKEN]: token }),
  };
}

/** Returns the holder's annotation with the token added. Past the limit, the oldest tokens are dropped. */
export function spentTokensAnnotation(
  holder: Resource | null,
  token: string,
  limit = MAX_TOKENS_ON_CLUSTER,
): Record<string, string> {
  const others = entriesOf(holder).filter((other) => other !== token);
  return { [SPENT_TOKENS]: [...others, token].slice(-limit).join(' ') };
}

/**
 * Makes a conditional write to a Cluster. Cluster API rewrites a busy Cluster's status all the time, so a conflict is
 * passed on only if the spec or the tokens have changed. Otherwise the write is repeated on the latest revision.
 */
export async function writeCluster<T>(
  kube: Kube,
  cluster: Cluster,
  write: (latest: Cluster) => Promise<T>,
): Promise<T> {
  let latest: Cluster | null = cluster;
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await write(latest);
    } catch (error) {
      if (!(error instanceof KubeError) || error.code !== 409 || conflicts === MAX_STATUS_CONFLICTS) throw error;
      latest = await kube.get('clusters', cluster.metadata.name);
      if (!latest || intentOf(latest) !== intentOf(cluster)) throw error;
    }
  }
}

function intentOf({ metadata: { uid, generation, labels, annotations } }: Cluster): string {
  const own = Object.entries({ ...labels, ...annotations }).filter(([key]) => key.includes('dogwatch.dev/'));
  return JSON.stringify([uid, generation, own]);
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
    const annotations = { ...lease?.metadata.annotations, ...spentTokensAnnotation(lease, entry, MAX_TOKENS_ON_LEASE) };
    const metadata = { ...lease?.metadata, name: LEASE, annotations };
    // A PUT also creates a Lease and, unlike a POST, RBAC can limit it to one name.
    await kube.put('leases', LEASE, { apiVersion: API_VERSIONS.leases, kind: 'Lease', metadata }).catch((error) => {
      if (!(error instanceof KubeError)) throw error;
      // Nothing can start in a namespace that does not exist.
      if (error.code === 404 && error.status.details?.name === kube.namespace) return;
      // Without a resourceVersion, 422 means that someone else created the Lease first.
      throw !lease && error.code === 422 ? new KubeError(409, error.status) : error;
    });
  }, kube.signal);
}

function entriesOf(holder: Resource | null): string[] {
  return holder?.metadata.annotations?.[SPENT_TOKENS]?.split(' ') ?? [];
}
