// Reads Cluster API's manifests from a checkout of its repository, and changes them as its kustomize files would.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { type ManagerName, MANAGERS } from './build.js';

const TAG = 'v1.14.0';
const CLASS = `${MANAGERS.infrastructure}/templates/clusterclass-in-memory.yaml`;

/** The folder that DOGWATCH_CAPI_MANIFESTS names. */
export function manifestFolder(): string {
  const setting = process.env.DOGWATCH_CAPI_MANIFESTS;
  if (setting && existsSync(join(setting, CLASS))) return resolve(setting);
  throw new Error(
    [
      `DOGWATCH_CAPI_MANIFESTS ${setting ? `names a folder that has no ${CLASS}` : 'is not set'}.`,
      "These tests read Cluster API's manifests from a checkout of its repository:",
      `  git clone --depth 1 --branch ${TAG} https://github.com/kubernetes-sigs/cluster-api ../cluster-api`,
      '  DOGWATCH_CAPI_MANIFESTS=../cluster-api npm run test:controllers',
    ].join('\n'),
  );
}

export async function readObjects(file: string | URL): Promise<any[]> {
  return parseAllDocuments(await readFile(file, 'utf8')).map((document) => document.toJS());
}

/** Each CRD keeps only its storage version, so that no conversion webhook is needed. */
export async function readCrds(manifests: string, manager: ManagerName) {
  const folder = join(manifests, MANAGERS[manager], 'config/crd/bases');
  const crds = (await Promise.all((await readdir(folder)).map((name) => readObjects(join(folder, name))))).flat();
  for (const { metadata, spec } of crds) {
    spec.versions = spec.versions.filter(({ storage }) => storage);
    // The core manager finds a provider's API version by this label.
    if (manager !== 'core') metadata.labels = { ...metadata.labels, 'cluster.x-k8s.io/v1beta2': 'v1beta2' };
  }
  return crds;
}

/** The webhook configurations of a manager that listens at `url`. With `namespace`, they cover only that namespace. */
export async function readWebhooks(manifests: string, manager: ManagerName, { url, caBundle, namespace }) {
  const configurations = await readObjects(join(manifests, MANAGERS[manager], 'config/webhook/manifests.yaml'));
  for (const { metadata, webhooks } of configurations) {
    // The server calls mutating webhooks in the order of these names, so a namespace's own come first.
    metadata.name = namespace ? `0-${namespace}-${manager}` : `all-${manager}`;
    for (const webhook of webhooks) {
      webhook.clientConfig = { url: url + webhook.clientConfig.service.path, caBundle };
      // The default of 10 seconds is too short on a loaded machine.
      webhook.timeoutSeconds = 30;
      if (namespace) webhook.namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
    }
  }
  return configurations;
}

/** The ClusterClass "in-memory", after its templates. Its machines boot at once. */
export async function readClass(manifests: string) {
  const objects = await readObjects(join(manifests, CLASS));
  for (const { spec } of objects.filter(({ kind }) => kind === 'DevMachineTemplate')) {
    for (const part of Object.values<any>(spec.template.spec.backend.inMemory)) {
      part.provisioning = { startupDuration: '0s' };
    }
  }
  return objects;
}
