// A management cluster for tests: Cluster API's CRDs, and namespaces in which Dogwatch has only the RBAC that it ships.
import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { clusterApiSchema } from '../../src/cores/cluster-api/config.js';
import { clusterApiCore } from '../../src/cores/cluster-api/core.js';
import { eventually } from './api.js';
import { API, CapiController } from './capi-controller.js';
import { type KubeServer, startKubeServer } from './kube-server.js';

export const RBAC = parseAllDocuments(
  await readFile(new URL('../../deploy/cluster-api-rbac.yaml', import.meta.url), 'utf8'),
).map((document) => document.toJS());

const NO_SCHEMAS =
  'WARNING: DOGWATCH_CAPI_CRDS is not set, so these tests use minimal CRDs that CHECK NO FIELD. They cannot show ' +
  'that Cluster API accepts what Dogwatch writes.';

const KINDS = ['Cluster', 'ClusterClass', 'MachineDeployment', 'MachinePool', 'MachineSet', 'Machine'];

function minimalCrd(kind: string) {
  const plural = kind === 'ClusterClass' ? 'clusterclasses' : `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
  const subresources = { status: {}, ...(kind === 'MachineDeployment' && { scale }) };
  return {
    metadata: { name: `${plural}.cluster.x-k8s.io` },
    spec: {
      group: 'cluster.x-k8s.io',
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1beta2', served: true, storage: true, schema, subresources }],
    },
  };
}

/** Installs the CRDs from the folder that DOGWATCH_CAPI_CRDS names. Any other kind gets a CRD that checks no field. */
export async function startManagementCluster() {
  const server = await startKubeServer();
  try {
    const folder = process.env.DOGWATCH_CAPI_CRDS;
    if (!folder) console.error(NO_SCHEMAS);
    if (folder) await server.kubectl('create', '--validate=false', '--filename', folder);
    const crds = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    for (const crd of KINDS.map(minimalCrd)) {
      if (!(await server.call('GET', `${crds}/${crd.metadata.name}`))) await server.call('POST', crds, crd);
    }
    await server.kubectl('wait', '--for=condition=Established', '--timeout=90s', 'crd', '--all');
    return server;
  } catch (error) {
    await server.close();
    throw error;
  }
}

/** Creates a new namespace with the ClusterClass "quick". `url` is the address at which the core calls the server. */
export async function createEnvironment(server: KubeServer, url = server.url) {
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  const capi = new CapiController(server, namespace);
  await server.call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  for (const object of RBAC) {
    const path = object.kind === 'ServiceAccount' ? accounts : `${rbac}/${object.kind.toLowerCase()}s`;
    await server.call('POST', path, object);
  }
  const template = { templateRef: { apiVersion: 'test.example/v1', kind: 'TestTemplate', name: 'test' } };
  const classes = (...names: string[]) =>
    names.map((name) => ({ class: name, bootstrap: template, infrastructure: template }));
  const workers = { machineDeployments: classes('default-worker', 'gpu'), machinePools: classes('pool') };
  await capi.call('POST', 'clusterclasses', {
    apiVersion: API,
    kind: 'ClusterClass',
    metadata: { name: 'quick' },
    spec: { controlPlane: template, infrastructure: template, workers },
  });
  const reconciled = { type: 'VariablesReady', status: 'True', reason: 'VariablesReady', message: '' };
  const conditions = [{ ...reconciled, lastTransitionTime: new Date().toISOString() }];
  await capi.call('PATCH', 'clusterclasses/quick/status', { status: { observedGeneration: 1, conditions } });

  const kubeconfig = join(server.dir, `${namespace}.yaml`);
  const config = { type: 'cluster-api', kubeconfig, namespace, clusterClass: 'quick', version: 'v1.34.3' };
  const environment = {
    namespace,
    capi,
    config,
    /** Returns a new service account token on every call. */
    async token(): Promise<string> {
      return (await server.call('POST', `${accounts}/dogwatch/token`, { spec: {} })).status.token;
    },
    logIn: (user: object) => writeFile(kubeconfig, server.kubeconfig(user, url)),
    open: (changes = {}) => clusterApiCore(clusterApiSchema.parse({ ...config, ...changes }), { baseDir: server.dir }),
  };
  await environment.logIn({ token: await environment.token() });
  // RBAC takes effect a moment after it is written.
  await eventually(async () =>
    expect(await environment.open().check({ signal: AbortSignal.timeout(30_000) })).toBeTruthy(),
  );
  return environment;
}

export type CapiEnvironment = Awaited<ReturnType<typeof createEnvironment>>;
