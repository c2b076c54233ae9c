import { resolve } from 'node:path';
import type { ClusterRef, Core, CoreContext } from '../core.js';
import { KubeClient } from '../kubernetes/client.js';
import { connect } from '../kubernetes/connection.js';
import { start, stop } from './attempts.js';
import { batchedList } from './batched-list.js';
import { check } from './check.js';
import type { ClusterApiConfig } from './config.js';
import { desiredSizesOf, factsOf } from './facts.js';
import {
  API_VERSIONS,
  CLUSTER_ID,
  CLUSTER_NAME,
  type ClusterObjects,
  GROUP_NAME,
  isOurs,
  type Kube,
  objectName,
} from './objects.js';

/** A core that runs ClusterClass topologies, as docs/cores/cluster-api.md describes. Opening it makes no API call. */
export function clusterApiCore(
  config: ClusterApiConfig,
  { baseDir, pollInterval }: Pick<CoreContext, 'baseDir' | 'pollInterval'>,
): Core {
  const kubeconfig = config.kubeconfig && resolve(baseDir, config.kubeconfig);
  const { send, server } = connect({ kubeconfig, context: config.context }, config.timeout);
  const kube = (signal: AbortSignal): Kube => new KubeClient(send, API_VERSIONS, config.namespace, signal);
  const list = batchedList((signal) => listAll(kube(signal)), pollInterval);

  return {
    batchesReads: true,
    place: async () => `${(await server()).replace(/\/+$/, '')} ${config.namespace}`,

    start: (job, { signal }) => start(kube(signal), job, config),
    stop: (cluster, token, { signal }) => stop(kube(signal), cluster, token),
    check: ({ signal }) => check(kube(signal), config),

    async observe(cluster, { resync, direct, signal }) {
      const objects =
        resync || direct ? await getOne(kube(signal), cluster) : (await list(signal)).get(objectName(cluster));
      return objects && isOurs(objects.cluster, cluster) ? factsOf(objects) : null;
    },

    async desiredSizes({ signal }) {
      return [...(await list(signal)).values()].flatMap(desiredSizesOf);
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
