// The rendered pods as processes, on a Temporal dev server behind TLS and an API key. The tests run in order.
import { existsSync } from 'node:fs';
import { once } from 'node:events';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { request } from 'undici';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { ATTRIBUTE_NAMES, OPTIONAL_ATTRIBUTES } from '../../src/temporal/namespace.js';
import { startTlsProxy } from '../install/tls-proxy.js';
import { accepted, Api, eventually } from '../support/api.js';
import { createDevTemporal, untilServing } from '../support/temporal-server.js';
import { MONITORING, named, render, scratch, selects, valuesWith } from './helm.js';
import { ENTRYPOINT, podProcess } from './pod-process.js';

const temporal = await createDevTemporal(
  [...ATTRIBUTE_NAMES, ...OPTIONAL_ATTRIBUTES.map(({ name }) => name)].flatMap((name) => [
    '--search-attribute',
    `${name}=Keyword`,
  ]),
);
temporal.server.start();
afterAll(() => temporal.server.kill());
await untilServing(temporal.address);
const proxy = await startTlsProxy({ dir: scratch, target: temporal.address, apiKey: 'key-for-temporal' });
afterAll(proxy.close);

const secrets = {
  temporal: { key: 'key-for-temporal' },
  'temporal-tls': {
    'ca.crt': await readFile(join(scratch, 'ca.pem'), 'utf8'),
    'tls.crt': await readFile(join(scratch, 'tls.pem'), 'utf8'),
    'tls.key': await readFile(join(scratch, 'tls.key'), 'utf8'),
  },
  tokens: { portal: 'token-of-the-portal', viewer: 'token-of-the-viewer' },
  hooks: { secret: Buffer.from('a secret that signs the webhooks').toString('base64') },
  cloud: { key: 'key-for-the-cloud' },
};

const posts: { body: string; headers: any }[] = [];
const receiver = createServer(async (post, response) => {
  posts.push({ body: await text(post), headers: post.headers });
  response.end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
afterAll(() => void receiver.close());

const VALUES = {
  ...MONITORING,
  listenAddress: '127.0.0.1',
  temporal: { address: proxy.settings.TEMPORAL_ADDRESS },
  env: {
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/secrets/temporal-tls/ca.crt',
    TEMPORAL_TLS_CLIENT_CERT_PATH: '/secrets/temporal-tls/tls.crt',
    TEMPORAL_TLS_CLIENT_KEY_PATH: '/secrets/temporal-tls/tls.key',
  },
  secretEnv: { TEMPORAL_API_KEY: { name: 'temporal', key: 'key' } },
  secretFiles: ['temporal-tls'],
  api: { env: { CLOUD_KEY: '' }, secretFiles: ['tokens'], secretEnv: { VIEWER: { name: 'tokens', key: 'viewer' } } },
  worker: { secretEnv: { HOOK_SECRET: { name: 'hooks', key: 'secret' }, CLOUD_KEY: { name: 'cloud', key: 'key' } } },
  files: {
    'start.sh': '#!/bin/sh\necho "Using $CLOUD_KEY"\nwhile [ -e /data/hold ]; do sleep 0.1; done\ntouch built\n',
    'observe.sh': `#!/bin/sh\n[ -e built ] && echo '{"ready":true,"groups":{"web":{"ready":3,"total":3}}}' || echo null\n`,
  },
};
const CONFIG = {
  pollInterval: '200ms',
  oidc: undefined,
  // The first core is the default, although it is the last by name.
  cores: {
    scripts: { type: 'command', start: ['./start.sh'], observe: ['./observe.sh'], env: ['CLOUD_KEY'] },
    another: { type: 'command', observe: ['./observe.sh'], readOnly: true },
  },
  tokens: [
    { name: 'portal', tenant: '*', role: 'operator', tokenFile: '/secrets/tokens/portal' },
    { name: 'viewer', role: 'viewer', tokenEnv: 'VIEWER' },
  ],
  webhooks: [{ url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`, secretEnv: 'HOOK_SECRET' }],
};

const objects = await render(valuesWith(VALUES, CONFIG));
const podOf = (name: string, from = objects) => podProcess(named(from, 'Deployment', name), { objects: from, secrets });
const [api, worker] = [await podOf('dogwatch-api'), await podOf('dogwatch-worker')];
const hold = worker.local('/data/hold');
afterAll(async () => {
  await rm(hold, { force: true });
  await Promise.all([api.stop(), worker.stop()]);
});

const apiUrl = api.url(named(objects, 'Service', 'dogwatch-api').spec.ports[0].targetPort);
const portal = new Api(apiUrl, { authorization: `Bearer ${secrets.tokens.portal}` }).forTenant('default');
const viewer = new Api(apiUrl, { authorization: `Bearer ${secrets.tokens.viewer}` });
const cluster = (name: string) => ({ name, groups: [{ name: 'web', workers: 3 }] });
const untilProbesPass = (pod) => eventually(async () => expect(await pod.probes(), pod.output).not.toContain(false));

test('the pods pass their probes, and provision a cluster with the secrets that they refer to', async () => {
  for (const pod of [api, worker]) pod.start();
  for (const pod of [api, worker]) await untilProbesPass(pod);
  expect((await new Api(apiUrl).get('/v1/clusters')).status).toBe(401);

  const operation = await portal.provision(cluster('shop'));
  expect(await viewer.cluster('shop')).toMatchObject({ status: 'running', core: 'scripts' });
  // The API reads the log from the volume that it shares with the Temporal worker.
  await eventually(async () =>
    expect(JSON.stringify(await portal.read(`/v1/operations/${operation.id}/logs`))).toContain('Using [CLOUD_KEY]'),
  );
  await eventually(() => expect(posts).not.toEqual([]));
  new Webhook(secrets.hooks.secret).verify(posts[0].body, posts[0].headers);
  expect(proxy.keyless).toEqual([]);
});

const NOTES = 'deploy/chart/templates/NOTES.txt';

/** The command that the file has `kubectl exec` run in a component's pod. */
async function commandIn(file: string, component: string) {
  const command = new RegExp(`-${component} -- \\\\\n\\s*(.*)`).exec(await readFile(file, 'utf8'))![1].split(' ');
  expect(command.slice(0, ENTRYPOINT.length)).toEqual(ENTRYPOINT);
  return command;
}

test("the check that the chart's notes suggest passes in a Temporal worker's pod", async () => {
  const { all, exitCode } = await worker.exec(await commandIn(NOTES, 'worker'));
  expect(exitCode, all).toBe(0);
});

test('the ServiceMonitor finds every metric and label of the dashboard and of the alerts', async () => {
  const { selector, endpoints } = named(objects, 'ServiceMonitor', 'dogwatch-worker').spec;
  const services = objects.filter(
    (one) => one.kind === 'Service' && selects(selector.matchLabels, one.metadata.labels),
  );
  expect(services).toHaveLength(1);
  expect(selects(services[0].spec.selector, worker.labels)).toBe(true);
  const { targetPort } = services[0].spec.ports.find(({ name }) => name === endpoints[0].port);

  const { panels, templating } = JSON.parse(named(objects, 'ConfigMap', 'dogwatch-grafana').data['dogwatch.json']);
  const { groups } = named(objects, 'PrometheusRule', 'dogwatch-alerts').spec;
  const queries: string[] = [
    ...panels.flatMap(({ targets }) => targets.map(({ expr }) => expr)),
    ...templating.list.filter(({ type }) => type === 'query').map(({ query }) => query),
    ...groups.flatMap(({ rules }) => rules.map(({ expr }) => expr)),
  ];
  await eventually(async () => {
    const scraped = await (await fetch(worker.url(targetPort) + endpoints[0].path)).text();
    for (const query of queries) {
      const metrics = query.match(/\b(dogwatch|process|nodejs)_\w+/g);
      expect(metrics, query).not.toBeNull();
      const samples = metrics!.flatMap((metric) => {
        const found = scraped.match(new RegExp(`^${metric}[{ ].*`, 'gm'));
        expect(found, metric).not.toBeNull();
        return found;
      });
      const labels = [...query.matchAll(/(\w+)(?:=~?|!=)"|by \((.*?)\)/g)].flatMap(
        ([, one, by]) => one ?? by.split(', '),
      );
      // Prometheus adds these three to every sample.
      for (const label of labels.filter((one) => !['namespace', 'job', 'instance'].includes(one))) {
        expect(samples.join('\n'), query).toMatch(new RegExp(`[{,]${label}="`));
      }
    }
  });
});

test("a Temporal worker's pod stops working at SIGTERM, and stays until its start program has ended", async () => {
  await writeFile(hold, '');
  const { id } = accepted(await portal.create(cluster('wiki')));
  await eventually(async () =>
    expect(JSON.stringify(await portal.read(`/v1/operations/${id}/logs`))).toContain('Using'),
  );

  const stopped = worker.stop();
  // The script sleeps only once the worker has ended, and only while it finds a program.
  await eventually(async () => expect(await worker.children()).toMatch(/^sleep/));
  expect(await worker.probes()).toEqual([false, false, false]);
  await rm(hold);
  expect(await stopped).toBe(0);
  const { id: clusterId } = await viewer.cluster('wiki');
  expect(existsSync(worker.local(`/data/cores/scripts/clusters/${clusterId}/work/built`))).toBe(true);
});

test('with no Temporal worker, the API passes its probes, and serves the console and reads', async () => {
  await eventually(async () => expect((await portal.get('/readyz')).status).toBe(503));
  expect(await api.probes()).toEqual([true, true, true]);
  expect((await fetch(apiUrl)).headers.get('content-type')).toContain('text/html');
  expect((await viewer.read('/v1/clusters')).items).toHaveLength(2);
});

test("the recovery pod runs the manual's command with a Temporal worker's secrets and state folder", async () => {
  const recovery = await podOf(
    'dogwatch-recovery',
    await render(valuesWith({ ...VALUES, restore: 'recover' }, CONFIG)),
  );
  onTestFinished(async () => void (await recovery.stop()));
  recovery.start();
  const command = await commandIn('docs/operating/kubernetes.md', 'recovery');
  expect(await commandIn(NOTES, 'recovery')).toEqual(command);

  // This cluster's program ended after the Temporal worker had, so only the state folder knows that it stands.
  const { all, stdout, exitCode } = await recovery.exec(command);
  expect(exitCode, all).toBe(0);
  expect(stdout).toMatch(/wiki +succeeded/);
  expect(recovery.running).toBe(true);
  expect(await recovery.stop()).toBe(0);
});

test("a Temporal worker's pod ends with the exit code of a worker that cannot start", async () => {
  const broken = await podOf('dogwatch-worker', await render(valuesWith(VALUES, { ...CONFIG, pollInterval: 'often' })));
  broken.start();
  await eventually(() => expect(broken.running).toBe(false));
  expect(await broken.stop()).toBeGreaterThan(0);
  expect(broken.output).toContain('pollInterval');
});

test('with api.allowAnonymous, the API serves the names of its Service and its Ingress, and no other', async () => {
  const values = {
    ...VALUES,
    api: { ...VALUES.api, allowAnonymous: true, allowHosts: ['proxy.example'] },
    ingress: { enabled: true, host: 'dogwatch.example' },
  };
  const open = await podOf('dogwatch-api', await render(valuesWith(values, { ...CONFIG, tokens: [] })));
  onTestFinished(async () => void (await open.stop()));
  open.start();
  await untilProbesPass(open);
  const statusAs = async (host: string) => {
    const { statusCode, body } = await request(`${open.url('http')}/v1/session`, { headers: { host } });
    await body.dump();
    return statusCode;
  };
  for (const host of ['dogwatch-api', 'dogwatch-api.ops.svc', 'dogwatch.example', 'proxy.example']) {
    expect(await statusAs(host), host).toBe(200);
  }
  expect(await statusAs('other.example')).toBe(403);
});
