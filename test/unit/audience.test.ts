// What staff, tenants and webhook endpoints see of a core's link and addresses.
import { describe, expect, test, vi } from 'vitest';
import { withAudiences } from '../../src/activities/webhook-audience.js';
import { hideAddresses } from '../../src/cores/addresses.js';
import { asSeenBy, STAFF, tenantsOf } from '../../src/cores/audience.js';
import { factsFrom } from '../../src/cores/facts.js';
import { withRedaction } from '../../src/cores/redaction.js';
import { sameObserved, snapshotOf } from '../../src/rule/observed.js';
import { Api, expectProblem } from '../support/api.js';
import { cluster, operation as opened, serve } from '../support/api-on-mocks.js';

const LINK = 'https://jobs.example/77';
const FACTS = { ready: true, groups: {} };
const DOWN = 'connect ECONNREFUSED 10.0.0.5:443';

describe('a message for a tenant', () => {
  // prettier-ignore
  test.for([
    ['The core at https://core.example:8443 did not answer within 10 s.', 'The core at [address] did not answer within 10 s.'],
    [`gave no usable answer: ${DOWN}.`, 'gave no usable answer: connect ECONNREFUSED [address].'],
    ['connect ECONNREFUSED ::1:8443, connect ETIMEDOUT fd00:1:2:3:4:5:6:7:443', 'connect ECONNREFUSED [address], connect ETIMEDOUT [address]'],
    ['dial tcp [fd00::5]:6443: i/o timeout', 'dial tcp [address]: i/o timeout'],
    ['getaddrinfo ENOTFOUND provisioner.', 'getaddrinfo ENOTFOUND [address].'],
    ['dial tcp: lookup vault on 10.96.0.10:53: no such host', 'dial tcp: lookup [address] on [address]: no such host'],
    ['Connect Timeout Error (attempted address: core:80, timeout: 10ms)', 'Connect Timeout Error (attempted address: [address], timeout: 10ms)'],
    ["Host: core. is not in the cert's altnames: DNS:a.example, IP Address:10.1.2.3", "Host: [address]. is not in the cert's altnames: DNS:[address], IP Address:[address]"],
    ['curl: (6) Could not resolve host: api.example', 'curl: (6) Could not resolve host: [address]'],
    ['curl: (7) Failed to connect to api port 443', 'curl: (7) Failed to connect to [address] port 443'],
    ['Post "https://capi-webhook.capi-system.svc:443/mutate?timeout=10s": EOF', 'Post "[address]": EOF'],
    ['db.example:5432, localhost:8080 and queue.ns.svc.cluster.local are down', '[address], [address] and [address] are down'],
    ['create the file /var/lib/dogwatch/cores/main/attempts/a/over.', 'create the file [path].'],
    ["ENOENT: no such file or directory, open '/etc/dogwatch/mgmt.yaml'", "ENOENT: no such file or directory, open '[path]'"],
    ['no route to 10.0.0…', 'no route to [address]…'],
  ])('hides the address in: %s', ([message, expected]) => expect(hideAddresses(message)).toBe(expected));

  test.for([
    'Upgrading from v1.34.3 to 1.35.0, with v1.34.3+k3s1 and v1.2.3.4.',
    'The ranges 10.0.0.0/16 and fd00:10::/56 overlap, at 2027-01-04T09:00:00Z or 09:00:00.',
    'machines.cluster.x-k8s.io "acme/shop" lacks cluster.x-k8s.io/paused, see main.tf:12 and nginx:1.25',
    'Use POST /v1/clusters/shop/scale. 3/5 nodes are ready, and/or Aws::EC2::Instance 02:42:ac:11:00:02 is not.',
    'read ECONNRESET while waiting',
  ])('keeps: %s', (message) => expect(hideAddresses(message)).toBe(message));

  test("hides a configured core's bare host name, unless that is an ordinary word", async () => {
    const places = [() => 'https://mgmt.example:6443 default', () => 'http://core', () => Promise.reject(new Error())];
    const { reword } = await tenantsOf(new Map(places.map((place, index): any => [index, { place }])));
    expect(reword('The core says that mgmt.example is full.')).toBe('The core says that [address] is full.');
  });
});

describe("a core's link", () => {
  test('is kept in its escaped form', () => {
    expect(factsFrom({ ...FACTS, link: 'HTTP://Jobs:81/a b#c' }).link).toBe('http://jobs:81/a%20b#c');
  });

  test.for([
    ...['javascript:alert(1)', 'ftp://jobs.example', '/jobs/77', 'https://', '', 7, null, { href: LINK }],
    ...[
      'https://me:pw@jobs.example',
      'https://me@jobs.example',
      `${LINK}?access_token=abc123`,
      LINK + 'x'.repeat(1000),
    ],
  ])('is ignored, and fails no read, in bad shape %#', async (link) => {
    const core = withRedaction({ observe: async () => factsFrom({ ...FACTS, link }) } as any);
    expect(await core.observe({} as any, {} as any)).toEqual(FACTS);
  });

  test('is news when it comes or goes, and not when it changes', () => {
    const read = (link?: string) => ({ snapshot: snapshotOf({ ...FACTS, link }, 0) });
    expect([sameObserved(read(), read(LINK)), sameObserved(read(LINK), read(`${LINK}8`))]).toEqual([false, true]);
  });
});

const reason = { code: 'core-unreachable', message: DOWN };
const operation = {
  ...opened,
  reason,
  progress: { ...opened.progress, message: DOWN },
  events: opened.events.map((event) => ({ ...event, reason })),
  observed: { snapshot: snapshotOf({ ...FACTS, link: LINK }, 0) },
};
const occurrences = (value: unknown) => [LINK, '10.0.0.5'].map((text) => JSON.stringify(value).split(text).length - 1);

describe('the API', () => {
  async function open(core = {}) {
    const tokens = ['acme', '*'].map((tenant) => ({
      name: 'a',
      tenant,
      role: 'operator',
      secret: tenant,
      requestsPerMinute: 99,
    }));
    const { api, service } = await serve(core, { tokens });
    const whole = { ...cluster, link: LINK, operation, operations: [operation] };
    for (const method of ['submit', 'operation', 'retry', 'cancel']) service[method].mockResolvedValue(operation);
    for (const method of ['cluster', 'refresh']) service[method].mockResolvedValue(whole);
    service.clusters.mockResolvedValue({ items: [whole], nextCursor: null });
    service.operations.mockResolvedValue({ items: [operation], nextCursor: null });
    const [tenant, staff] = tokens.map(({ secret }) => new Api(api.url, { authorization: `Bearer ${secret}` }));
    return { tenant, staff: staff.forTenant('acme') };
  }

  test('shows links and addresses to staff, and to a tenant in no read, list or answer to a write', async () => {
    const { tenant, staff } = await open();
    const ask = async (api: Api) => {
      const reads = ['/v1/clusters', '/v1/clusters/shop', '/v1/operations', `/v1/operations/${operation.id}`];
      const writes = [api.refresh('shop'), api.delete('shop'), api.retry(operation), api.cancel(operation)];
      return (await Promise.all([...reads.map(api.get), ...writes])).map(
        ({ status, body }) => status < 300 && occurrences(body),
      );
    };
    const [ofCluster, ofOperation] = [
      [3, 6],
      [1, 3],
    ];
    expect(await ask(staff)).toEqual([
      ofCluster,
      ofCluster,
      ofOperation,
      ofOperation,
      ofCluster,
      ...Array(3).fill(ofOperation),
    ]);
    expect(await ask(tenant)).toEqual(Array(8).fill([0, 0]));
    expect(await staff.cluster('shop')).toMatchObject({ link: LINK, operation: { link: LINK } });
  });

  test("hides the address in a tenant's problem, but not in its kubeconfig or its own mistake", async () => {
    const kubeconfig = vi.fn().mockRejectedValue(new Error(DOWN));
    const { tenant, staff } = await open({ kubeconfig });
    const path = '/v1/clusters/shop/kubeconfig';
    expectProblem(await tenant.get(path), 503, /connect ECONNREFUSED \[address]$/);
    expectProblem(await staff.get(path), 503, DOWN);
    kubeconfig.mockResolvedValue('server: https://10.0.0.9:6443\n');
    expect(await tenant.read(path)).toBe('server: https://10.0.0.9:6443\n');
    expectProblem(await tenant.get('/api/clusters'), 404, 'no route /api/clusters');
    expectProblem(await tenant.create({ name: 'shop', workers: 1, '10.0.0.1': 1 }), 400, '10.0.0.1');
  });
});

test("a tenant's own data stays, whatever its names", async () => {
  const parameters = { link: LINK, message: DOWN, observed: { snapshot: { link: LINK } } };
  const own = {
    version: '1.2.3.4',
    target: { link: 1, message: 2 },
    change: { parameters },
    groups: [{ name: 'link', parameters }],
  };
  expect([asSeenBy(await tenantsOf(new Map()), own), asSeenBy(STAFF, own)]).toEqual([own, own]);
});

test('no webhook has a link, and an endpoint with a tenant gets no address', async () => {
  const post = vi.fn().mockResolvedValue(204);
  const endpoints = withAudiences(
    [undefined, 'acme'].map((tenant): any => ({ tenant, post })),
    new Map(),
  );
  for (const endpoint of endpoints) await endpoint.post({ tenant: 'acme', event: operation.events[0], operation });
  expect(post.mock.calls.map(occurrences)).toEqual([
    [0, 4],
    [0, 0],
  ]);
});
