// A real etcd and kube-apiserver with RBAC on, and no controller manager.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { Agent, request } from 'undici';
import { stringify } from 'yaml';
import { eventually } from './api.js';
import { ManagedProcess } from './managed-process.js';
import { reservePort } from './ports.js';
import { findProgram } from './programs.js';

export async function startKubeServer() {
  const [etcd, apiserver, kubectl] = [
    await findProgram('etcd'),
    await findProgram('kube-apiserver'),
    await findProgram('kubectl'),
  ];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-kube-'));
  const [client, peer, port] = await Promise.all([reservePort(), reservePort(), reservePort()]);
  const [url, etcdUrl, peerUrl] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${client}`,
    `http://127.0.0.1:${peer}`,
  ];
  const [cert, key, signer, tokens, admin] = ['apiserver.crt', 'apiserver.key', 'sa.key', 'tokens.csv', 'admin'].map(
    (name) => join(dir, name),
  );
  const adminToken = randomUUID();
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await writeFile(signer, privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(tokens, `${adminToken},admin,admin,system:masters\n`);

  const program = (file: string, flags: object) =>
    new ManagedProcess([file, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)], {});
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
    }),
  ];
  let dispatcher: Agent | undefined;

  const server = {
    dir,
    url,
    cert,
    key,

    kubeconfig: (user: object, at = url) =>
      stringify({
        'current-context': 'test',
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
        clusters: [{ name: 'test', cluster: { server: at, 'certificate-authority': cert } }],
        users: [{ name: 'test', user }],
      }),

    /** Calls the API server as the administrator. Returns null for 404. */
    async call(method, path: string, json?: object): Promise<any> {
      dispatcher ??= new Agent({ connect: { ca: await readFile(cert) } });
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      const headers = { authorization: `Bearer ${adminToken}`, 'content-type': type };
      const reply = await request(url + path, { method, headers, body: JSON.stringify(json), dispatcher });
      const text = await reply.body.text();
      if (reply.statusCode === 404 && method !== 'POST') return null;
      if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`);
      return JSON.parse(text);
    },

    /** Runs kubectl as the administrator. */
    async kubectl(...args: string[]) {
      return (await execa(kubectl, ['--kubeconfig', admin, '--cache-dir', join(dir, 'cache'), ...args])).stdout;
    },

    async close() {
      await dispatcher?.destroy();
      await Promise.all(processes.map((child) => child.kill()));
      await rm(dir, { recursive: true, force: true });
    },
  };

  await writeFile(admin, server.kubeconfig({ token: adminToken }));
  for (const child of processes) child.start();
  try {
    await eventually(() => server.kubectl('get', '--raw', '/readyz'), 120_000);
  } catch (cause) {
    await server.close();
    throw new Error(processes.map(({ output }) => output.slice(-2000)).join('\n---\n'), { cause });
  }
  return server;
}

export type KubeServer = Awaited<ReturnType<typeof startKubeServer>>;
