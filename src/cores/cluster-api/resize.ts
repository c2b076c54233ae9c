// An attempt on a Cluster that exists: it writes the sizes, and a restart also replaces the stuck Machines.
import { type Job, StartRefused } from '../core.js';
import { isSpent, latestTokens, spentTokensAnnotation, startAnnotations, writeCluster } from './fencing.js';
import { autoscalingOf, type Group, groupsOf } from './groups.js';
import { rangeOf, resizedSpec } from './manifest.js';
import type { Cluster, ClusterObjects, Kube } from './objects.js';
import { readObjects, readWithoutMachines } from './read.js';
import { refuseIfForbidden, refuseIfRejected, requireClass } from './refusals.js';
import { deleteMachines, stuckMachines } from './restart.js';
import { beginAttempt, cutoffOf, endAttempt, NO_CUTOFF } from './unfinished.js';

export async function resize(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const { name, deletionTimestamp } = cluster.metadata;
  if (deletionTimestamp) throw new StartRefused('cluster-deleting', `The Cluster "${name}" is being deleted.`);
  const objects = await (job.attempt === 1 ? readWithoutMachines : readObjects)(kube, cluster);
  const [names, targeted] = [Object.keys(job.groups), targetedBy(job, objects)];
  const missing = names.find((wanted) => !targeted.some((group) => group.name === wanted));
  if (missing) throw new StartRefused('group-missing', `The Cluster "${name}" has no group "${missing}".`);
  const classRef = cluster.spec.topology?.classRef;
  if (classRef) await requireClass(kube, classRef.name, classRef.namespace);

  const resized = resizable(targeted, job);
  const times = stuckMachines(objects, targeted, job).map(({ metadata }) => metadata.creationTimestamp);
  const cutoff = times.sort().at(-1) ?? (resized.some(({ entry }) => !entry) ? NO_CUTOFF : undefined);
  const annotations = { ...startAnnotations(cluster, job), ...beginAttempt(cluster, names, job.token, cutoff) };
  const patch = { annotations, spec: resizedSpec(cluster, resized, job.groups) };
  const written = writeCluster(kube, cluster, (latest) => kube.patch('clusters', latest, patch));
  await finishResize(kube, await written.catch(refuseIfRejected), job);
}

/** Makes the writes to other objects than the Cluster. It does nothing unless the attempt is unfinished. */
export async function finishResize(kube: Kube, cluster: Cluster, job: Job): Promise<void> {
  const { token } = job;
  const cutoff = cutoffOf(cluster, token);
  if (!cutoff) return;
  for (const group of resizable(targetedBy(job, await readWithoutMachines(kube, cluster)), job)) {
    await spendOn(kube, group, token, { replicas: job.groups[group.name] });
  }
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

/** Keeps an unfinished attempt from writing a size that it has not written yet. */
export async function fenceResize(kube: Kube, cluster: Cluster, token: string): Promise<void> {
  const groups = groupsOf(await readWithoutMachines(kube, cluster));
  for (const group of groups.filter(({ name }) => latestTokens(cluster, [name]).includes(token))) {
    await spendOn(kube, group, token).catch((error: unknown) => {
      // The attempt's own write is refused too.
      if (!(error instanceof StartRefused)) throw error;
    });
  }
}

/** An object outside the topology keeps its own spent tokens, so one conditional write checks a token and acts on it. */
async function spendOn(kube: Kube, { kind, entry, object }: Group, token: string, spec?: object): Promise<void> {
  if (entry || !object || isSpent(object, token)) return;
  const annotations = spentTokensAnnotation(object, token);
  await kube.patch(kind.resource, object, { annotations, spec }).catch(refuseIfForbidden);
}

function targetedBy(job: Job, objects: ClusterObjects): Group[] {
  return groupsOf(objects).filter(({ name, leaving }) => Object.hasOwn(job.groups, name) && !leaving);
}

/** The size of an autoscaled group is never written. */
function resizable(groups: Group[], job: Job): Group[] {
  return groups.filter((group) => !rangeOf(job, group.name) && !autoscalingOf(group));
}
