import { KubeError } from '../kubernetes/client.js';
import type { ClusterApiConfig } from './config.js';
import { LEASE } from './fencing.js';
import { API_VERSIONS, CLUSTER_API, type Kube } from './objects.js';

/** What deploy/cluster-api-rbac.yaml grants. */
export const PERMISSIONS: { resource: keyof typeof API_VERSIONS; verbs: string[]; name?: string }[] = [
  { resource: 'clusters', verbs: ['get', 'list', 'create', 'patch', 'delete'] },
  { resource: 'clusterclasses', verbs: ['get'] },
  { resource: 'machinedeployments', verbs: ['list'] },
  { resource: 'machines', verbs: ['list', 'delete'] },
  { resource: 'leases', verbs: ['get', 'create', 'update'], name: LEASE },
  { resource: 'secrets', verbs: ['get'] },
];

export async function check(kube: Kube, { namespace, clusterClass, workerClass }: ClusterApiConfig): Promise<string> {
  await kube.call('GET', `/apis/${CLUSTER_API}`).catch((error: Error) => {
    if (!(error instanceof KubeError)) throw error;
    const hint =
      error.code === 404
        ? `The management cluster does not serve ${CLUSTER_API}: install Cluster API 1.11 or later, with CLUSTER_TOPOLOGY=true.`
        : 'Check the credentials in the kubeconfig.';
    throw new Error(`${error.message.replace(/\.?$/, '.')} ${hint}`);
  });
  const missing = await missingPermissions(kube);
  if (missing.length > 0) {
    const hint = `Run: kubectl apply --namespace ${namespace} --filename deploy/cluster-api-rbac.yaml`;
    throw new Error(`In the namespace "${namespace}", Dogwatch may not ${missing.join(', ')}. ${hint}`);
  }
  if (!clusterClass) return 'Cluster API answers, with all required permissions';
  const found = await kube.get('clusterclasses', clusterClass);
  if (!found) {
    throw new Error(
      `The namespace "${namespace}" has no ClusterClass "${clusterClass}". Create it, or set clusterClass.`,
    );
  }
  const classes = found.spec?.workers?.machineDeployments?.map((deployment) => deployment.class) ?? [];
  if (!classes.includes(workerClass)) {
    const hint =
      classes.length > 0
        ? `Set workerClass to one of: ${classes.join(', ')}.`
        : 'Add that worker class to the ClusterClass.';
    throw new Error(`The ClusterClass "${clusterClass}" has no worker class "${workerClass}". ${hint}`);
  }
  return `Cluster API answers, with the ClusterClass "${namespace}/${clusterClass}" and all required permissions`;
}

async function missingPermissions(kube: Kube): Promise<string[]> {
  const reviews = PERMISSIONS.flatMap(({ resource, verbs, name }) =>
    verbs.map(async (verb) => {
      const group = API_VERSIONS[resource].replace(/\/?[^/]+$/, '');
      const spec = { resourceAttributes: { namespace: kube.namespace, group, resource, verb, name } };
      const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
      const { status } = await kube.call<{ status: { allowed: boolean } }>('POST', path, { spec });
      return status.allowed ? [] : [`${verb} ${resource}`];
    }),
  );
  return (await Promise.all(reviews)).flat();
}
