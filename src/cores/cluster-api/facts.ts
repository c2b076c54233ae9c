// Turns Cluster API's objects into facts. It ignores `status.phase` and trusts no single condition, because either can
// say "done" before any node exists. Topology variables may hold secrets, so they are not reported as `parameters`.
import type { Facts } from '../../rule/facts.js';
import { causeOf, oneLine } from './causes.js';
import { groupFactsOf } from './group-facts.js';
import { groupsOf } from './groups.js';
import { isControlPlane, unreadyLines } from './machines.js';
import { type Cluster, type ClusterObjects, conditionOf, isInitialized, isPaused, isTrue } from './objects.js';
import { isProvisioned } from './provisioned.js';
import type { ReconcileFailures } from './reconcile-failures.js';
import { controlPlaneOf, isFinishingUpgrade, upgradeLines, versionOf } from './rollout.js';
import { unfinishedTokens } from './unfinished.js';

export const CLUSTER_PAUSED = 'The Cluster is paused.';

/** With any other reason, such as an upgrade that is under way or deferred, the cluster is in order. */
const TOPOLOGY_PROBLEMS = ['ReconcileFailed', 'ClusterClassNotReconciled', 'ClusterCreating'];
/** No node can join, or be seen to be ready, while one of these is false. */
export const NEEDED_TO_SCALE = ['ControlPlaneAvailable', 'RemoteConnectionProbe'];

export function factsOf(objects: ClusterObjects, reconcileFailures: ReconcileFailures): Facts {
  const { cluster } = objects;
  const { creationTimestamp: createdAt, deletionTimestamp: deletedAt } = cluster.metadata;
  const groups = groupsOf(objects);
  const provisioned = isProvisioned(cluster, groups);
  const lines = deletedAt ? deletionLines(objects) : problemLines(objects);
  const ofUpgrade = deletedAt || !isInitialized(cluster) ? [] : upgradeLines(objects);
  const [version, controlPlane] = [versionOf(objects, groups), controlPlaneOf(objects)];
  const isCut = NEEDED_TO_SCALE.some((type) => conditionOf(cluster, type)?.status === 'False');
  const failures = reconcileFailures.observe(cluster, groups);
  return {
    ready: lines.length === 0 && provisioned && isTrue(cluster, 'Available') && !isFinishingUpgrade(cluster, version),
    provisioned,
    scalable: !deletedAt && isInitialized(cluster) && !isCut,
    groups: Object.fromEntries(groups.map((group) => [group.name, groupFactsOf(group, cluster)])),
    message: [...new Set([...lines, ...ofUpgrade])].join('\n') || null,
    ...(isPaused(cluster) && { paused: CLUSTER_PAUSED }),
    ...(failures.length > 0 && { failures }),
    running: unfinishedTokens(cluster),
    deleting: deletedAt !== undefined,
    version,
    desiredVersion: cluster.spec.topology?.version,
    ...(controlPlane && { controlPlane }),
    createdAt,
    deletedAt,
  };
}

/** The Cluster's own condition only lists what is left, and the Machines say why. */
function deletionLines({ cluster, machines }: ClusterObjects): string[] {
  const leaving = unreadyLines(machines.filter(({ metadata }) => metadata.deletionTimestamp));
  const { status, message } = conditionOf(cluster, 'Deleting') ?? {};
  if (leaving.length > 0) return leaving;
  return [`The Cluster is being deleted.${status === 'True' && message ? ` ${oneLine(message)}` : ''}`];
}

/** Says what is wrong with the cluster apart from its workers. Of the steps that wait for each other, it gives the first. */
function problemLines({ cluster, machines }: ClusterObjects): string[] {
  const { initialization, controlPlane, conditions } = cluster.status ?? {};
  if (!conditions) return ['Waiting for Cluster API to reconcile the Cluster.'];
  if (TOPOLOGY_PROBLEMS.includes(conditionOf(cluster, 'TopologyReconciled')?.reason ?? '')) {
    return [explain(cluster, 'Cluster API has not applied the topology', 'TopologyReconciled')];
  }
  if (!initialization?.infrastructureProvisioned) {
    return [explain(cluster, 'Waiting for the infrastructure', 'InfrastructureReady')];
  }
  const { desiredReplicas = 0, availableReplicas = 0 } = controlPlane ?? {};
  if (!initialization.controlPlaneInitialized || availableReplicas < desiredReplicas) {
    const unready = unreadyLines(machines.filter(isControlPlane), ' of the control plane');
    return unready.length > 0 ? unready : [explain(cluster, 'Waiting for the control plane', 'ControlPlaneAvailable')];
  }
  return availabilityLines(cluster);
}

/** `Available` sums up the workers, whose groups speak for themselves, with other conditions and any custom gates. */
function availabilityLines(cluster: Cluster): string[] {
  const available = conditionOf(cluster, 'Available');
  if (available?.status === 'True') return [];
  const causes = available?.message?.split(/^\* /m).filter((cause) => cause && !cause.startsWith('WorkersAvailable'));
  return causes?.map((cause) => `The Cluster is not available: ${oneLine(cause)}`) ?? [];
}

function explain(cluster: Cluster, summary: string, type: string): string {
  const { status, message } = conditionOf(cluster, type) ?? {};
  return status !== 'True' && message ? `${summary}: ${causeOf(message)}` : `${summary}.`;
}
