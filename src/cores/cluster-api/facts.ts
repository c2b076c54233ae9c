// Turns Cluster API's status into facts. It ignores `status.phase` and trusts no single condition, because either can
// say "done" before any node exists.
import { type Facts, type GroupFacts, isSettled } from '../../rule/facts.js';
import {
  type Cluster,
  type ClusterObjects,
  conditionOf,
  deploymentOf,
  groupsOf,
  type MachineDeployment,
  MIN_SIZE,
  type TopologyGroup,
} from './objects.js';
import { restartingTokens } from './restart.js';

interface Group extends TopologyGroup {
  deployment?: MachineDeployment;
}

/** The conditions that explain a wait, likeliest cause first. Each maps to the status that means "waiting". */
const CLUSTER_WAIT_CONDITIONS = {
  TopologyReconciled: 'False',
  InfrastructureReady: 'False',
  ControlPlaneAvailable: 'False',
};
const GROUP_WAIT_CONDITIONS = {
  MachinesReady: 'False',
  ScalingUp: 'True',
  ScalingDown: 'True',
  MachinesUpToDate: 'False',
};

export function factsOf(objects: ClusterObjects): Facts {
  const { cluster } = objects;
  const groups = groupsIn(objects);
  const deleting = cluster.metadata.deletionTimestamp !== undefined;
  // `ready` holds up the scales of all groups, so a group clears it only if its old counts could be mistaken for done.
  const lookingDone = groups.filter((group) => isSettled(countsOf(group)));
  const notReadyReason = clusterNotReadyReason(cluster) ?? lookingDone.map(staleCountsReason).find(Boolean);
  const reasons = deleting
    ? messagesOf(cluster, { Deleting: 'True' })
    : [...messagesOf(cluster, CLUSTER_WAIT_CONDITIONS), ...groups.flatMap(groupMessages)];
  const paused = cluster.spec.paused || conditionOf(cluster, 'Paused')?.status === 'True';
  const details = [...(paused ? ['The Cluster is paused.'] : []), ...new Set(reasons)].join('\n');
  return {
    ready: !notReadyReason,
    groups: Object.fromEntries(groups.map((group) => [group.name, countsOf(group)])),
    message: details || notReadyReason || groups.map(staleCountsReason).find(Boolean) || null,
    running: restartingTokens(cluster),
    deleting,
    version: versionOf(objects),
    desiredVersion: cluster.spec.topology?.version,
    createdAt: cluster.metadata.creationTimestamp,
  };
}

function groupsIn({ cluster, deployments }: ClusterObjects): Group[] {
  return groupsOf(cluster).map((group) => ({ ...group, deployment: deploymentOf(deployments, group.name) }));
}

function countsOf(group: Group): GroupFacts {
  const {
    replicas = 0,
    readyReplicas = 0,
    availableReplicas = 0,
    upToDateReplicas = 0,
  } = group.deployment?.status ?? {};
  const counts = { ready: Math.min(readyReplicas, availableReplicas, upToDateReplicas), total: replicas };
  return { ...counts, desired: desiredOf(group) };
}

/**
 * Cluster API copies the topology's size over any edit of the MachineDeployment. Where the topology has no size, the
 * MachineDeployment owns it, and begins at the autoscaler's minimum, or else at 1.
 */
function desiredOf({ replicas, deployment, metadata }: Group): number {
  const minimum = Number(metadata?.annotations?.[MIN_SIZE]);
  return replicas ?? deployment?.spec.replicas ?? (Number.isInteger(minimum) && minimum >= 0 ? minimum : 1);
}

/** The oldest version in use, so that an upgrade shows as done only when it has reached the last group. */
function versionOf({ cluster, deployments }: ClusterObjects): string | undefined {
  const { controlPlane, workers } = cluster.status ?? {};
  const machines = [controlPlane, workers].flatMap((part) => part?.versions ?? []);
  const templates = deployments.map(({ spec }) => spec.template?.spec);
  const versions = [...machines, ...templates].flatMap((each) => each?.version ?? []);
  const [oldest] = versions.sort((one, other) => one.localeCompare(other, 'en', { numeric: true }));
  return oldest ?? (isConditionTrue(cluster, 'TopologyReconciled') ? cluster.spec.topology?.version : undefined);
}

function clusterNotReadyReason(cluster: Cluster): string | undefined {
  if (cluster.metadata.deletionTimestamp) return 'The Cluster is being deleted.';
  if (!isObserved(cluster)) return 'Waiting for Cluster API to reconcile the Cluster.';
  if (!cluster.status?.initialization?.infrastructureProvisioned) return 'Waiting for the infrastructure.';
  if (!hasControlPlane(cluster)) return 'Waiting for the control plane.';
  if (!isConditionTrue(cluster, 'TopologyReconciled')) return 'Waiting for Cluster API to apply the topology.';
  if (!isAvailable(cluster)) return conditionOf(cluster, 'Available')?.message || 'The Cluster is not available yet.';
  return undefined;
}

function hasControlPlane({ status }: Cluster): boolean {
  const { desiredReplicas = 0, availableReplicas = 0 } = status?.controlPlane ?? {};
  return status?.initialization?.controlPlaneInitialized === true && availableReplicas >= desiredReplicas;
}

/** `Available` covers every group, but a broken node in one group must not block the scale of another group. */
function isAvailable(cluster: Cluster): boolean {
  if (isConditionTrue(cluster, 'Available')) return true;
  const otherConditions = ['InfrastructureReady', 'ControlPlaneAvailable', 'RemoteConnectionProbe'];
  return (
    conditionOf(cluster, 'WorkersAvailable')?.status === 'False' &&
    otherConditions.every((type) => isConditionTrue(cluster, type))
  );
}

/** Says why the group's counts do not reflect its desired size yet. */
function staleCountsReason(group: Group): string | undefined {
  const { name, replicas, deployment } = group;
  if (!deployment || deployment.metadata.deletionTimestamp) return `Waiting for the MachineDeployment of "${name}".`;
  const { ready, total } = countsOf(group);
  const wanted = deployment.spec.replicas;
  const current = isObserved(deployment) && wanted === (replicas ?? wanted) && total === wanted;
  return ready === total && !current ? `Waiting for Cluster API to reconcile the size of "${name}".` : undefined;
}

function groupMessages({ name, deployment }: Group): string[] {
  return deployment ? messagesOf(deployment, GROUP_WAIT_CONDITIONS).map((message) => `${name}: ${message}`) : [];
}

function messagesOf(object: Cluster | MachineDeployment, waitConditions: Record<string, string>): string[] {
  return Object.entries(waitConditions).flatMap(([type, status]) => {
    const condition = conditionOf(object, type);
    return condition?.message && [status, 'Unknown'].includes(condition.status) ? condition.message : [];
  });
}

function isObserved({ metadata, status }: Cluster | MachineDeployment): boolean {
  return (status?.observedGeneration ?? 0) >= metadata.generation;
}

function isConditionTrue(cluster: Cluster, type: string): boolean {
  const { generation } = cluster.metadata;
  const condition = conditionOf(cluster, type);
  return condition?.status === 'True' && (condition.observedGeneration ?? generation) >= generation;
}
