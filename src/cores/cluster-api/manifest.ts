// Builds the Cluster manifest, or the patch to its spec, for a job.
import type { Sizes } from '../../rule/facts.js';
import { type Job, StartRefused } from '../core.js';
import type { ClusterApiConfig } from './config.js';
import { startAnnotations } from './fencing.js';
import type { Group } from './groups.js';
import {
  type Cluster,
  CLUSTER_API,
  CLUSTER_ID,
  MAX_SIZE,
  MIN_SIZE,
  NAME,
  objectName,
  TENANT,
  type TopologyEntry,
} from './objects.js';

type Open<T> = T & Record<string, unknown>;
type Manifest = Open<{ spec: Open<{ topology: Open<NonNullable<Cluster['spec']['topology']>> }> }>;

export const NO_CLASS = 'This core creates no clusters, because its config names no "clusterClass".';

export function newCluster(job: Job, config: ClusterApiConfig): Manifest {
  const { cluster, parameters } = job;
  const version = job.version ?? config.version;
  if (!config.clusterClass) throw new StartRefused('no-class', NO_CLASS);
  if (!version) {
    throw new StartRefused('no-version', 'Cluster API needs a "version", in the request or in the config of its core.');
  }
  const variables = Object.entries(parameters).map(([name, value]) => ({ name, value }));
  const machineDeployments = Object.entries(job.groups).map(([name, replicas]): TopologyEntry => {
    const range = rangeOf(job, name);
    const annotations = range && { [MIN_SIZE]: String(range.min), [MAX_SIZE]: String(range.max) };
    return { class: config.workerClass, name, ...(annotations ? { metadata: { annotations } } : { replicas }) };
  });
  return {
    apiVersion: CLUSTER_API,
    kind: 'Cluster',
    metadata: {
      name: objectName(cluster),
      labels: { ...config.labels, [CLUSTER_ID]: cluster.id },
      annotations: { [TENANT]: cluster.tenant, [NAME]: cluster.name, ...startAnnotations(null, job) },
    },
    spec: {
      clusterNetwork: config.clusterNetwork,
      // Cluster API refuses empty lists and objects.
      topology: {
        classRef: { name: config.clusterClass, namespace: config.classNamespace },
        version,
        ...(config.controlPlaneReplicas && { controlPlane: { replicas: config.controlPlaneReplicas } }),
        ...(variables.length > 0 && { variables }),
        ...(machineDeployments.length > 0 && { workers: { machineDeployments } }),
      },
    },
  };
}

/**
 * A merge patch replaces a whole list, so the patch includes every entry, with any fields that others have set.
 * Undefined if none of the groups is in the topology.
 */
export function resizedSpec(cluster: Cluster, groups: Group[], sizes: Sizes): object | undefined {
  const resized = (entry: TopologyEntry): TopologyEntry => {
    const group = groups.find((each) => each.entry === entry);
    return group ? { ...entry, replicas: sizes[group.name] } : entry;
  };
  const keys = new Set(groups.filter(({ entry }) => entry).map(({ kind }) => kind.topologyKey));
  const lists = [...keys].map((key) => [key, cluster.spec.topology?.workers?.[key]?.map(resized)] as const);
  return lists.length > 0 ? { topology: { workers: Object.fromEntries(lists) } } : undefined;
}

export function rangeOf({ autoscaled = {} }: Job, group: string): { min: number; max: number } | undefined {
  return Object.hasOwn(autoscaled, group) ? autoscaled[group] : undefined;
}
