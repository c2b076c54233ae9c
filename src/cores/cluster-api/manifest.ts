// Builds the Cluster manifest, or the patch to its spec, for a job.
import { type Job, StartRefused } from '../core.js';
import type { ClusterApiConfig } from './config.js';
import { spentTokensAnnotation } from './fencing.js';
import {
  type Cluster,
  CLUSTER_API,
  CLUSTER_ID,
  groupsOf,
  isAutoscaled,
  MAX_SIZE,
  MIN_SIZE,
  NAME,
  objectName,
  TENANT,
  type TopologyGroup,
} from './objects.js';

export function newCluster(job: Job, config: ClusterApiConfig): object {
  const { cluster, token, parameters } = job;
  const version = job.version ?? config.version;
  if (!version) {
    throw new StartRefused('no-version', 'Cluster API needs a "version", in the request or in the config of its core.');
  }
  const variables = Object.entries(parameters).map(([name, value]) => ({ name, value }));
  const machineDeployments = Object.entries(job.groups).map(([name, replicas]): TopologyGroup => {
    const range = rangeOf(job, name);
    const annotations = range && { [MIN_SIZE]: String(range.min), [MAX_SIZE]: String(range.max) };
    return { class: config.workerClass, name, ...(annotations ? { metadata: { annotations } } : { replicas }) };
  });
  return {
    apiVersion: CLUSTER_API,
    kind: 'Cluster',
    metadata: {
      name: objectName(cluster),
      labels: { [CLUSTER_ID]: cluster.id },
      annotations: { [TENANT]: cluster.tenant, [NAME]: cluster.name, ...spentTokensAnnotation(null, token) },
    },
    spec: {
      // Cluster API refuses empty lists and objects.
      topology: {
        classRef: { name: config.clusterClass },
        version,
        ...(config.controlPlaneReplicas && { controlPlane: { replicas: config.controlPlaneReplicas } }),
        ...(variables.length > 0 && { variables }),
        ...(machineDeployments.length > 0 && { workers: { machineDeployments } }),
      },
    },
  };
}

/** A merge patch replaces a whole list, so the patch includes every group, with any fields that others have set. */
export function resizedSpec(cluster: Cluster, job: Job): object {
  const groups = groupsOf(cluster);
  const missing = Object.keys(job.groups).find((name) => !groups.some((group) => group.name === name));
  if (missing) {
    throw new StartRefused('group-missing', `The Cluster "${cluster.metadata.name}" has no group "${missing}".`);
  }
  const machineDeployments = groups.map((group) => {
    const resizable = Object.hasOwn(job.groups, group.name) && !rangeOf(job, group.name) && !isAutoscaled(group);
    return resizable ? { ...group, replicas: job.groups[group.name] } : group;
  });
  return { topology: { workers: { machineDeployments } } };
}

function rangeOf({ autoscaled = {} }: Job, group: string): { min: number; max: number } | undefined {
  return Object.hasOwn(autoscaled, group) ? autoscaled[group] : undefined;
}
