// Starts and stops attempts. Every write to the management cluster begins here.
import { truncate } from '../../rule/limits.js';
import { type ClusterRef, type Job, StartRefused } from '../core.js';
import { isNotFound, KubeError, retryOnConflict } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';
import { EVERY_TOKEN, fence, isFenced, isSpent, latestTokenAnnotations, spentTokensAnnotation } from './fencing.js';
import { newCluster, resizedSpec } from './manifest.js';
import { type Cluster, isOurs, type Kube, objectName } from './objects.js';
import { endRestart, finishRestart, planRestart, restartingTokens } from './restart.js';

/** A 403 usually means bad credentials. With one of these messages, admission control has rejected the object. */
const ADMISSION_DENIED = /denied (?:the )?request|exceeded quota/;

export function start(kube: Kube, job: Job, config: ClusterApiConfig): Promise<void> {
  return retryOnConflict(async () => {
    const found = await kube.get('clusters', objectName(job.cluster));
    const ours = isOurs(found, job.cluster) ? found : null;
    if (ours && isSpent(ours, job.token)) return finishRestart(kube, ours, job);
    if (await isFenced(kube, job.cluster, [job.token])) return;
    if (job.kind === 'delete') return remove(kube, ours, job);
    if (ours) return resize(kube, ours, job);
    const name = `"${kube.namespace}/${objectName(job.cluster)}"`;
    if (found)
      throw new StartRefused(
        'name-taken',
        `The Cluster ${name} already exists, and Dogwatch did not create it for this cluster.`,
      );
    if (job.kind === 'scale') throw new StartRefused('cluster-missing', `The Cluster ${name} does not exist.`);
    return create(kube, job, config);
  }, kube.signal);
}

/** Cluster API keeps reconciling the spec that it has. A stop only takes away this token's right to write. */
export function stop(kube: Kube, ref: ClusterRef, token: string): Promise<void> {
  return retryOnConflict(async () => {
    let cluster = await kube.get('clusters', objectName(ref));
    if (!isOurs(cluster, ref)) {
      await fence(kube, ref, token);
      cluster = await kube.get('clusters', objectName(ref));
    }
    if (!isOurs(cluster, ref)) return;
    if (isSpent(cluster, token) && !restartingTokens(cluster).includes(token)) return;
    const annotations = { ...spentTokensAnnotation(cluster, token), ...endRestart(cluster, token) };
    await kube.patch('clusters', cluster, { annotations });
  }, kube.signal);
}

async function create(kube: Kube, job: Job, config: ClusterApiConfig): Promise<void> {
  const manifest = newCluster(job, config);
  await requireClass(kube, config.clusterClass);
  // A create cannot be made conditional on another object, so read the Lease as late as possible.
  if (await isFenced(kube, job.cluster, [job.token, EVERY_TOKEN])) return;
  await kube.create('clusters', manifest).catch(refuseIfRejected);
}

async function resize(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const { name, deletionTimestamp } = cluster.metadata;
  if (deletionTimestamp) throw new StartRefused('cluster-deleting', `The Cluster "${name}" is being deleted.`);
  const spec = resizedSpec(cluster, job);
  const classRef = cluster.spec.topology?.classRef;
  if (classRef && (classRef.namespace ?? kube.namespace) === kube.namespace) await requireClass(kube, classRef.name);
  const annotations = {
    ...spentTokensAnnotation(cluster, job.token),
    ...latestTokenAnnotations(Object.keys(job.groups), job.token),
    ...(await planRestart(kube, cluster, job)),
  };
  await finishRestart(kube, await kube.patch('clusters', cluster, { annotations, spec }).catch(refuseIfRejected), job);
}

/** Deleting the Cluster also deletes its spent tokens, so the Lease keeps a late provision from recreating it. */
async function remove(kube: Kube, cluster: Cluster | null, job: Job): Promise<void> {
  await fence(kube, job.cluster, EVERY_TOKEN);
  if (cluster && !cluster.metadata.deletionTimestamp) await kube.delete('clusters', cluster).catch(refuseIfRejected);
}

/** Cluster API itself only warns about a missing ClusterClass, and then waits forever. */
async function requireClass(kube: Kube, name: string): Promise<void> {
  await kube.require('clusterclasses', name).catch((error: unknown) => {
    if (!isNotFound(error, name)) throw error;
    throw new StartRefused('class-missing', `${error.status.message} in the namespace "${kube.namespace}"`);
  });
}

function refuseIfRejected(error: unknown): never {
  if (!(error instanceof KubeError)) throw error;
  const { message = error.message } = error.status;
  const jobRejected = error.code >= 400 && error.code < 500 && ![401, 403, 404, 408, 409, 429].includes(error.code);
  const admissionDenied = error.code === 403 && ADMISSION_DENIED.test(message);
  throw jobRejected || admissionDenied ? new StartRefused('rejected', truncate(message)) : error;
}
