// Turns Cluster API's status into facts. It ignores `status.phase` and trusts no single condition, because either can
// say "done" before any node exists.
import type { Facts, GroupFacts } from '../../rule/facts.js';
import type { DesiredSize } from '../core.js';
import {
  type Cluster,
  CLUSTER_ID,
  conditionOf,
  deploymentOf,
  groupsOf,
  isAutoscaled,
  type MachineDeployment,
  NAME,
  TENANT,
  type TopologyGroup,
} from './objects.js';

export interface ClusterObjects {
  cluster: Cluster;
  deployments: MachineDeployment[];
}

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
  const notReadyReason = clusterNotReadyReason(cluster) ?? groups.map(groupNotReadyReason).find(Boolean);
  const reasons = cluster.metadata.deletionTimestamp
    ? messagesOf(cluster, { Deleting: 'True' })
    : [...messagesOf(cluster, CLUSTER_WAIT_CONDITIONS), ...groups.flatMap(groupMessages)];
  const paused = cluster.spec.paused || conditionOf(cluster, 'Paused')?.status === 'True';
  const details = [...(paused ? ['The Cluster is paused.'] : []), ...new Set(reasons)].join('\n');
  return {
    ready: !notReadyReason,
    groups: Object.fromEntries(groups.map((group) => [group.name, countsOf(group)])),
    message: details || notReadyReason || null,
  };
}

export function desiredSizesOf(objects: ClusterObjects): DesiredSize[] {
  const { labels, annotations, deletionTimestamp } = objects.cluster.metadata;
  const [id, tenant, name] = [labels?.[CLUSTER_ID], annotations?.[TENANT], annotations?.[NAME]];
  if (!id || !tenant || !name || deletionTimestamp) return [];
  return groupsIn(objects).flatMap((group) => {
    const workers = countsOf(group).desired;
    if (workers === undefined || !group.deployment || group.deployment.metadata.deletionTimestamp) return [];
    // A recreated MachineDeployment counts its generations from 1 again.
    const { creationTimestamp, generation } = group.deployment.metadata;
    const sequence = (Date.parse(creationTimestamp) / 1000) * 1e6 + generation;
    return { cluster: { id, tenant, name }, group: group.name, workers, sequence };
  });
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
  const desired = isAutoscaled(group) ? group.deployment?.spec.replicas : undefined;
  return desired === undefined ? counts : { ...counts, desired };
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

/** Says why the group's counts cannot be trusted yet. Counts from an earlier size could be mistaken for done. */
function groupNotReadyReason(group: Group): string | undefined {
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
