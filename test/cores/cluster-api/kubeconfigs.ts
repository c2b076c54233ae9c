// Each kubeconfig is given to Dogwatch and to kubectl, and both must reach the server as the same user.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer as createHttpServer } from 'node:http';
import { connect as connectTcp, createServer as createTcpServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished } from 'vitest';
import { connect } from '../../../src/cores/kubernetes/connection.js';
import { eventually } from '../../support/api.js';
import { ManagedProcess } from '../../support/managed-process.js';
import { reservePort } from '../../support/ports.js';
import { findProgram } from '../../support/programs.js';
import { call, type CapiContext, failure, test } from './context.js';
import { dogwatchUser, kubectlUser, serve, startCertificateGateway, writeKubeconfig } from './log-in.js';

/** Only the proxies know where this server is. Its certificate is valid for the name "kubernetes". */
const BEHIND_PROXY = { server: 'https://management.invalid:6443', 'tls-server-name': 'kubernetes' };

function tunnel(client: Socket, { server }: CapiContext) {
  pipeline(client, connectTcp(Number(new URL(server.url).port), '127.0.0.1'), client, () => undefined);
}

async function startKubectlProxy({ environment }: CapiContext) {
  const [kubectl, port] = [await findProgram('kubectl'), await reservePort()];
  const proxy = new ManagedProcess([kubectl, '--kubeconfig', environment.config.kubeconfig, 'proxy', `-p=${port}`], {});
  onTestFinished(async () => void (await proxy.kill()));
  proxy.start();
  await eventually(() => expect(proxy.output).toContain('Starting to serve'));
  return `127.0.0.1:${port}`;
}

const CERTIFICATE = { 'client-certificate': 'apiserver.crt', 'client-key': 'apiserver.key' };
const ABSENT_PLUGIN = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: './absent' };

/** Each gives the changes to a kubeconfig that holds the service account's token. */
const KUBECONFIGS: Record<string, (context: CapiContext, token: string) => object> = {
  'embedded certificate data': async ({ server }) => ({
    cluster: {
      'certificate-authority': undefined,
      'certificate-authority-data': await readFile(server.cert, 'base64'),
    },
  }),
  'insecure-skip-tls-verify': () => ({
    cluster: { 'certificate-authority': undefined, 'insecure-skip-tls-verify': true },
  }),
  'tls-server-name': () => ({ cluster: { 'tls-server-name': 'kubernetes.default' } }),
  'a server URL with a path'({ tap }) {
    tap.before = (request) => (request.url = request.url!.match(/^\/k8s\/clusters\/c-1(\/\w.*)/)?.[1] ?? '/wrong');
    return { cluster: { server: `${tap.url}/k8s/clusters/c-1/` } };
  },
  'incomplete entries that its context does not use': () => ({
    more: {
      contexts: [
        { name: 'other', context: {} },
        { name: 'test', context: { cluster: 'test', user: 'test' } },
      ],
    },
  }),
  'a token beside an exec plugin that is not installed': (_, token) => ({ user: { token, exec: ABSENT_PLUGIN } }),
  'a client certificate': async (context) => ({
    cluster: { server: (await startCertificateGateway(context)).url },
    user: CERTIFICATE,
  }),
  'a client certificate beside an exec plugin that is not installed': async (context) => ({
    cluster: { server: (await startCertificateGateway(context)).url },
    user: { ...CERTIFICATE, exec: ABSENT_PLUGIN },
  }),
  async 'an HTTP proxy with a password'(context) {
    const proxy = createHttpServer().on('connect', ({ url, headers }, client: Socket) => {
      const isAllowed = headers['proxy-authorization'] === `Basic ${btoa('me:p@ss')}`;
      if (!isAllowed || url !== 'management.invalid:6443') return void client.end('HTTP/1.1 407 Refused\r\n\r\n');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      tunnel(client, context);
    });
    return { cluster: { ...BEHIND_PROXY, 'proxy-url': `http://me:p%40ss@127.0.0.1:${await serve(proxy)}` } };
  },
  async 'a SOCKS proxy'(context) {
    const proxy = createTcpServer(async (client) => {
      // The client first offers its ways to log in, and then names the server.
      await once(client, 'data');
      client.write(Buffer.from([5, 0]));
      const [target] = await once(client, 'data');
      if (!target.includes('management.invalid')) return void client.destroy();
      client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      tunnel(client, context);
    });
    return { cluster: { ...BEHIND_PROXY, 'proxy-url': `socks5://127.0.0.1:${await serve(proxy)}` } };
  },
  'the plain http:// server of kubectl proxy, and no user': async (context) => ({
    cluster: { server: `http://${await startKubectlProxy(context)}`, 'certificate-authority': undefined },
    more: { users: null },
  }),
  'a server with no scheme': async (context) => ({ cluster: { server: await startKubectlProxy(context) } }),
};

export function kubeconfigTests() {
  test.for(Object.keys(KUBECONFIGS))('with %s works as it does in kubectl', async (name, context) => {
    const token = await context.environment.token();
    const kubeconfig = await writeKubeconfig(context, {
      user: { token },
      ...(await KUBECONFIGS[name](context, token)),
    });
    const user = await kubectlUser(kubeconfig);
    expect(user.username).toBe(`system:serviceaccount:${context.environment.namespace}:dogwatch`);
    expect(await dogwatchUser(kubeconfig)()).toEqual(user);
  });

  test('with impersonation gives the user that kubectl gives', async (context) => {
    const [username, uid, extra] = ['zoë', '7', { 'example.com/reason': ['on call', 'paged'] }];
    const impersonation = { as: username, 'as-uid': uid, 'as-groups': ['staff', 'sre'], 'as-user-extra': extra };
    const user = { token: context.server.address.adminToken, ...impersonation };
    const kubeconfig = await writeKubeconfig(context, { user });
    const expected = { username, uid, groups: ['staff', 'sre', 'system:authenticated'], extra };
    expect([await kubectlUser(kubeconfig), await dogwatchUser(kubeconfig)()]).toEqual([expected, expected]);
  });

  test.for([{ 'tls-server-name': 'other.invalid' }, { 'certificate-authority': undefined }])(
    'that does not trust the server is refused, as it is in kubectl: %o',
    async (cluster, context) => {
      const kubeconfig = await writeKubeconfig(context, { cluster, user: { token: 'unsent' } });
      await expect(kubectlUser(kubeconfig)).rejects.toThrow(/certificate/);
      await expect(dogwatchUser(kubeconfig)()).rejects.toThrow(/certificate/);
    },
  );

  test('with a plain http:// server sends no token, as in kubectl', async (context) => {
    const sent: unknown[] = [];
    const listener = createHttpServer(({ headers }, response) => {
      sent.push(headers.authorization);
      response.writeHead(403).end();
    });
    const cluster = { server: `http://127.0.0.1:${await serve(listener)}` };
    const kubeconfig = await writeKubeconfig(context, { cluster, user: { token: 's3cret' } });
    await failure(kubectlUser(kubeconfig));
    expect(await dogwatchUser(kubeconfig)()).toBe(403);
    expect(new Set(sent)).toEqual(new Set([undefined]));
  });

  test("with a proxy that is unusable shows neither the proxy's password nor the token", async (context) => {
    for (const proxy of [`http://me:s3cret@127.0.0.1:${await reservePort()}`, 'http://me:s3cret@[']) {
      const cluster = { 'proxy-url': proxy };
      const error = await failure(
        dogwatchUser(await writeKubeconfig(context, { cluster, user: { token: 's3cret' } }))(),
      );
      expect(inspect(error, { depth: null })).not.toContain('s3cret');
    }
  });

  test.for([false, true])('with disable-compression: %s gets the same large reply', async (disabled, context) => {
    const { server, tap, environment } = context;
    const path = `/api/v1/namespaces/${environment.namespace}/configmaps`;
    const data = { large: 'é'.repeat(300_000) };
    await server.call('POST', path, { metadata: { name: 'large' }, data });
    const cluster = { server: tap.url, 'disable-compression': disabled };
    const kubeconfig = await writeKubeconfig(context, { cluster, user: { token: server.address.adminToken } });
    let socket: Socket | undefined;
    tap.before = (request) => (socket = request.socket);
    const { text } = await connect({ kubeconfig }, 60_000).send({ method: 'GET', path, ...call() });
    expect(JSON.parse(text).items[0].data).toEqual(data);
    expect(socket!.bytesWritten > 60_000).toBe(disabled);
  });

  test('gets an error, and no short list, from a compressed reply that is cut off', async ({ tap, observe }) => {
    const body = gzipSync(JSON.stringify({ kind: 'ClusterList', items: [], metadata: {} })).subarray(0, -4);
    tap.before = (_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(body);
    await expect(observe()).rejects.toThrow(/gave no usable answer/);
  });
}
