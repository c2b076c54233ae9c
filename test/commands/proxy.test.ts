// A deployment that reaches everything through HTTPS_PROXY. Only the proxy knows the ".test" names.
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect, type Server } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { execa } from 'execa';
import { SignJWT } from 'jose';
import { afterAll, expect, test } from 'vitest';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import { eventually } from '../support/api.js';
import { proxyVariables, startHttpProxy } from '../support/http-proxy.js';
import { newKey } from '../support/identity-provider.js';
import { startScriptedCore } from '../support/scripted-core.js';
import { createStack, MAIN } from '../support/stack.js';

const HOSTS = ['api.test', 'core.test', 'hooks.test', 'slack.test', 'sso.test', 'keys.test', 'kube.test'];
const ISSUER = 'https://sso.test';
const portOf = (url: string) => Number(url.split(':').at(-1));
async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as any).port;
}

const routes: Record<string, number> = {};
const [proxy, core, key] = await Promise.all([startHttpProxy(routes), startScriptedCore(), newKey()]);
const env: Record<string, string> = {
  ...proxyVariables({ HTTPS_PROXY: proxy.url }),
  TEMPORAL_ADDRESS: 'temporal.test:7233',
  HOOK: 'c2VjcmV0',
};
const config = {
  pollInterval: '100ms',
  cores: { main: { type: 'http', url: 'https://core.test' } },
  oidc: { issuer: ISSUER, audience: 'dogwatch' },
  webhooks: [
    { url: 'https://hooks.test/', secretEnv: 'HOOK' },
    { url: 'https://slack.test/', format: 'slack' },
  ],
};
const stack = await createStack({ config, env });
const [keyFile, certFile] = [join(stack.dir, 'tls.key'), join(stack.dir, 'tls.pem')];
for (const part of [stack.api, stack.worker]) part.env.NODE_EXTRA_CA_CERTS = certFile;
await execa('openssl', [
  ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '1', '-subj', '/CN=test'],
  ...['-keyout', keyFile, '-out', certFile, '-addext', `subjectAltName=${HOSTS.map((host) => `DNS:${host}`)}`],
]);

/** The hosts that were called, other than the API and the core. */
const served: string[] = [];
const others = createServer(({ headers }, response) => {
  served.push(headers.host!);
  const { kty, n, e, kid } = key.jwk;
  const body = { issuer: ISSUER, jwks_uri: 'https://keys.test/', keys: [{ kty, n, e, kid }] };
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
});
const othersPort = await listen(others);
const backends = { 'api.test': portOf(stack.http.url), 'core.test': portOf(core.url) };
const tls = createTlsServer({ key: await readFile(keyFile), cert: await readFile(certFile) }, (socket) => {
  pipeline(socket, connect(backends[socket.servername as string] ?? othersPort, '127.0.0.1'), socket, () => {});
});
const tlsPort = await listen(tls);
for (const host of HOSTS) routes[`${host}:443`] = tlsPort;
routes[env.TEMPORAL_ADDRESS] = portOf(stack.address);

afterAll(async () => {
  await stack.close();
  await core.close();
  for (const server of [proxy, tls, others]) server.close();
});

const dogwatch = (args: string[], variables = {}) =>
  execa(process.execPath, [MAIN, ...args], {
    cwd: stack.dir,
    env: { ...stack.worker.env, ...variables },
    extendEnv: false,
    all: true,
    reject: false,
  });

test('the CLI, the API, the Temporal worker, a core, OIDC and webhooks all go through the proxy', async () => {
  await stack.start();
  const DOGWATCH_TOKEN = await new SignJWT({ sub: 'ann', tenant: 'acme', role: 'operator' })
    .setProtectedHeader({ alg: key.alg, kid: key.kid })
    .setIssuer(ISSUER)
    .setAudience('dogwatch')
    .setExpirationTime('1h')
    .sign(key.privateKey);
  const variables = { DOGWATCH_URL: 'https://api.test', DOGWATCH_TOKEN, HTTPS_PROXY: '', https_proxy: proxy.url };
  const { exitCode, all } = await dogwatch(['create', 'shop', '--workers', '1', '--wait'], variables);
  expect(exitCode, all).toBe(0);
  await eventually(() =>
    expect([...new Set(served)].sort()).toEqual(['hooks.test', 'keys.test', 'slack.test', 'sso.test']),
  );
  for (const { output } of [stack.api, stack.worker]) expect(output).not.toContain('s3cret');
});

test("check takes both of the worker's routes to Temporal, and reaches a management cluster as kubectl would", async () => {
  const kubeconfig = {
    clusters: [{ name: 'it', cluster: { server: 'https://kube.test', 'certificate-authority': certFile } }],
    contexts: [{ name: 'it', context: { cluster: 'it' } }],
    'current-context': 'it',
  };
  const cores = { ...config.cores, capi: { type: 'cluster-api', kubeconfig: './mgmt.yaml', clusterClass: 'quick' } };
  await writeFile(join(stack.dir, 'mgmt.yaml'), JSON.stringify(kubeconfig));
  await writeFile(join(stack.dir, 'check.yaml'), JSON.stringify({ ...config, cores }));
  proxy.calls.length = 0;
  const { stdout } = await dogwatch(['check', '--config', 'check.yaml']);
  expect(stdout).toContain(`ok    Temporal: temporal.test:7233, through the proxy ${proxy.host}, answers`);
  for (const subject of ['Temporal worker', 'oidc', 'core main']) expect(stdout).toContain(`ok    ${subject}:`);
  expect(proxy.calls.filter((call) => call.includes('temporal.test')).length).toBeGreaterThanOrEqual(2);
  expect(served).toContain('kube.test');
  expect(stdout).not.toContain('s3cret');
});

test('check fails, and names the proxy, when the proxy refuses the tunnel', async () => {
  const { stdout } = await dogwatch(['check'], { HTTPS_PROXY: proxy.host });
  expect(stdout).toContain(`FAIL  Temporal: temporal.test:7233, through the proxy ${proxy.host}, does not answer`);
});

test('dogwatch dev and its sandbox stay on loopback, which the proxy would refuse', async ({ onTestFinished }) => {
  await stack.kill();
  const variables = { http_proxy: proxy.url, https_proxy: proxy.url };
  const dev = dogwatch(['dev', '--port', '0', '--speed', '600', '--data-dir', 'dev'], {
    ...variables,
    DOGWATCH_TEMPORAL: await findTemporal(),
  });
  onTestFinished(async () => void (dev.kill('SIGINT'), await dev));
  let output = '';
  dev.all.on('data', (chunk) => (output += chunk));
  const DOGWATCH_URL = await eventually(() => {
    const [, url] = /API\s+(http:\/\/127\.0\.0\.1:\d+)/.exec(output) ?? [];
    expect(url, output).toBeDefined();
    return url;
  });
  const created = await dogwatch(['create', 'shop', '--workers', '1', '--wait'], { ...variables, DOGWATCH_URL });
  expect(created.exitCode, created.all).toBe(0);
});
