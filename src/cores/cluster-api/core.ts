import { resolve } from 'node:path';
import type { ClusterRef, Core, CoreContext } from '../core.js';
import { KubeClient } from '../kubernetes/client.js';
import { connect } from '../kubernetes/connection.js';
import { start, stop } from './attempts.js';
import { check } from './check.js';
import type { ClusterApiConfig } from './config.js';
import { factsOf } from './facts.js';
import {
  API_VERSIONS,
  CLUSTER_ID,
  CLUSTER_NAME,
  type ClusterObjects,
  GROUP_NAME,
  isOurs,
  type Kube,
  NAME,
  objectName,
  TENANT,
} from './objects.js';

/** A core that runs ClusterClass topologies, as docs/cores/cluster-api.md describes. Opening it makes no API call. */
export function clusterApiCore(config: ClusterApiConfig, { baseDir }: Pick<CoreContext, 'baseDir'>): Core {
  const kubeconfig = config.kubeconfig && resolve(baseDir, config.kubeconfig);
  const { send, server } = connect({ kubeconfig, context: config.context }, config.timeout);
  const kube = (signal: AbortSignal): Kube => new KubeClient(send, API_VERSIONS, config.namespace, signal);

  return {
    place: async () => `${(await server()).replace(/\/+$/, '')} ${config.namespace}`,

    start: (job, { signal }) => start(kube(signal), job, config),
    stop: (cluster, token, { signal }) => stop(kube(signal), cluster, token),
    check: ({ signal }) => check(kube(signal), config),

    async observe(cluster, { signal }) {
      const objects = await getOne(kube(signal), cluster);
      return objects && isOurs(objects.cluster, cluster) ? factsOf(objects) : null;
    },

    async list({ signal }) {
      const items = [...(await listAll(kube(signal))).values()].map((objects) => {
        const { name, labels, annotations } = objects.cluster.metadata;
        const names = { name: annotations?.[NAME] ?? name, tenant: annotations?.[TENANT] };
        return { id: labels?.[CLUSTER_ID] ?? name, ...names, facts: factsOf(objects) };
      });
      return { items, problems: [] };
    },

    async kubeconfig(cluster, { signal }) {
      const name = objectName(cluster);
      if (!isOurs(await kube(signal).get('clusters', name), cluster)) return null;
      const value = (await kube(signal).get('secrets', `${name}-kubeconfig`))?.data?.value;
      return value ? Buffer.from(value, 'base64').toString() : null;
    },
  };
}

/** Returns the objects of every cluster, keyed by the name of the Cluster. */
async function listAll(kube: Kube): Promise<Map<string, ClusterObjects>> {
  const [clusters, deployments] = await Promise.all([
    kube.list('clusters', CLUSTER_ID),
    kube.list('machinedeployments', GROUP_NAME),
  ]);
  const all = new Map<string, ClusterObjects>(
    clusters.map((cluster) => [cluster.metadata.name, { cluster, deployments: [] }]),
  );
  for (const item of deployments) all.get(item.metadata.labels?.[CLUSTER_NAME] ?? '')?.deployments.push(item);
  return all;
}

async function getOne(kube: Kube, ref: ClusterRef): Promise<ClusterObjects | null> {
  const name = objectName(ref);
  const cluster = await kube.get('clusters', name);
  return cluster && { cluster, deployments: await kube.list('machinedeployments', `${CLUSTER_NAME}=${name}`) };
}
