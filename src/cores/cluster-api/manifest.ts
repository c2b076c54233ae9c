// Builds the manifest of a new Cluster.
import { type Job, StartRefused } from '../core.js';
import type { ClusterApiConfig } from './config.js';
import { newEntry, workersOf } from './entries.js';
import { startAnnotations } from './fencing.js';
import { CLUSTER_API, CLUSTER_ID, type ClusterClass, NAME, objectName, TENANT } from './objects.js';

export const NO_CLASS = 'This core creates no clusters, because its config names no "clusterClass".';

export function newCluster(job: Job, config: ClusterApiConfig, clusterClass?: ClusterClass): object {
  const { cluster, parameters } = job;
  const version = job.version ?? config.version;
  if (!config.clusterClass) throw new StartRefused('no-class', NO_CLASS);
  if (!version) {
    throw new StartRefused('no-version', 'Cluster API needs a "version", in the request or in the config of its core.');
  }
  const variables = Object.entries(parameters).map(([name, value]) => ({ name, value }));
  const choices = { clusterClass, configured: config.workerClass };
  const entries = Object.keys(job.groups).map((name) => newEntry(name, job, choices));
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
        workers: workersOf(null, entries) ?? undefined,
      },
    },
  };
}
