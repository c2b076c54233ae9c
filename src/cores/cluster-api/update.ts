// An attempt on a Cluster that exists: it writes the job's change, and a restart also replaces the stuck Machines.
import { type Job, StartRefused } from '../core.js';
import type { ClusterApiConfig } from './config.js';
import { removes, sizingFor, specPatchOf, targetedBy } from './edits.js';
import {
  forgetGroups,
  isSpent,
  latestTokens,
  spentTokensAnnotation,
  startAnnotations,
  writeCluster,
} from './fencing.js';
import { type Group, groupsOf } from './groups.js';
import { pathOf } from './identity.js';
import type { Cluster, GroupObject, Kube } from './objects.js';
import { readObjects, readWithoutMachines } from './read.js';
import { refuseIfForbidden, refuseIfRejected, requireClass } from './refusals.js';
import { deleteMachines, stuckMachines } from './restart.js';
import { beginAttempt, cutoffOf, endAttempt, NO_CUTOFF } from './unfinished.js';

export async function update(kube: Kube, cluster: Cluster, job: Job, config: ClusterApiConfig): Promise<void> {
  const { name, deletionTimestamp } = cluster.metadata;
  if (deletionTimestamp) throw new StartRefused('cluster-deleting', `The Cluster "${name}" is being deleted.`);
  const objects = await (job.attempt === 1 ? readWithoutMachines : readObjects)(kube, cluster);
  const classRef = cluster.spec.topology?.classRef;
  const clusterClass = classRef && (await requireClass(kube, classRef.name, classRef.namespace));
  const adopted = job.adopted ?? pathOf(job.cluster.id) !== null;
  const spec = specPatchOf(job, objects, { clusterClass, configured: config.workerClass, adopted });

  const targeted = targetedBy(job, objects);
  const times = stuckMachines(objects, targeted, job).map(({ metadata }) => metadata.creationTimestamp);
  const writesOutside = targeted.some((group) => !group.entry && (removes(job, group.name) || sizingFor(group, job)));
  const cutoff = times.sort().at(-1) ?? (writesOutside ? NO_CUTOFF : undefined);
  const annotations = {
    ...(job.remove && forgetGroups(cluster, groupsOf(objects))),
    ...startAnnotations(cluster, job),
    ...beginAttempt(cluster, job, cutoff),
  };
  const written = writeCluster(kube, cluster, (latest) => kube.patch('clusters', latest, { annotations, spec }));
  await finishUpdate(kube, await written.catch(refuseIfRejected), job);
}

/** Makes the writes to other objects than the Cluster. It does nothing unless the attempt is unfinished. */
export async function finishUpdate(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const { token } = job;
  const cutoff = cutoffOf(cluster, token);
  if (!cutoff) return;
  for (const group of targetedBy(job, await readWithoutMachines(kube, cluster))) await writeOutside(kube, group, job);
  if (cutoff !== NO_CUTOFF) {
    const objects = await readObjects(kube, cluster);
    const stuck = stuckMachines(objects, targetedBy(job, objects), job);
    await deleteMachines(
      kube,
      stuck.filter(({ metadata }) => metadata.creationTimestamp <= cutoff),
    );
  }
  const annotations = endAttempt(cluster, token);
  await writeCluster(kube, cluster, (latest) => kube.patch('clusters', latest, { annotations }));
}

/** Keeps an unfinished attempt from making a write outside the topology that it has not made yet. */
export async function fenceUpdate(kube: Kube, cluster: Cluster, token: string): Promise<void> {
  const groups = groupsOf(await readWithoutMachines(kube, cluster));
  for (const group of groups.filter(({ name }) => latestTokens(cluster, [name]).includes(token))) {
    const object = unspentObject(group, token);
    if (!object) continue;
    const written = kube.patch(group.kind.resource, object, { annotations: spentTokensAnnotation(object, token) });
    await written.catch(refuseIfForbidden).catch((error: unknown) => {
      // The attempt's own write is refused too.
      if (!(error instanceof StartRefused)) throw error;
    });
  }
}

async function writeOutside(kube: Kube, group: Group, job: Job): Promise<void> {
  const [{ resource }, object, sizing] = [group.kind, unspentObject(group, job.token), sizingFor(group, job)];
  if (!object) return;
  if (removes(job, group.name)) return kube.delete(resource, object).catch(refuseIfForbidden);
  if (!sizing) return;
  const annotations = { ...sizing.annotations, ...spentTokensAnnotation(object, job.token) };
  // An autoscaler takes over the size that the object has.
  const spec = { replicas: sizing.replicas ?? undefined };
  await kube.patch(resource, object, { annotations, spec }).catch(refuseIfForbidden);
}

/** An object outside the topology keeps its own spent tokens, so one conditional write checks a token and acts on it. */
function unspentObject({ entry, object }: Group, token: string): GroupObject | undefined {
  return entry || !object || isSpent(object, token) ? undefined : object;
}
