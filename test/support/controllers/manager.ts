// One of Cluster API's managers as a plain process.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import pRetry, { AbortError } from 'p-retry';
import type { KubeAdmin } from '../kube-admin.js';
import { ManagedProcess, withFlags } from '../managed-process.js';
import { reservePort } from '../ports.js';
import { buildManagers, type ManagerName } from './build.js';
import { readWebhooks } from './manifests.js';

interface Options {
  /** The manager and its webhooks cover only this namespace. */
  namespace?: string;
  clusterTopology?: boolean;
}

/** Resolves once the manager is ready and its webhooks are registered. */
export async function startManager(server: KubeAdmin, manifests: string, name: ManagerName, options: Options = {}) {
  const { namespace, clusterTopology = true } = options;
  const [programs, webhookPort, healthPort] = await Promise.all([buildManagers(), reservePort(), reservePort()]);
  const flags = {
    kubeconfig: server.adminKubeconfig,
    'webhook-port': webhookPort,
    // The API server's own certificate is valid for 127.0.0.1, so the webhooks use it too.
    'webhook-cert-dir': server.dir,
    'webhook-cert-name': 'apiserver.crt',
    'webhook-key-name': 'apiserver.key',
    'health-addr': `127.0.0.1:${healthPort}`,
    'diagnostics-address': 0,
    'skip-crd-migration-phases': 'StorageVersionMigration,CleanupManagedFields',
    v: 0,
    ...(namespace && { namespace }),
    ...(name !== 'bootstrap' && { 'feature-gates': `ClusterTopology=${clusterTopology}` }),
  };
  // The infrastructure manager can also run machines in Docker. It must never reach the developer's own daemon.
  const env = { POD_IP: '127.0.0.1', DOCKER_HOST: `unix://${join(server.dir, 'no-docker.sock')}` };
  const manager = new ManagedProcess(withFlags(join(programs, name), flags), env);

  async function requireReady() {
    if (manager.crashed) throw new AbortError('The process ended.');
    const { ok, status } = await fetch(`http://127.0.0.1:${healthPort}/readyz`);
    if (!ok) throw new Error(`/readyz answered ${status}.`);
  }

  manager.start();
  try {
    await pRetry(requireReady, { retries: 600, factor: 1, minTimeout: 300 });
    const [url, caBundle] = [`https://127.0.0.1:${webhookPort}`, await readFile(server.cert, 'base64')];
    await server.create(await readWebhooks(manifests, name, { url, caBundle, namespace }));
    return manager;
  } catch (cause) {
    await manager.kill();
    throw new Error(`Cluster API's ${name} manager did not start:\n${manager.output.slice(-3000)}`, { cause });
  }
}
