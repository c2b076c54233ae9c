// The parts of Cluster API's v1beta2 objects that Dogwatch reads, and the labels and annotations that it sets.
import { createHash } from 'node:crypto';
import type { ClusterRef } from '../core.js';
import { KubeClient, type Resource } from '../kubernetes/client.js';

export const CLUSTER_ID = 'dogwatch.dev/cluster-id';
export const TENANT = 'dogwatch.dev/tenant';
export const NAME = 'dogwatch.dev/name';

export const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';
export const GROUP_NAME = 'topology.cluster.x-k8s.io/deployment-name';
export const MIN_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size';
export const MAX_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';

export interface Condition {
  type: string;
  status: string;
  message?: string;
  observedGeneration?: number;
}

interface Status {
  observedGeneration?: number;
  conditions?: Condition[];
}

export interface TopologyGroup {
  class: string;
  name: string;
  replicas?: number;
  metadata?: { annotations?: Record<string, string> };
}

/** Older releases of Cluster API do not report this. */
interface MachineVersions {
  versions?: { version: string }[];
}

export interface Cluster extends Resource {
  spec: {
    paused?: boolean;
    topology?: {
      classRef: { name: string; namespace?: string };
      version: string;
      workers?: { machineDeployments?: TopologyGroup[] };
    };
  };
  status?: Status & {
    initialization?: { infrastructureProvisioned?: boolean; controlPlaneInitialized?: boolean };
    controlPlane?: MachineVersions & { desiredReplicas?: number; availableReplicas?: number };
    workers?: MachineVersions;
  };
}

export interface MachineDeployment extends Resource {
  spec: { replicas?: number; template?: { spec?: { version?: string } } };
  status?: Status & {
    replicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    upToDateReplicas?: number;
  };
}

export interface ClusterObjects {
  cluster: Cluster;
  deployments: MachineDeployment[];
}

export interface Machine extends Resource {
  status?: Status & { nodeRef?: object };
}

export interface ClusterClass extends Resource {
  spec?: { workers?: { machineDeployments?: { class: string }[] } };
}

interface Kinds {
  clusters: Cluster;
  clusterclasses: ClusterClass;
  machinedeployments: MachineDeployment;
  machines: Machine;
  leases: Resource;
  secrets: Resource & { data?: Record<string, string> };
}

/** A client for the kinds of object that this core uses. */
export type Kube = KubeClient<Kinds>;

export const CLUSTER_API = 'cluster.x-k8s.io/v1beta2';

export const API_VERSIONS: Record<keyof Kinds, string> = {
  clusters: CLUSTER_API,
  clusterclasses: CLUSTER_API,
  machinedeployments: CLUSTER_API,
  machines: CLUSTER_API,
  leases: 'coordination.k8s.io/v1',
  secrets: 'v1',
};

/** At most 40 characters, which leaves room for the suffixes that Cluster API and its providers add. */
export function objectName({ tenant, name }: Pick<ClusterRef, 'tenant' | 'name'>): string {
  const hash = createHash('sha256').update(JSON.stringify([tenant, name]));
  return `${name.slice(0, 27).replace(/-+$/, '')}-${hash.digest('hex').slice(0, 12)}`;
}

export function isOurs(cluster: Cluster | null, { id }: ClusterRef): cluster is Cluster {
  return cluster?.metadata.labels?.[CLUSTER_ID] === id;
}

export function groupsOf(cluster: Cluster): TopologyGroup[] {
  return cluster.spec.topology?.workers?.machineDeployments ?? [];
}

export function isAutoscaled(group: TopologyGroup): boolean {
  return group.replicas === undefined && group.metadata?.annotations?.[MIN_SIZE] !== undefined;
}

/** A MachineDeployment's name ends in random letters, so only its label identifies its group. */
export function deploymentOf(deployments: MachineDeployment[], group: string): MachineDeployment | undefined {
  const all = deployments.filter(({ metadata }) => metadata.labels?.[GROUP_NAME] === group);
  return all.find(({ metadata }) => !metadata.deletionTimestamp) ?? all[0];
}

export function conditionOf({ status }: { status?: Status }, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}
