// The built product, from its HTTP API down to a real API server.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { objectName } from '../../src/cores/cluster-api/objects.js';
import { accepted, type Api, eventually, expectProblem, story } from '../support/api.js';
import type { CapiController } from '../support/capi-controller.js';
import { type CapiEnvironment, createEnvironment, startManagementCluster } from '../support/capi-environment.js';
import type { KubeServer } from '../support/kube-server.js';
import { createStack, type Stack } from '../support/stack.js';

let server: KubeServer;
let environment: CapiEnvironment;
let capi: CapiController;
let stack: Stack;
let http: Api;
let stopController: () => Promise<void>;

beforeAll(async () => {
  server = await startManagementCluster();
  environment = await createEnvironment(server);
  capi = environment.capi;
  stopController = capi.run();
  const cores = {
    lenient: { ...environment.config, timeouts: { scale: { slowing: '2s' } } },
    strict: { ...environment.config, timeouts: { scale: { slowing: '1s', pending: '1s', error: '1s' } } },
    brisk: { ...environment.config, timeouts: { scale: { slowing: '2s', pending: '2s', error: '6s' } } },
    classless: { ...environment.config, clusterClass: 'gone' },
  };
  stack = await createStack({ config: { pollInterval: '200ms', cores } });
  http = stack.http;
  await stack.start();
});

afterEach(() => void Object.assign(capi, { stall: null, stalledGroup: null }));

afterAll(async () => {
  try {
    await Promise.all([stack?.close(), stopController?.()]);
  } finally {
    await server?.close();
  }
});

const nameOf = (name: string) => objectName({ tenant: 'default', name });
const selectorOf = (name: string) => `cluster.x-k8s.io/cluster-name=${nameOf(name)}`;
const objectOf = (name: string) => capi.call('GET', `clusters/${nameOf(name)}`);

test('a size set with kubectl opens an autoscale operation, which goes slowing when the nodes do not come', async () => {
  await http.provision({ name: 'shop', groups: [{ name: 'pool', workers: 1, min: 1, max: 9, autoscaled: true }] });
  expect((await http.get('/v1/clusters/shop/kubeconfig')).body).toContain(`token: of-${nameOf('shop')}`);
  expectProblem(await http.scale('shop', { workers: 2 }), 409, /autoscaler/);
  const { spec } = await objectOf('shop');

  async function resize(pool: number) {
    const where = ['--namespace', environment.namespace, '--selector', selectorOf('shop')];
    await server.kubectl('scale', 'machinedeployments', ...where, '--replicas', String(pool));
    return eventually(async () => {
      const { operation } = await http.cluster('shop');
      expect(operation).toMatchObject({ kind: 'scale', trigger: 'autoscale', target: { pool } });
      return operation;
    });
  }

  capi.stall = 'no capacity';
  const first = await resize(4);
  await http.until(first, {
    status: 'slowing',
    progress: { ready: 1, total: 4, message: expect.stringMatching(/^no capacity \(Machines .*"pool"\)$/) },
  });

  const second = await resize(3);
  expect(second).toMatchObject({ status: 'slowing', deadlines: first.deadlines });
  expect(story(await http.until(first, 'canceled'))).toEqual([
    'processing/submitted',
    'slowing/timer',
    'canceled/superseded',
  ]);

  capi.stall = null;
  await http.until(second, 'succeeded');
  expect((await objectOf('shop')).spec).toEqual(spec);
  expect(spec.topology.workers.machineDeployments[0]).not.toHaveProperty('replicas');
  // Creating the MachineDeployment adds one generation, and so does each kubectl call.
  expect(await capi.list('machinedeployments', selectorOf('shop'))).toMatchObject([
    { metadata: { generation: 3 }, spec: { replicas: 3 } },
  ]);

  await http.until(accepted(await http.delete('shop')), 'succeeded');
  expect(await objectOf('shop')).toBeNull();
});

test('a quota error shows while the clock runs to error, and a retry replaces the Machines that never joined', async () => {
  const machines = async () => (await capi.list('machines', selectorOf('blog'))).map(({ metadata }) => metadata.name);
  await http.provision({ name: 'blog', core: 'strict', workers: 1 });
  const joined = await machines();

  capi.stall = 'Quota exceeded for instances';
  const scale = accepted(await http.scale('blog', { workers: 3 }));
  const progress = {
    ready: 1,
    total: 3,
    message: expect.stringMatching(/^Quota exceeded for instances \(.*"default"\)$/),
  };
  await http.until(scale, { status: 'error', progress });
  const before = await machines();

  accepted(await http.retry(scale));
  await http.until(scale, { attempt: 2 });
  await eventually(async () => {
    const now = await machines();
    expect([now.length, now.filter((name) => before.includes(name))]).toEqual([3, joined]);
  });
});

test("one group's scale stays in error while another's succeeds, and its retry resyncs at a size set elsewhere", async () => {
  const groups = ['gpu', 'web'].map((name) => ({ name, workers: 1 }));
  await http.provision({ name: 'lab', core: 'brisk', groups });
  Object.assign(capi, { stall: 'no GPUs', stalledGroup: 'gpu' });
  const gpu = accepted(await http.scale('lab', { group: 'gpu', workers: 2 }));
  await http.until(gpu, 'error');
  await http.until(accepted(await http.scale('lab', { group: 'web', workers: 2 })), 'succeeded');
  await eventually(async () =>
    expect(await http.cluster('lab')).toMatchObject({ status: 'error', operations: [{ id: gpu.id }] }),
  );

  const [first, second] = (await objectOf('lab')).spec.topology.workers.machineDeployments;
  const machineDeployments = [{ ...first, replicas: 4 }, second];
  await capi.call('PATCH', `clusters/${nameOf('lab')}`, { spec: { topology: { workers: { machineDeployments } } } });
  capi.stall = null;
  await eventually(async () => {
    const ready = (await capi.list('machinedeployments', selectorOf('lab'))).map(({ status }) => status.readyReplicas);
    expect(ready.sort()).toEqual([2, 4]);
    const { metadata, status } = await objectOf('lab');
    expect(status.observedGeneration).toBe(metadata.generation);
  });
  accepted(await http.retry(gpu));
  expect(story(await http.until(gpu, 'succeeded')).at(-1)).toBe('succeeded/resynced');
  expect((await objectOf('lab')).spec.topology.workers.machineDeployments).toEqual(machineDeployments);
});

test("a missing ClusterClass fails the provision with the server's message", async () => {
  const provision = accepted(await http.create({ name: 'wiki', core: 'classless', workers: 1 }));
  const { reason } = await http.until(provision, 'failed');
  const message = `clusterclasses.cluster.x-k8s.io "gone" not found in the namespace "${environment.namespace}"`;
  expect(reason).toEqual({ code: 'class-missing', message });
  expect(await objectOf('wiki')).toBeNull();
});
