// A real etcd and kube-apiserver with RBAC on, and no controller manager.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { kubeAdmin } from './kube-admin.js';
import { ManagedProcess, withFlags } from './managed-process.js';
import { reservePort } from './ports.js';
import { findProgram } from './programs.js';

/** Records what service accounts ask for. A request is recorded before it is served, so no answered one is missing. */
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['ResponseStarted', 'ResponseComplete'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

/** `flags` are further flags of the API server. */
export async function startKubeServer(flags = {}) {
  const [etcd, apiserver] = [await findProgram('etcd'), await findProgram('kube-apiserver')];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-kube-'));
  const [client, peer, port] = await Promise.all([reservePort(), reservePort(), reservePort()]);
  const [url, etcdUrl, peerUrl] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${client}`,
    `http://127.0.0.1:${peer}`,
  ];
  const [signer, tokens, policy] = ['sa.key', 'tokens.csv', 'audit-policy.json'].map((name) => join(dir, name));
  const adminToken = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await writeFile(signer, privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(tokens, `${adminToken},admin,admin,system:masters\n`);
  await writeFile(policy, JSON.stringify(AUDIT_POLICY));
  const address = { dir, url, adminToken };
  const admin = await kubeAdmin(address);
  await writeFile(admin.adminKubeconfig, admin.kubeconfig({ token: adminToken }));

  const program = (file: string, flags: object) => new ManagedProcess(withFlags(file, flags), {});
  const processes = [
    program(etcd, {
      'data-dir': join(dir, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
    }),
    program(apiserver, {
      'etcd-servers': etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'cert-dir': dir,
      'token-auth-file': tokens,
      'authorization-mode': 'RBAC',
      'service-account-issuer': url,
      'service-account-key-file': signer,
      'service-account-signing-key-file': signer,
      'service-cluster-ip-range': '10.0.0.0/24',
      'audit-policy-file': policy,
      'audit-log-path': admin.auditFile,
      'audit-log-maxsize': 10_000,
      ...flags,
    }),
  ];
  const server = {
    ...admin,
    address,

    async close() {
      await admin.disconnect();
      await Promise.all(processes.map((child) => child.kill()));
      await rm(dir, { recursive: true, force: true });
    },
  };

  for (const child of processes) child.start();
  try {
    await pRetry(() => server.kubectl('get', '--raw', '/readyz'), { retries: 400, factor: 1, minTimeout: 300 });
  } catch (cause) {
    await server.close();
    throw new Error(processes.map(({ output }) => output.slice(-2000)).join('\n---\n'), { cause });
  }
  return server;
}

export type KubeServer = Awaited<ReturnType<typeof startKubeServer>>;
