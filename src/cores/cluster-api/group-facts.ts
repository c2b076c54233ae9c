// A group's facts. They count Machines, because a MachineDeployment's own counts trail its Machines by many seconds.
import { type GroupFacts, isSettled } from '../../rule/facts.js';
import { oneLine } from './causes.js';
import { autoscalingOf, desiredOf, type Group, isApplied, pauseOf, titleOf } from './groups.js';
import { hasJoined, isReady, unreadyLines } from './machines.js';
import { type Cluster, conditionOf, type GroupObject, isInitialized, isTrue, type Reconciled } from './objects.js';

export interface NodeCounts {
  ready: number;
  total: number;
  upToDate: number;
  joined: number;
}

export function groupFactsOf(group: Group, cluster: Cluster): GroupFacts {
  const { ready, total, upToDate } = nodeCountsOf(group);
  const counts = { ready, total, desired: desiredOf(group) };
  const autoscaling = autoscalingOf(group);
  const reconciling = !isReconciled(group, cluster);
  // Until there is a control plane every worker waits for it, and the Cluster's message says why.
  const lines = isInitialized(cluster) ? [...unappliedLines(group, cluster), ...nodeLines(group, counts)] : [];
  const paused = pauseOf(group);
  return {
    ...counts,
    upToDate,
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
    upToDate: machines.filter((machine) => isTrue(machine, 'UpToDate')).length,
    joined: machines.filter(hasJoined).length,
  };
}

/** Many providers create no Machines for a MachinePool. */
function isPoolWithoutMachines({ kind, machines }: Group): boolean {
  return kind.resource === 'machinepools' && machines.length === 0;
}

/** Such a pool's `readyReplicas` only repeats how many instances the provider has, whether or not they are nodes. */
function poolCountsOf(status: GroupObject['status'] = {}): NodeCounts {
  const { replicas: total = 0, readyReplicas = 0, upToDateReplicas = 0, nodeRefs = [], deprecated } = status;
  const readyNodes = deprecated?.v1beta1 ? (deprecated.v1beta1.readyReplicas ?? 0) : readyReplicas;
  const joined = Math.min(nodeRefs.length, total);
  return { ready: Math.min(readyNodes, joined), total, upToDate: Math.min(upToDateReplicas, total), joined };
}

/** A controller that has not seen the latest size may still be working towards an earlier size. */
function isReconciled(group: Group, cluster: Cluster): boolean {
  const { entry, object, machinesets } = group;
  const topologySeen =
    (conditionOf(cluster, 'TopologyReconciled')?.observedGeneration ?? 0) >= cluster.metadata.generation;
  return !!object && isApplied(group) && (!entry || topologySeen) && [object, ...machinesets].every(isObserved);
}

/** `status.observedGeneration` stands still while a reconcile ends in an error, and a condition's does not. */
function isObserved(object: Reconciled): boolean {
  const reports = [object.status, conditionOf(object, 'ScalingUp')];
  return reports.some((report) => (report?.observedGeneration ?? 0) >= object.metadata.generation);
}

function unappliedLines(group: Group, cluster: Cluster): string[] {
  if (isApplied(group)) return [];
  const { object } = group;
  const waiting =
    object && !object.metadata.deletionTimestamp
      ? `The ${titleOf(group)} is set to ${object.spec.replicas}, and Cluster API has yet to apply the topology's ${desiredOf(group)}.`
      : `Waiting for Cluster API to create the ${titleOf({ ...group, object: undefined })}.`;
  const topology = conditionOf(cluster, 'TopologyReconciled');
  return topology?.status === 'False' && topology.message ? [waiting, oneLine(topology.message)] : [waiting];
}

function nodeLines(group: Group, counts: Required<Pick<GroupFacts, 'ready' | 'total' | 'desired'>>): string[] {
  if (isSettled(counts)) return [];
  const { name, object, machinesets, machines } = group;
  // Only a MachineSet says which preflight check keeps it from creating Machines.
  const scalingUp = counts.total < counts.desired ? [...machinesets, object] : [];
  const blocked = scalingUp
    .map((each) => conditionOf(each, 'ScalingUp'))
    .filter((condition) => condition?.status === 'True' && condition.message?.includes('blocked'));
  const ofPool = isPoolWithoutMachines(group) ? (object?.status?.deprecated?.v1beta1?.conditions ?? []) : [];
  const reasons = [...blocked.slice(0, 1), ...ofPool.filter(({ status }) => status === 'False')].flatMap(
    (condition) => condition?.message || condition?.reason || [],
  );
  const ofObject = [...new Set(reasons)].map((reason) => `${oneLine(reason)} (${titleOf(group)})`);
  return [...ofObject, ...unreadyLines(machines, ` of group "${name}"`)];
}
