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
  MAX_SIZE,
  MIN_SIZE,
  type Reconciled,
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

type GroupKind = (typeof GROUP_KINDS)[number];

export interface Group {
  name: string;
  kind: GroupKind;
  /** Undefined for a group outside the topology. */
  entry?: TopologyEntry;
  /** Undefined until Cluster API has created the object for an entry. */
  object?: GroupObject;
  /** The group's entry has been removed, or the object of a group without an entry is being deleted. */
  leaving: boolean;
  machinesets: Reconciled[];
  machines: Machine[];
}

export function groupsOf(objects: ClusterObjects): Group[] {
  const all = GROUP_KINDS.flatMap((kind) => groupsOfKind(objects, kind));
  const taken = new Set<string>();
  // The topology's entries have the first claim on a name.
  return [...all.filter(({ entry }) => entry), ...all.filter(({ entry }) => !entry)].map((group) => {
    const name = DNS_LABEL.test(group.name) && !taken.has(group.name) ? group.name : substituteName(group);
    taken.add(name);
    return { ...group, name };
  });
}

function groupsOfKind(objects: ClusterObjects, kind: GroupKind): Group[] {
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
  const inside = entries.map((entry): Group => {
    const owners = found.filter((object) => entryName(object) === entry.name);
    return { name: entry.name, entry, leaving: false, ...partsOf(owners) };
  });
  const outside = found
    .filter((object) => !entries.some(({ name }) => name === entryName(object)))
    .map((object): Group => {
      const removed = entryName(object) !== undefined || object.metadata.deletionTimestamp !== undefined;
      const leaving = removed && !cluster.metadata.deletionTimestamp;
      return { name: entryName(object) ?? object.metadata.name, leaving, ...partsOf([object]) };
    });
  return [...inside, ...outside];
}

/** A MachineDeployment and a MachinePool may share a name, and an object's name may hold dots. */
function substituteName({ name, kind, entry, object }: Group): string {
  const hash = createHash('sha256').update(
    JSON.stringify([kind.resource, entry?.name, entry ? null : object?.metadata.name]),
  );
  const stem = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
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
export function autoscalingOf({ entry, object }: Group): { min?: number; max?: number } | undefined {
  if (entry?.replicas !== undefined) return undefined;
  const annotations = { ...object?.metadata.annotations, ...entry?.metadata?.annotations };
  const managedByProvider = (annotations['cluster.x-k8s.io/replicas-managed-by'] ?? 'false') !== 'false';
  if (annotations[MIN_SIZE] === undefined && !managedByProvider) return undefined;
  const [min, max] = [annotations[MIN_SIZE], annotations[MAX_SIZE]].map((text = '') =>
    /^\d{1,9}$/.test(text) ? Number(text) : undefined,
  );
  return { min, max };
}

/** Whether the group's object exists, and has the size that the topology gives it. */
export function isApplied({ entry, object }: Group): boolean {
  if (!entry) return true;
  if (!object || object.metadata.deletionTimestamp) return false;
  return entry.replicas === undefined || entry.replicas === object.spec.replicas;
}

/** Names the group's object for a message. */
export function titleOf({ name, kind, object }: Group): string {
  return `${kind.title}${object ? ` "${object.metadata.name}"` : ''} of group "${name}"`;
}

export function pauseOf(group: Group): string | undefined {
  return group.object && isPaused(group.object) ? `The ${titleOf(group)} is paused.` : undefined;
}
