// Finds out whether this core can do what its config asks for. It changes nothing in the management cluster.
import { KubeError } from '../kubernetes/client.js';
import { checkClass } from './check-class.js';
import { checkDryRun } from './check-dry-run.js';
import { checkFleet } from './check-fleet.js';
import { checkPermissions } from './check-permissions.js';
import type { ClusterApiConfig } from './config.js';
import { NO_CLASS } from './manifest.js';
import { CLUSTER_API, type Kube } from './objects.js';

/** Throws at the first problem. The answer ends with a sentence for each thing that is off or could not be checked. */
export async function check(kube: Kube, config: ClusterApiConfig): Promise<string> {
  const { readOnly, clusterClass, classNamespace = config.namespace } = config;
  await checkApi(kube);
  const { ordersEverywhere, notes } = await checkPermissions(kube, config);
  const rights = ordersEverywhere ? `all required ${readOnly ? 'read ' : ''}permissions` : 'the permissions to read';
  let summary = `Cluster API answers, with ${rights}`;
  if (clusterClass && !readOnly) {
    notes.push(...(await checkClass(kube.in(classNamespace), clusterClass, config)));
    notes.push(...(await checkDryRun(kube, config)));
    const andCreate = ordersEverywhere ? '' : ' and to create';
    summary = `Cluster API answers, with the ClusterClass "${classNamespace}/${clusterClass}" and ${rights}${andCreate}`;
  }
  if (!clusterClass && !readOnly) notes.push(NO_CLASS);
  notes.push(...(await checkFleet(kube, config)));
  return notes.length > 0 ? `${summary}. ${notes.join(' ')}` : summary;
}

async function checkApi(kube: Kube): Promise<void> {
  await kube.call('GET', `/apis/${CLUSTER_API}`).catch((error: Error) => {
    if (!(error instanceof KubeError)) throw error;
    const hint =
      error.code === 404
        ? `The management cluster does not serve ${CLUSTER_API}: install Cluster API 1.11 or later.`
        : 'Check the credentials in the kubeconfig.';
    throw new Error(`${error.message.replace(/\.?$/, '.')} ${hint}`);
  });
}
