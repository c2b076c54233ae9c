// A test's own namespace on the project's management cluster, in which Dogwatch has only the RBAC that it ships.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, inject, vi } from 'vitest';
import { clusterApiSchema } from '../../../src/cores/cluster-api/config.js';
import { clusterApiCore } from '../../../src/cores/cluster-api/core.js';
import { kubeAdmin } from '../kube-admin.js';
import { API, CLASS, type ClusterOptions, clusterWithClass, clusterWithoutClass, VERSION } from './cluster-objects.js';
import { machineHolds } from './hold-machines.js';
import { readClass, readObjects } from './manifests.js';

/** Like `eventually`, at the pace of the real controllers. */
export function untilReconciled<T>(check: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: 600_000, interval: 1000 });
}

export const conditionOf = (object, type: string) => object?.status?.conditions?.find((one) => one.type === type);

/** The namespace has the ClusterClass "in-memory". With `readOnly`, Dogwatch gets the read-only Role. */
export async function createCapiNamespace({ readOnly = false } = {}) {
  const { manifests, ...address } = inject('controllers');
  const server = await kubeAdmin(address);
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  const call = (method: string, path: string, json?: object) =>
    server.call(method, `/apis/${API}/namespaces/${namespace}/${path}`, json);
  const create = (objects: object[]) => server.create(objects, '--namespace', namespace);

  const templates = await readClass(manifests);
  const rbac = new URL(`../../../deploy/cluster-api-rbac${readOnly ? '-read-only' : ''}.yaml`, import.meta.url);
  await server.call('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  await create([...(await readObjects(rbac)), ...templates]);
  await untilReconciled(async () => {
    expect(conditionOf(await call('GET', `clusterclasses/${CLASS}`), 'VariablesReady')?.status).toBe('True');
  });

  const kubeconfig = join(server.dir, `${namespace}.yaml`);
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/dogwatch`;
  const { status } = await server.call('POST', `${account}/token`, { spec: { expirationSeconds: 86_400 } });
  await writeFile(kubeconfig, server.kubeconfig({ token: status.token }));
  const config = {
    ...{ type: 'cluster-api', kubeconfig, namespace, timeout: '1m' },
    ...(readOnly ? { readOnly } : { clusterClass: CLASS, version: VERSION }),
  };

  /** Lists one of Cluster API's own kinds, such as "machines". With `cluster`, it lists only that cluster's. */
  async function list(plural: string, cluster?: string): Promise<any[]> {
    const query = cluster ? `?labelSelector=cluster.x-k8s.io/cluster-name%3D${cluster}` : '';
    return (await call('GET', plural + query)).items;
  }

  return {
    ...{ server, manifests, namespace, config, call, create, list },
    ...machineHolds(server, namespace),
    token: status.token as string,
    kubectl: (...args: string[]) => server.kubectl('--namespace', namespace, ...args),
    open: (changes = {}, pollInterval = 200) =>
      clusterApiCore(clusterApiSchema.parse({ ...config, ...changes }), { baseDir: server.dir, pollInterval }),

    /** Creates a cluster with kubectl, and returns at once. */
    async createCluster(name: string, { withClass = true, ...options }: ClusterOptions & { withClass?: boolean } = {}) {
      await create(withClass ? clusterWithClass(name, options) : clusterWithoutClass(name, options, templates));
    },

    /** Waits until the Cluster is available, with exactly this many Machines, counting those of the control plane. */
    untilAvailable: (name: string, machines: number) =>
      untilReconciled(async () => {
        const available = (await list('machines', name)).map((one) => conditionOf(one, 'Available')?.status);
        expect(available).toEqual(Array(machines).fill('True'));
        expect(conditionOf(await call('GET', `clusters/${name}`), 'Available')).toMatchObject({ status: 'True' });
      }),

    /** Every request that Dogwatch's service account has made. */
    audit: () => server.audit(namespace),

    /** The requests that are no reads, each as "verb path". Refused requests and dry runs count. */
    async writes() {
      const events = (await server.audit(namespace)).filter(({ verb }) => !['get', 'list', 'watch'].includes(verb));
      return events.map(({ verb, requestURI }) => `${verb} ${requestURI}`);
    },

    /**
     * Starts to delete the clusters, so that they stop loading the controllers. The namespace stays, because deleting
     * it would remove the infrastructure before the Machines, which then never go.
     */
    async close() {
      await call('DELETE', 'clusters');
      await server.disconnect();
    },
  };
}

export type CapiNamespace = Awaited<ReturnType<typeof createCapiNamespace>>;
