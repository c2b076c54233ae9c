// The administrator's access to a test API server, which another process may have started.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { Agent, request } from 'undici';
import { stringify } from 'yaml';
import { findProgram } from './programs.js';

export interface KubeAddress {
  /** The server's folder, which is removed when the server ends. */
  dir: string;
  url: string;
  adminToken: string;
}

export async function kubeAdmin({ dir, url, adminToken }: KubeAddress) {
  const program = await findProgram('kubectl');
  const [cert, key, adminKubeconfig, auditFile] = ['apiserver.crt', 'apiserver.key', 'admin', 'audit.log'].map((name) =>
    join(dir, name),
  );
  const kubectl = async (args: string[], input?: string) =>
    (await execa(program, ['--kubeconfig', adminKubeconfig, '--cache-dir', join(dir, 'cache'), ...args], { input }))
      .stdout;
  let dispatcher: Agent | undefined;

  return {
    ...{ dir, url, cert, key, adminKubeconfig, auditFile },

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
    kubectl: (...args: string[]) => kubectl(args),

    /** Runs `kubectl create` on these objects, in their order. */
    create: (items: object[], ...args: string[]) =>
      kubectl(
        ['create', '--validate=false', '--filename=-', ...args],
        JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
      ),

    /** The audit events of the service accounts of one namespace, oldest first. */
    async audit(namespace: string): Promise<any[]> {
      // The last piece is empty, or is a line that the server is still writing.
      const lines = (await readFile(auditFile, 'utf8')).split('\n').slice(0, -1);
      return lines.filter((line) => line.includes(`system:serviceaccount:${namespace}:`)).map((one) => JSON.parse(one));
    },

    async disconnect() {
      await dispatcher?.destroy();
    },
  };
}

export type KubeAdmin = Awaited<ReturnType<typeof kubeAdmin>>;
