// A cluster's groups: the entries of its topology, and any MachineDeployment or MachinePool outside the topology.
import { createHash } from 'node:crypto';
import { DNS_LABEL } from '../../rule/limits.js';
import type { Resource } from '../kubernetes/client.js';
import {
  type ClusterObjects,
  DEPLOYMENT_NAME,
  type GroupObject,
  isPaused,
  type Machine,
  type MachineSet,
  MAX_SIZE,
  MIN_SIZE,
  PARAMETERS_TOKEN,
  type TopologyEntry,
} from './objects.js';

export const GROUP_KINDS = [
  {
    title: 'MachineDeployment',
    resource: 'machinedeployments',
    topologyKey: 'machineDeployments',
    entryLabel: 'topology.cluster.x-k8s.io/deployment-name',
    machineLabel: DEPLOYMENT_NAME,
  },
  {
    title: 'MachinePool',
    resource: 'machinepools',
    topologyKey: 'machinePools',
    entryLabel: 'topology.cluster.x-k8s.io/pool-name',
    machineLabel: 'cluster.x-k8s.io/pool-name',
  },
] as const;

export type GroupKind = (typeof GROUP_KINDS)[number];

export interface Group {
  name: string;
  /** The name of its entry or object. `name` differs if that is taken, or is no DNS label. */
  ownName: string;
  kind: GroupKind;
  /** Undefined for a group outside the topology. */
  entry?: TopologyEntry;
  /** Undefined until Cluster API has created the object for an entry. */
  object?: GroupObject;
  /** The group's entry has been removed, or the object of a group without an entry is being deleted. */
  leaving: boolean;
  machinesets: MachineSet[];
  machines: Machine[];
}

type Unnamed = Omit<Group, 'name'>;

export function groupsOf(objects: ClusterObjects): Group[] {
  const all = GROUP_KINDS.flatMap((kind) => groupsOfKind(objects, kind));
  const taken = new Set<string>();
  // The topology's entries have the first claim on a name.
  return [...all.filter(({ entry }) => entry), ...all.filter(({ entry }) => !entry)].map((group) => {
    const name = DNS_LABEL.test(group.ownName) && !taken.has(group.ownName) ? group.ownName : substituteName(group);
    taken.add(name);
    return { ...group, name };
  });
}

function groupsOfKind(objects: ClusterObjects, kind: GroupKind): Unnamed[] {
  const { cluster, machinesets, machines, [kind.resource]: found } = objects;
  if (!found) return [];
  const { topology } = cluster.spec;
  const entries = topology?.workers?.[kind.topologyKey] ?? [];
  // An entry's object has a name that ends in random letters, so only its label identifies the entry.
  const entryName = ({ metadata }: GroupObject): string | undefined => topology && metadata.labels?.[kind.entryLabel];
  const partsOf = (owners: GroupObject[]): Pick<Group, 'kind' | 'object' | 'machinesets' | 'machines'> => {
    const isOwned = (part: Resource): boolean =>
      owners.some(({ metadata }) => metadata.name === part.metadata.labels?.[kind.machineLabel]);
    const object = owners.find(({ metadata }) => !metadata.deletionTimestamp) ?? owners[0];
    return { kind, object, machinesets: machinesets.filter(isOwned), machines: machines.filter(isOwned) };
  };
  const inside = entries.map((entry): Unnamed => {
    const owners = found.filter((object) => entryName(object) === entry.name);
    return { ownName: entry.name, entry, leaving: false, ...partsOf(owners) };
  });
  const outside = found
    .filter((object) => !entries.some(({ name }) => name === entryName(object)))
    .map((object): Unnamed => {
      const removed = entryName(object) !== undefined || object.metadata.deletionTimestamp !== undefined;
      const leaving = removed && !cluster.metadata.deletionTimestamp;
      return { ownName: entryName(object) ?? object.metadata.name, leaving, ...partsOf([object]) };
    });
  return [...inside, ...outside];
}

/** A MachineDeployment and a MachinePool may share a name, and an object's name may hold dots. */
function substituteName({ ownName, kind, entry, object }: Unnamed): string {
  // The name must not change when the group's entry is removed.
  const hadEntry = entry !== undefined || ownName !== object?.metadata.name;
  const source = hadEntry ? [ownName, null] : [null, ownName];
  const hash = createHash('sha256').update(JSON.stringify([kind.resource, ...source]));
  const stem = ownName.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return `${stem.slice(0, 56)}-${hash.digest('hex').slice(0, 6)}`;
}

/**
 * Cluster API copies an entry's size over any edit of its object. Where no entry has a size, the object owns the size,
 * and begins at the autoscaler's minimum, or else at 1.
 */
export function desiredOf(group: Group): number {
  if (group.leaving) return 0;
  return group.entry?.replicas ?? group.object?.spec.replicas ?? autoscalingOf(group)?.min ?? 1;
}

/** Undefined unless an autoscaler owns the group's size. A ClusterClass puts its annotations only on the object. */
export function autoscalingOf(group: Group): { min?: number; max?: number } | undefined {
  if (group.entry?.replicas !== undefined) return undefined;
  const annotations = annotationsOf(group);
  if (annotations[MIN_SIZE] === undefined && !isSizedByProvider(group)) return undefined;
  const [min, max] = [annotations[MIN_SIZE], annotations[MAX_SIZE]].map((text = '') =>
    /^\d{1,9}$/.test(text) ? Number(text) : undefined,
  );
  return { min, max };
}

export function isSizedByProvider(group: Group): boolean {
  return (annotationsOf(group)['cluster.x-k8s.io/replicas-managed-by'] ?? 'false') !== 'false';
}

function annotationsOf({ entry, object }: Group): Record<string, string> {
  return { ...object?.metadata.annotations, ...entry?.metadata?.annotations };
}

/** What Cluster API has yet to carry from the topology to the group's object, if anything. */
export function unappliedPart({ entry, object, leaving }: Group): 'creation' | 'size' | 'settings' | 'removal' | null {
  if (!entry) return leaving && !object?.metadata.deletionTimestamp ? 'removal' : null;
  if (!object || object.metadata.deletionTimestamp) return 'creation';
  if (entry.replicas !== undefined && entry.replicas !== object.spec.replicas) return 'size';
  const [wanted = {}, applied = {}] = [entry.metadata?.annotations, object.metadata.annotations];
  const differs = [MIN_SIZE, MAX_SIZE, PARAMETERS_TOKEN].some((key) => key in wanted && wanted[key] !== applied[key]);
  return differs ? 'settings' : null;
}

/** Names the group's object for a message. */
export function titleOf({ name, kind, object }: Group): string {
  return `${kind.title}${object ? ` "${object.metadata.name}"` : ''} of group "${name}"`;
}

export function pauseOf(group: Group): string | undefined {
  return group.object && isPaused(group.object) ? `The ${titleOf(group)} is paused.` : undefined;
}
