import { resolve } from 'node:path';
import untildify from 'untildify';
import type { Facts } from '../../rule/facts.js';
import type { Call, ClusterRef, Core, CoreContext } from '../core.js';
import { ALL_NAMESPACES, KubeClient } from '../kubernetes/client.js';
import { connect } from '../kubernetes/connection.js';
import { explainDenial, remedy } from './access.js';
import { start, stop } from './attempts.js';
import { check } from './check.js';
import type { ClusterApiConfig } from './config.js';
import { factsOf } from './facts.js';
import { findCluster, identify, namespaceOf } from './identity.js';
import { ClusterLister } from './list.js';
import { logOf } from './logs.js';
import { NO_CLASS } from './manifest.js';
import { API_VERSIONS, type ClusterObjects, type Kube } from './objects.js';
import { readObjects } from './read.js';
import { ReconcileFailures } from './reconcile-failures.js';

/** The core that docs/cores/cluster-api.md describes. Opening it makes no API call. */
export function clusterApiCore(config: ClusterApiConfig, { baseDir }: Pick<CoreContext, 'baseDir'>): Core {
  const kubeconfig = config.kubeconfig && resolve(baseDir, untildify(config.kubeconfig));
  const { send, server } = connect({ kubeconfig, context: config.context }, config.timeout);
  const home = ({ signal }: Call): Kube => new KubeClient(send, API_VERSIONS, config.namespace, signal);
  const kubeFor = (ref: ClusterRef, call: Call): Kube => home(call).in(namespaceOf(ref, config));
  const failures = new ReconcileFailures(config.failAfter);
  const toFacts = (objects: ClusterObjects): Facts => factsOf(objects, failures);
  const lister = new ClusterLister(config, toFacts);

  return {
    // A readOnly core has its own refusal, for every order.
    ...(!config.clusterClass && !config.readOnly && { cannotCreate: NO_CLASS }),
    place: async () => `${(await server()).replace(/\/+$/, '')} ${config.namespace}`,

    start: async (job, call) => start(kubeFor(job.cluster, call), job, config),
    stop: async (ref, token, call) => stop(kubeFor(ref, call), ref, token),
    check: (call) => check(home(call), config),
    list: (call) => lister.list(home(call)),
    identify: (text, call) => identify(home(call), text, config),

    async observe(ref, call) {
      const kube = kubeFor(ref, call);
      const denied = explainDenial(kube.namespace, config);
      const cluster = await findCluster(kube, ref).catch(denied);
      return cluster && toFacts(await readObjects(kube, cluster).catch(denied));
    },

    async logs(ref, attempt, call) {
      const kube = kubeFor(ref, call);
      const denied = explainDenial(kube.namespace, config);
      const cluster = await findCluster(kube, ref).catch(denied);
      const scope = config.namespaces === ALL_NAMESPACES ? ALL_NAMESPACES : kube.namespace;
      return cluster && logOf(kube, cluster, attempt, remedy(scope, config)).catch(denied);
    },

    async kubeconfig(ref, call) {
      const kube = kubeFor(ref, call);
      // Only the full Role may read Secrets.
      const denied = explainDenial(kube.namespace, { readOnly: false });
      const cluster = await findCluster(kube, ref).catch(denied);
      const secret = cluster && (await kube.get('secrets', `${cluster.metadata.name}-kubeconfig`).catch(denied));
      const value = secret?.data?.value;
      return value ? Buffer.from(value, 'base64').toString() : null;
    },
  };
}
