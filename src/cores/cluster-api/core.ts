import { resolve } from 'node:path';
import type { ClusterApiConfig } from './config.js';
import type { ClusterRef, Core } from '../core.js';
import { start, stop } from './attempts.js';
import { check } from './check.js';
import { connect } from '../kubernetes/connection.js';
import { desiredSizesOf, factsOf, type Sighting } from './facts.js';
import { Kube } from '../kubernetes/client.js';
import { CLUSTER_ID, CLUSTER_NAME, GROUP_NAME, isOurs, objectName } from './objects.js';
import { inRounds } from './batched-list.js';

/** For all the pages of a round, which belongs to no one caller. */
const ROUND_LIMIT = 60_000;

export interface ClusterApiOptions {
  /** The config file's folder. */
  baseDir: string;
  pollInterval: number;
}

/** A core that runs ClusterClass topologies, as docs/cluster-api.md describes. Opening it calls nothing. */
export function clusterApiCore(config: ClusterApiConfig, { baseDir, pollInterval }: ClusterApiOptions): Core {
  const kubeconfig = config.kubeconfig && resolve(baseDir, config.kubeconfig);
  const send = connect({ kubeconfig, context: config.context }, config.timeout);
  const kube = (signal: AbortSignal): Kube => new Kube(send, config.namespace, signal);
  const round = inRounds(() => sightAll(kube(AbortSignal.timeout(ROUND_LIMIT))), pollInterval);

  return {
    start: (job, { signal }) => start(kube(signal), job, config),
    stop: (cluster, token, { signal }) => stop(kube(signal), cluster, token),
    check: ({ signal }) => check(kube(signal), config),

    async observe(cluster, { resync, signal }) {
      const seen = resync ? await sightOne(kube(signal), cluster) : (await round(signal)).get(objectName(cluster));
      return seen && isOurs(seen.cluster, cluster) ? factsOf(seen) : null;
    },

    async desiredSizes({ signal }) {
      return [...(await round(signal)).values()].flatMap(desiredSizesOf);
    },

    async kubeconfig(cluster, { signal }) {
      const name = objectName(cluster);
      if (!isOurs(await kube(signal).get('clusters', name), cluster)) return null;
      const value = (await kube(signal).get('secrets', `${name}-kubeconfig`))?.data?.value;
      return value ? Buffer.from(value, 'base64').toString() : null;
    },
  };
}

/** By object name. */
async function sightAll(kube: Kube): Promise<Map<string, Sighting>> {
  const [clusters, deployments] = await Promise.all([
    kube.list('clusters', CLUSTER_ID),
    kube.list('machinedeployments', GROUP_NAME),
  ]);
  const all = new Map<string, Sighting>(clusters.map((one) => [one.metadata.name, { cluster: one, deployments: [] }]));
  for (const one of deployments) all.get(one.metadata.labels?.[CLUSTER_NAME] ?? '')?.deployments.push(one);
  return all;
}

async function sightOne(kube: Kube, ref: ClusterRef): Promise<Sighting | null> {
  const name = objectName(ref);
  const cluster = await kube.get('clusters', name);
  return cluster && { cluster, deployments: await kube.list('machinedeployments', `${CLUSTER_NAME}=${name}`) };
}
