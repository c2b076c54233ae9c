// What a job changes in a Cluster that exists. A job that cannot be carried out is refused here, before any write.
import { entryOf } from '../../rule/facts.js';
import type { GroupSettings } from '../../rule/groups.js';
import { isLater, sameVersion } from '../../rule/version.js';
import { type Job, StartRefused } from '../core.js';
import { FULL_ROLE } from './access.js';
import { newEntry, type Sizing, sizingOf, withParameters, withSizing, workersOf } from './entries.js';
import type { ClassChoices } from './group-parameters.js';
import { autoscalingOf, type Group, groupsOf, isSizedByProvider, titleOf } from './groups.js';
import { type Cluster, type ClusterObjects, MIN_SIZE, type TopologyEntry } from './objects.js';

/** The groups that the job works on and that exist. An upgrade works on every group of the topology. */
export function targetedBy(job: Job, objects: ClusterObjects): Group[] {
  const groups = groupsOf(objects).filter(({ leaving }) => !leaving);
  return groups.filter(({ name, entry }) => (job.kind === 'upgrade' ? entry : Object.hasOwn(job.groups, name)));
}

export function removes({ remove = [] }: Job, group: string): boolean {
  return remove.includes(group);
}

/** The merge patch to the Cluster's spec, or undefined if the job changes nothing there. Only an upgrade has a version. */
export function specPatchOf(job: Job, objects: ClusterObjects, choices: ClassChoices): object | undefined {
  const { cluster } = objects;
  if (job.kind === 'upgrade') return { topology: { version: versionToWrite(job, cluster) } };
  const targeted = targetedBy(job, objects);
  const missing = Object.keys(job.groups).filter((wanted) => !targeted.some(({ name }) => name === wanted));
  for (const name of missing) checkMissing(name, job, objects);
  for (const group of targeted) {
    const change = entryOf(job.change ?? {}, group.name);
    if (change) checkChange(group, change);
    if (removes(job, group.name)) checkRemoval(group.name, objects);
  }
  const added = missing.filter((name) => !removes(job, name)).map((name) => newEntry(name, job, choices));
  const pool = added.find(({ kind }) => !objects[kind.resource]);
  if (pool) throw unlistedPool(pool.entry.name);
  const edited = new Map(
    targeted.flatMap((group) => (group.entry ? [[group.entry, editEntry(group, group.entry, job, choices)]] : [])),
  );
  return added.length + edited.size > 0 ? { topology: { workers: workersOf(cluster, added, edited) } } : undefined;
}

/** What the job does to the size of a group that exists. The size of an autoscaled group is never written. */
export function sizingFor(group: Group, job: Job): Sizing | undefined {
  const { name } = group;
  const [replicas, change] = [entryOf(job.groups, name), entryOf(job.change ?? {}, name)];
  if (replicas === undefined) return undefined;
  if (!change) return entryOf(job.autoscaled ?? {}, name) || autoscalingOf(group) ? undefined : { replicas };
  if (!change.autoscaled) return sizingOf(replicas);
  // Bounds would hand the provider's group to Cluster Autoscaler as well.
  return isSizedByProvider(group) && autoscalingOf(group)?.min === undefined ? undefined : sizingOf(replicas, change);
}

/** Returns no entry for a group that is removed. */
function editEntry(group: Group, entry: TopologyEntry, job: Job, choices: ClassChoices): TopologyEntry[] {
  if (removes(job, group.name)) return [];
  const sized = withSizing(entry, sizingFor(group, job) ?? {});
  const parameters = entryOf(job.change ?? {}, group.name)?.parameters;
  return [parameters ? withParameters({ kind: group.kind, entry: sized }, parameters, job.token, choices) : sized];
}

/** Only a `change` adds a group, and a group that is gone already needs no removal. */
function checkMissing(name: string, job: Job, { cluster, machinepools }: ClusterObjects): void {
  if (!machinepools && cluster.spec.topology?.workers?.machinePools?.some((entry) => entry.name === name)) {
    throw unlistedPool(name);
  }
  if (removes(job, name)) return;
  if (!entryOf(job.change ?? {}, name)) {
    throw new StartRefused('group-missing', `The Cluster "${cluster.metadata.name}" has no group "${name}".`);
  }
  if (!cluster.spec.topology) throw noTopology(cluster, 'add a group to it. Create a MachineDeployment');
}

function checkChange(group: Group, { parameters = {}, autoscaled }: GroupSettings): void {
  const { entry } = group;
  if (!entry && Object.keys(parameters).length > 0) {
    const message = `The ${titleOf(group)} is not part of a topology, so it takes no parameters. Edit its templates.`;
    throw new StartRefused('no-topology', message);
  }
  const isOwnAnnotation = !entry || entry.metadata?.annotations?.[MIN_SIZE] !== undefined;
  if (!autoscaled && autoscalingOf(group) && (isSizedByProvider(group) || !isOwnAnnotation)) {
    const problem = `The ${titleOf(group)} is autoscaled by an annotation that Dogwatch cannot remove.`;
    throw new StartRefused('unsupported', `${problem} Remove it from that object or from its class, and retry.`);
  }
}

/** A namesake would take over the name, and a restart would then remove that group too. */
function checkRemoval(name: string, objects: ClusterObjects): void {
  const namesake = groupsOf(objects).find((other) => other.name !== name && other.ownName === name && !other.leaving);
  if (!namesake) return;
  const problem = `Group "${namesake.name}" is also named "${name}" in Cluster API, and would take over that name.`;
  throw new StartRefused('unsupported', `${problem} Remove that group first, or remove this one with kubectl.`);
}

/** Cluster API takes only full versions, and stores them with a "v". */
function versionToWrite(job: Job, cluster: Cluster): string {
  const { topology } = cluster.spec;
  if (!topology) throw noTopology(cluster, 'upgrade it. Set the version on its control plane and its groups');
  const version = `v${job.version?.replace(/^v/, '')}`;
  if (!/^v\d+\.\d+\.\d/.test(version)) {
    const example = /^v\d+\.\d+/.exec(version)?.[0] ?? 'v1.35';
    const message = `Cluster API needs a version with a patch number, such as ${example}.0, and not "${job.version}".`;
    throw new StartRefused('invalid-version', message);
  }
  if (isLater(topology.version, version)) {
    const message = `The Cluster is set to ${topology.version}, and Cluster API cannot go back to ${version}.`;
    throw new StartRefused('overtaken', message);
  }
  // A version that only lacks the Cluster's suffix, such as "+rke2r1", would name another build.
  return sameVersion(topology.version, version) && topology.version.startsWith(version) ? topology.version : version;
}

function noTopology({ metadata }: Cluster, what: string): StartRefused {
  const message = `The Cluster "${metadata.name}" has no ClusterClass, so Dogwatch cannot ${what} with kubectl instead.`;
  return new StartRefused('no-topology', message);
}

function unlistedPool(name: string): StartRefused {
  const problem = `Group "${name}" is a MachinePool, and Dogwatch may not list machinepools.`;
  return new StartRefused('forbidden', `${problem} Apply the Role in ${FULL_ROLE}, and retry.`);
}
