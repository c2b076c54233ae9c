// The chart's life on a real kube-apiserver. No controller runs there, so the tests create the Pods themselves.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { eventually } from '../support/api.js';
import { startManagementCluster } from '../support/capi-environment.js';
import { CHART, helm, MONITORING, named, objectsIn, scratch, selects, valuesWith } from './helm.js';
import { ENTRYPOINT, podProcess } from './pod-process.js';

const server = await startManagementCluster();
afterAll(() => server.close());

const RESTRICTED = { 'pod-security.kubernetes.io/enforce': 'restricted' };
for (const name of ['ops', 'clusters', 'watched', 'other']) {
  await server.call('POST', '/api/v1/namespaces', { metadata: { name, labels: RESTRICTED } });
}
// These stand in for the Prometheus Operator's CRDs, and check no field.
for (const kind of ['ServiceMonitor', 'PrometheusRule']) {
  const [group, plural] = ['monitoring.coreos.com', `${kind.toLowerCase()}s`];
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  await server.call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  });
}
await eventually(() => server.kubectl('get', 'servicemonitors,prometheusrules'));

const cores = {
  capi: { type: 'cluster-api', namespaces: ['clusters', 'watched'], discover: true },
  tofu: { type: 'command', start: ['./start.sh'], observe: ['./observe.sh'] },
};
const VALUES = {
  ...MONITORING,
  image: { repository: 'registry.example/dogwatch', pullSecrets: ['registry'] },
  ingress: { enabled: true, host: 'dogwatch.example', className: 'nginx', tlsSecret: 'certificate' },
  clusterApi: { namespaces: ['clusters'], readOnlyNamespaces: ['watched'] },
  secretFiles: ['temporal.tls'],
  secretEnv: { TEMPORAL_API_KEY: { name: 'temporal', key: 'key' } },
  worker: { nodeSelector: { pool: 'ops' }, tolerations: [{ key: 'ops', operator: 'Exists' }] },
};

const onServer = (args: string[], values?: object) =>
  helm([...args, '--namespace', 'ops', '--kubeconfig', server.adminKubeconfig], values);
const upgrade = (values = {}, config = {}) =>
  onServer(['upgrade', 'dogwatch', CHART], valuesWith({ ...VALUES, ...values }, { cores, ...config }));
const deployment = (component: string) =>
  server.call('GET', `/apis/apps/v1/namespaces/ops/deployments/dogwatch-${component}`);
const generations = async () => [
  (await deployment('api')).metadata.generation,
  (await deployment('worker')).metadata.generation,
];

function createPod(name: string, { metadata, spec }) {
  return server.call('POST', '/api/v1/namespaces/ops/pods', { metadata: { ...metadata, name }, spec });
}

/** Asks the authorizer what the pods' ServiceAccount may do. */
async function may(verb: string, resource: string, namespace?: string): Promise<boolean> {
  const user = `system:serviceaccount:ops:${(await deployment('worker')).spec.template.spec.serviceAccountName}`;
  const resourceAttributes = { verb, resource, namespace, group: resource === 'secrets' ? '' : 'cluster.x-k8s.io' };
  const review = { spec: { user, resourceAttributes } };
  return (await server.call('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed;
}

test('the chart installs, and the restricted Pod Security level admits its Pods', async () => {
  const notes = await onServer(['install', 'dogwatch', CHART], valuesWith(VALUES, { cores }));
  expect(notes).toContain('https://dogwatch.example/');
  for (const component of ['api', 'worker']) {
    const pod = await createPod(component, (await deployment(component)).spec.template);
    expect(pod.spec.securityContext.runAsUser).toBe(1000);
  }
});

test('the same namespace refuses a Pod that is not locked down', async () => {
  const { template } = (await deployment('api')).spec;
  delete template.spec.containers[0].securityContext;
  await expect(createPod('bad', template)).rejects.toThrow(/403.*violates PodSecurity .*restricted/);
});

test('the ServiceAccount may change clusters in one namespace, read them in another, and do nothing elsewhere', async () => {
  await eventually(async () => expect(await may('list', 'clusters', 'watched')).toBe(true));
  await eventually(async () => expect(await may('create', 'clusters', 'clusters')).toBe(true));
  expect(await may('get', 'secrets', 'clusters')).toBe(true);
  expect(await may('list', 'secrets', 'clusters')).toBe(false);
  expect(await may('patch', 'clusters', 'watched')).toBe(false);
  for (const namespace of ['watched', 'ops']) expect(await may('get', 'secrets', namespace)).toBe(false);
  expect(await may('list', 'clusters', 'other')).toBe(false);
  expect(await may('list', 'clusters')).toBe(false);
});

test("a pod's core signs in with the token that admission mounts, and lists the clusters", async () => {
  const { spec } = await server.call('GET', '/api/v1/namespaces/ops/pods/worker');
  const { mountPath } = spec.containers[0].volumeMounts.find(({ name }) => name.startsWith('kube-api-access'));
  const folder = join(scratch, 'root', mountPath);
  await mkdir(folder, { recursive: true });
  const account = `/api/v1/namespaces/ops/serviceaccounts/${spec.serviceAccountName}`;
  await writeFile(join(folder, 'token'), (await server.call('POST', `${account}/token`, { spec: {} })).status.token);
  await writeFile(join(folder, 'ca.crt'), await readFile(server.cert));
  // The Kubernetes client has the mount's path built in, and takes a prefix for it.
  const preload = join(scratch, 'root', 'preload.mjs');
  await writeFile(
    preload,
    `import { KubeConfig } from '${pathToFileURL('node_modules/@kubernetes/client-node/dist/index.js')}';
     const { loadFromCluster } = KubeConfig.prototype;
     KubeConfig.prototype.loadFromCluster = function () { loadFromCluster.call(this, ${JSON.stringify(dirname(preload))}); };`,
  );
  await server.call('POST', '/apis/cluster.x-k8s.io/v1beta2/namespaces/watched/clusters', {
    ...{ apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'Cluster' },
    ...{ metadata: { name: 'shop' }, spec: { paused: false } },
  });

  const { hostname, port } = new URL(server.url);
  const pod = await podProcess(await deployment('worker'), {
    objects: objectsIn(await onServer(['get', 'manifest', 'dogwatch'])),
    secrets: { temporal: { key: 'unused' }, 'temporal.tls': {} },
    env: {
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      NODE_OPTIONS: `--import ${pathToFileURL(preload)}`,
    },
  });
  const flags = ['--core', 'capi', '--config', '/etc/dogwatch/dogwatch.yaml'];
  const { all, exitCode } = await pod.exec([...ENTRYPOINT, 'discover', ...flags]);
  expect(all).toContain('shop');
  expect(exitCode, all).toBe(0);
});

test('an upgrade replaces the pods only if their config or image changes, and can hold back the API', async () => {
  await upgrade({ clusterApi: { readAll: true } });
  expect(await generations()).toEqual([1, 1]);
  await eventually(async () => expect(await may('list', 'clusters')).toBe(true));
  await eventually(async () => expect(await may('create', 'clusters', 'clusters')).toBe(false));

  const image = { ...VALUES.image, tag: 'next' };
  const imageTag = (await deployment('api')).spec.template.spec.containers[0].image.split(':')[1];
  await upgrade({ image, api: { imageTag } });
  expect(await generations()).toEqual([1, 2]);
  await upgrade({ image, api: { imageTag } }, { pollInterval: '10s' });
  expect(await generations()).toEqual([2, 3]);
});

test('a restore stops the servers, starts them behind a closed Service, and then opens it at its old address', async () => {
  const service = async () => (await server.call('GET', '/api/v1/namespaces/ops/services/dogwatch-api')).spec;
  const { clusterIP } = await service();
  const stage = async (restore: string | null) => {
    const notes = await upgrade({ restore });
    const { items } = await server.call('GET', '/apis/apps/v1/namespaces/ops/deployments');
    const { selector, ...rest } = await service();
    expect(rest.clusterIP).toBe(clusterIP);
    return {
      notes,
      replicas: Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name, spec.replicas])),
      open: items.some(({ spec }) => selects(selector, spec.template.metadata.labels)),
    };
  };

  expect(await stage('recover')).toEqual({
    notes: expect.stringContaining('deployment/dogwatch-recovery'),
    replicas: { 'dogwatch-api': 0, 'dogwatch-worker': 0, 'dogwatch-recovery': 1 },
    open: false,
  });
  const pod = await createPod('recovery', (await deployment('recovery')).spec.template);
  expect(pod.spec).toMatchObject({ serviceAccountName: 'dogwatch', nodeSelector: VALUES.worker.nodeSelector });

  const replicas = { 'dogwatch-api': 2, 'dogwatch-worker': 2 };
  expect(await stage('review')).toEqual({ notes: expect.stringContaining('port-forward'), replicas, open: false });
  expect(await stage(null)).toEqual({ notes: expect.stringContaining('The console is at'), replicas, open: true });
});

test("uninstalling leaves only the command core's claim, which the next install takes back", async () => {
  const manifest = join(scratch, 'manifest.yaml');
  await writeFile(manifest, await onServer(['get', 'manifest', 'dogwatch']));
  const left = () => server.kubectl('get', '--filename', manifest, '--ignore-not-found', '--output', 'yaml');
  await onServer(['uninstall', 'dogwatch']);
  const [claim, ...others] = objectsIn(await left()).flatMap((object) => object.items ?? object);
  expect(others).toEqual([]);
  expect(claim.metadata.deletionTimestamp).toBeUndefined();

  await onServer(['install', 'dogwatch', CHART], valuesWith(VALUES, { cores }));
  const again = named(objectsIn(await left())[0].items, 'PersistentVolumeClaim', 'dogwatch-state');
  expect(again.metadata.uid).toBe(claim.metadata.uid);
});

test.for(['no', 'dogwatch.a-name-as-long-as-helm-allows-which-is-fifty'])(
  'a release named %s installs beside it',
  async (release) => {
    await expect(onServer(['install', release, CHART], valuesWith(VALUES, { cores }))).resolves.toContain('deployed');
  },
);
