// The parts of Cluster API's v1beta2 objects that Dogwatch reads, and the labels and annotations that it sets.
import { createHash } from 'node:crypto';
import type { ClusterRef } from '../core.js';
import { KubeClient, type Resource } from '../kubernetes/client.js';

export const CLUSTER_ID = 'dogwatch.dev/cluster-id';
export const TENANT = 'dogwatch.dev/tenant';
export const NAME = 'dogwatch.dev/name';
/** On an entry: the attempt that last set its parameters. Cluster API copies it to the group's object with them. */
export const PARAMETERS_TOKEN = 'dogwatch.dev/parameters-token';

export const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';
export const DEPLOYMENT_NAME = 'cluster.x-k8s.io/deployment-name';
export const MIN_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size';
export const MAX_SIZE = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size';

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** Names an object in the same namespace. */
export interface Ref {
  kind: string;
  name: string;
}

interface Status {
  observedGeneration?: number;
  conditions?: Condition[];
}

/** Any object that a controller of Cluster API reconciles. */
export interface Reconciled extends Resource {
  spec?: object;
  status?: Status;
}

export interface TopologyEntry {
  class: string;
  name: string;
  replicas?: number;
  metadata?: { annotations?: Record<string, string> };
  variables?: { overrides?: { name: string; value: unknown }[] };
}

export interface MachineTemplate {
  spec?: { version?: string; bootstrap?: object; infrastructureRef?: object; failureDomain?: string };
}

/** Older releases of Cluster API do not report this. */
interface MachineVersions {
  versions?: { version: string }[];
}

export interface Cluster extends Resource {
  spec: {
    paused?: boolean;
    controlPlaneRef?: Ref;
    infrastructureRef?: Ref;
    topology?: {
      classRef: { name: string; namespace?: string };
      version: string;
      workers?: { machineDeployments?: TopologyEntry[]; machinePools?: TopologyEntry[] };
    };
  };
  status?: Status & {
    initialization?: { infrastructureProvisioned?: boolean; controlPlaneInitialized?: boolean };
    controlPlane?: MachineVersions & { desiredReplicas?: number; availableReplicas?: number };
    workers?: MachineVersions;
  };
}

/** A MachineDeployment or a MachinePool. */
export interface GroupObject extends Resource {
  spec: { replicas?: number; paused?: boolean; template?: MachineTemplate };
  status?: Status & {
    replicas?: number;
    readyReplicas?: number;
    /** The nodes of a MachinePool. */
    nodeRefs?: object[];
    /** A MachinePool reports its nodes' readiness and its conditions only here. */
    deprecated?: { v1beta1?: { readyReplicas?: number; conditions?: Condition[] } };
  };
}

export interface MachineSet extends Reconciled {
  spec?: { template?: MachineTemplate };
}

export interface Machine extends Resource {
  spec?: { version?: string; infrastructureRef?: Ref; bootstrap?: { configRef?: Ref } };
  status?: Status & { nodeRef?: object };
}

export interface ClusterObjects {
  cluster: Cluster;
  machinedeployments: GroupObject[];
  /** Null if Dogwatch may not list MachinePools. */
  machinepools: GroupObject[] | null;
  /** Empty if Dogwatch may not list MachineSets. */
  machinesets: MachineSet[];
  machines: Machine[];
}

export interface ClusterClass extends Resource {
  spec?: {
    controlPlane?: { templateRef?: { apiVersion: string; kind: string; name: string } };
    workers?: { machineDeployments?: { class: string }[]; machinePools?: { class: string }[] };
    patches?: { external?: object; definitions?: { jsonPatches: object[] }[] }[];
  };
  status?: Status;
}

export interface KubeEvent extends Resource {
  involvedObject: Partial<Ref> & { uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  /** Null if the Event was recorded through events.k8s.io. */
  firstTimestamp?: string | null;
}

export interface Kinds {
  clusters: Cluster;
  clusterclasses: ClusterClass;
  machinedeployments: GroupObject;
  machinepools: GroupObject;
  machinesets: MachineSet;
  machines: Machine;
  events: KubeEvent;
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
  machinepools: CLUSTER_API,
  machinesets: CLUSTER_API,
  machines: CLUSTER_API,
  events: 'v1',
  leases: 'coordination.k8s.io/v1',
  secrets: 'v1',
};

/** At most 40 characters, which leaves room for the suffixes that Cluster API and its providers add. */
export function objectName({ tenant, name }: Pick<ClusterRef, 'tenant' | 'name'>): string {
  const hash = createHash('sha256').update(JSON.stringify([tenant, name]));
  return `${name.slice(0, 27).replace(/-+$/, '')}-${hash.digest('hex').slice(0, 12)}`;
}

export function conditionOf(object: { status?: Status } | undefined, type: string): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export function isTrue(object: Reconciled, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}

export function isPaused({ metadata, spec = {} }: Reconciled): boolean {
  return ('paused' in spec && spec.paused === true) || metadata.annotations?.['cluster.x-k8s.io/paused'] !== undefined;
}

/** Whether the topology controller has worked on the Cluster's latest spec, with or without success. */
export function isTopologySeen(cluster: Cluster): boolean {
  return (conditionOf(cluster, 'TopologyReconciled')?.observedGeneration ?? 0) >= cluster.metadata.generation;
}

/** Both flags stay true once they are set, whatever happens to the cluster later. */
export function isInitialized({ status }: Cluster): boolean {
  return status?.initialization?.infrastructureProvisioned === true && !!status.initialization.controlPlaneInitialized;
}
