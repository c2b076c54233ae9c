// Starts and stops attempts. Every write to the management cluster begins here, with a client for the Cluster's namespace.
import { type ClusterRef, type Job, StartRefused } from '../core.js';
import { isForbidden, retryOnConflict } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';
import { EVERY_TOKEN, fence, isFenced, isSpent, spentTokensAnnotation, writeCluster } from './fencing.js';
import { findCluster, pathOf } from './identity.js';
import { newCluster, NO_CLASS } from './manifest.js';
import { type Cluster, CLUSTER_ID, type Kube, objectName } from './objects.js';
import { refuseIfRejected, requireClass } from './refusals.js';
import { endAttempt, unfinishedTokens } from './unfinished.js';
import { fenceUpdate, finishUpdate, update } from './update.js';

export async function start(kube: Kube, job: Job, config: ClusterApiConfig): Promise<void> {
  if (!config.clusterClass) await refuseCreate(kube, job);
  return retryOnConflict(async () => {
    const cluster = await findCluster(kube, job.cluster);
    if (cluster && isSpent(cluster, job.token)) return finishUpdate(kube, cluster, job);
    if (await isFenced(kube, job.cluster, [job.token])) return;
    if (job.kind === 'delete') return remove(kube, cluster, job);
    return cluster ? update(kube, cluster, job, config) : create(kube, job, config);
  }, kube.signal);
}

/** Cluster API keeps reconciling the spec that it has. A stop only takes away this token's right to write. */
export function stop(kube: Kube, ref: ClusterRef, token: string): Promise<void> {
  return retryOnConflict(async () => {
    let cluster = await findCluster(kube, ref);
    if (!cluster) {
      await fence(kube, ref, token);
      cluster = await findCluster(kube, ref);
    }
    if (!cluster) return;
    if (unfinishedTokens(cluster).includes(token)) await fenceUpdate(kube, cluster, token);
    else if (isSpent(cluster, token)) return;
    const annotations = { ...spentTokensAnnotation(cluster, token), ...endAttempt(cluster, token) };
    await writeCluster(kube, cluster, (latest) => kube.patch('clusters', latest, { annotations }));
  }, kube.signal);
}

/**
 * A core without a class may have no rights in its namespace, so it refuses before it reads the Lease. Only a restart
 * looks for the Cluster, which an earlier config may have created.
 */
async function refuseCreate(kube: Kube, job: Job): Promise<void> {
  if (job.kind !== 'provision' || job.adopted || pathOf(job.cluster.id)) return;
  try {
    if (job.attempt > 1 && (await findCluster(kube, job.cluster))) return;
  } catch (error) {
    if (!isForbidden(error)) throw error;
  }
  throw new StartRefused('no-class', NO_CLASS);
}

async function create(kube: Kube, job: Job, config: ClusterApiConfig): Promise<void> {
  const { id } = job.cluster;
  // Dogwatch does not know what an adopted cluster was made from.
  if (job.adopted || pathOf(id)) throw new StartRefused('cluster-missing', `The Cluster "${id}" does not exist.`);
  const name = objectName(job.cluster);
  const title = `The Cluster "${kube.namespace}/${name}"`;
  const namesake = await kube.get('clusters', name);
  // A namesake with this id has appeared just now. The create below then conflicts, and the start is repeated.
  if (namesake && namesake.metadata.labels?.[CLUSTER_ID] !== id) {
    throw new StartRefused('name-taken', `${title} already exists, and Dogwatch did not create it for this cluster.`);
  }
  if (job.kind !== 'provision') throw new StartRefused('cluster-missing', `${title} does not exist.`);
  const { clusterClass, classNamespace } = config;
  const found = clusterClass ? await requireClass(kube, clusterClass, classNamespace) : undefined;
  const manifest = newCluster(job, config, found);
  // A create cannot be made conditional on another object, so read the Lease as late as possible.
  if (await isFenced(kube, job.cluster, [job.token, EVERY_TOKEN])) return;
  await kube.create('clusters', manifest).catch(refuseIfRejected);
}

/**
 * Deleting the Cluster also deletes its spent tokens. The Lease keeps a late provision from recreating the Cluster, and
 * a late repeat of this delete from removing a Cluster that someone has since created under the same name.
 */
async function remove(kube: Kube, cluster: Cluster | null, job: Job): Promise<void> {
  const isNamed = pathOf(job.cluster.id) !== null;
  if (!isNamed) await fence(kube, job.cluster, EVERY_TOKEN);
  if (cluster && !cluster.metadata.deletionTimestamp) {
    await writeCluster(kube, cluster, (latest) => kube.delete('clusters', latest)).catch(refuseIfRejected);
  }
  if (isNamed) await fence(kube, job.cluster, job.token);
}
