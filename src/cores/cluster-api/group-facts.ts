// A group's facts. They count Machines, because a MachineDeployment's own counts trail its Machines by many seconds.
import { type GroupFacts, isSettled } from '../../rule/facts.js';
import { oneLine } from './causes.js';
import { autoscalingOf, desiredOf, type Group, pauseOf, titleOf, unappliedPart } from './groups.js';
import { hasJoined, isOutdated, isReady, outdatedLines, unreadyLines } from './machines.js';
import {
  type Cluster,
  conditionOf,
  type GroupObject,
  isInitialized,
  isTopologySeen,
  type Reconciled,
} from './objects.js';
import { isHeldBack, upToDateMachines } from './rollout.js';

export interface NodeCounts {
  ready: number;
  total: number;
  joined: number;
}

export function groupFactsOf(group: Group, cluster: Cluster): GroupFacts {
  const { ready, total } = nodeCountsOf(group);
  const counts = { ready, total, desired: desiredOf(group) };
  const autoscaling = autoscalingOf(group);
  const reconciling = !isReconciled(group, cluster);
  // Until there is a control plane every worker waits for it, and the Cluster's message says why.
  const lines = isInitialized(cluster)
    ? [...unappliedLines(group, cluster), ...nodeLines(group, counts), ...strayLines(group, cluster)]
    : [];
  const paused = pauseOf(group);
  return {
    ...counts,
    upToDate: upToDateOf(group, cluster, total),
    ...(autoscaling && { autoscaled: true, ...autoscaling }),
    ...(lines.length > 0 && { message: lines.join('\n') }),
    ...(reconciling && { reconciling }),
    ...(paused && { paused }),
  };
}

export function nodeCountsOf(group: Group): NodeCounts {
  const { machines } = group;
  if (isPoolWithoutMachines(group)) return poolCountsOf(group.object?.status);
  return {
    ready: machines.filter(isReady).length,
    total: machines.length,
    joined: machines.filter(hasJoined).length,
  };
}

/** For a pool without Machines, Cluster API says only whether an upgrade is still at work on it. */
function upToDateOf(group: Group, cluster: Cluster, total: number): number {
  if (!isPoolWithoutMachines(group)) return upToDateMachines(group, cluster).length;
  const { message = '' } = conditionOf(cluster, 'TopologyReconciled') ?? {};
  const upgrading = /MachinePools? (.*) upgrading/.exec(message)?.[1]?.split(', ') ?? [];
  return isHeldBack(group, cluster) || upgrading.some((name) => name === group.object?.metadata.name) ? 0 : total;
}

/** Many providers create no Machines for a MachinePool. */
function isPoolWithoutMachines({ kind, machines }: Group): boolean {
  return kind.resource === 'machinepools' && machines.length === 0;
}

/** Such a pool's `readyReplicas` only repeats how many instances the provider has, whether or not they are nodes. */
function poolCountsOf(status: GroupObject['status'] = {}): NodeCounts {
  const { replicas: total = 0, readyReplicas = 0, nodeRefs = [], deprecated } = status;
  const readyNodes = deprecated?.v1beta1 ? (deprecated.v1beta1.readyReplicas ?? 0) : readyReplicas;
  const joined = Math.min(nodeRefs.length, total);
  return { ready: Math.min(readyNodes, joined), total, joined };
}

/** A controller that has not seen the latest size may still be working towards an earlier size. */
function isReconciled(group: Group, cluster: Cluster): boolean {
  const { entry, object, leaving, machinesets } = group;
  // A removal has ended only when the group's object is gone.
  if (!object || leaving || unappliedPart(group)) return false;
  return (!entry || isTopologySeen(cluster)) && [object, ...machinesets].every(isObserved);
}

/** `status.observedGeneration` stands still while a reconcile ends in an error, and a condition's does not. */
function isObserved(object: Reconciled): boolean {
  const reports = [object.status, conditionOf(object, 'ScalingUp')];
  return reports.some((report) => (report?.observedGeneration ?? 0) >= object.metadata.generation);
}

function unappliedLines(group: Group, cluster: Cluster): string[] {
  const part = unappliedPart(group);
  if (!part) return [];
  const waiting = {
    creation: `Waiting for Cluster API to create the ${titleOf({ ...group, object: undefined })}.`,
    size: `The ${titleOf(group)} is set to ${group.object?.spec.replicas}, and Cluster API has yet to apply the topology's ${desiredOf(group)}.`,
    settings: `Waiting for Cluster API to apply the topology's settings to the ${titleOf(group)}.`,
    removal: `Waiting for Cluster API to delete the ${titleOf(group)}.`,
  }[part];
  const topology = conditionOf(cluster, 'TopologyReconciled');
  return topology?.status === 'False' && topology.message ? [waiting, oneLine(topology.message)] : [waiting];
}

/** An upgrade waits for every group, and Cluster API upgrades only those in the topology. */
function strayLines(group: Group, cluster: Cluster): string[] {
  if (group.entry || group.leaving || !isHeldBack(group, cluster)) return [];
  const version = cluster.spec.topology?.version;
  return [`The ${titleOf(group)} is not part of the topology, so it gets ${version} only if you set that on it.`];
}

function nodeLines(group: Group, counts: Required<Pick<GroupFacts, 'ready' | 'total' | 'desired'>>): string[] {
  const { name, object, machinesets, machines } = group;
  const [suffix, rolling] = [` of group "${name}"`, machines.some(isOutdated)];
  if (isSettled(counts) && !rolling) return [];
  // Only a MachineSet says which preflight check keeps it from creating Machines.
  const scalingUp = counts.total < counts.desired || rolling ? [...machinesets, object] : [];
  const blocked = scalingUp
    .map((each) => conditionOf(each, 'ScalingUp'))
    .filter((condition) => condition?.status === 'True' && condition.message?.includes('blocked'));
  const ofPool = isPoolWithoutMachines(group) ? (object?.status?.deprecated?.v1beta1?.conditions ?? []) : [];
  const reasons = [...blocked.slice(0, 1), ...ofPool.filter(({ status }) => status === 'False')].flatMap(
    (condition) => condition?.message || condition?.reason || [],
  );
  const ofObject = [...new Set(reasons)].map((reason) => `${oneLine(reason)} (${titleOf(group)})`);
  // While one Machine comes or goes, the other outdated ones only wait for their turn.
  return [...ofObject, ...(isSettled(counts) ? outdatedLines : unreadyLines)(machines, suffix)];
}
