// The whole product, with the documented Role, changes groups and upgrades clusters. Each test has its own cluster.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MAX_SIZE, MIN_SIZE } from '../../src/cores/cluster-api/objects.js';
import { accepted, eventually, type Reply, story } from '../support/api.js';
import { CLASS, VERSION } from '../support/controllers/cluster-objects.js';
import { type CapiNamespace, createCapiNamespace, untilReconciled } from '../support/controllers/namespace.js';
import { createStack } from '../support/stack.js';
import { type Subject, subjectIn } from './subject.js';

const NEXT = 'v1.35.0';

const [ns, hasty] = await Promise.all([createCapiNamespace(), createCapiNamespace()]);
const timeouts = { upgrade: { slowing: '5s', pending: '5s', error: '35s' } };
const stack = await createStack({
  config: {
    pollInterval: '2s',
    cores: {
      main: { ...ns.config, discover: true },
      hasty: { ...hasty.config, discover: true, timeouts },
    },
  },
});
afterAll(() => Promise.all([stack.close(), ns.close(), hasty.close()]));

/** Adds the worker class "gpu", and the variable "accelerator", which becomes an argument of its kubelets. */
async function addGpuClass() {
  const { spec } = await ns.call('GET', `clusterclasses/${CLASS}`);
  const [worker] = spec.workers.machineDeployments;
  const { apiVersion, kind } = worker.bootstrap.templateRef;
  const selector = { apiVersion, kind, matchResources: { machineDeploymentClass: { names: ['gpu'] } } };
  const path = '/spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/-';
  const valueFrom = { template: '{ name: node-labels, value: "accelerator={{ .accelerator }}" }' };
  await ns.call('PATCH', `clusterclasses/${CLASS}`, {
    spec: {
      workers: { machineDeployments: [worker, { ...worker, class: 'gpu' }] },
      variables: [{ name: 'accelerator', required: false, schema: { openAPIV3Schema: { type: 'string' } } }],
      patches: [{ name: 'gpu', definitions: [{ selector, jsonPatches: [{ op: 'add', path, valueFrom }] }] }],
    },
  });
  await untilReconciled(async () => {
    const { metadata, status } = await ns.call('GET', `clusterclasses/${CLASS}`);
    expect(status.observedGeneration).toBe(metadata.generation);
  });
}

beforeAll(async () => {
  await addGpuClass();
  await Promise.all([
    ns.createCluster('shop', { groups: { web: 0 } }),
    ns.createCluster('lab', { groups: { auto: 1 } }),
    hasty.createCluster('slow', { groups: { web: 1 } }),
    stack.start(),
  ]);
});

/** Sends an order again after a 503, which a busy machine causes now and then. */
async function submit(send: (key: string) => Promise<Reply>) {
  const key = randomUUID();
  const reply = await eventually(async () => {
    const answer = await send(key);
    expect(answer.status).not.toBe(503);
    return answer;
  });
  return accepted(reply);
}

/** Waits until discovery shows the cluster as running. */
async function discovered(home: CapiNamespace, name: string) {
  const api = stack.http.forTenant(home.namespace);
  const matching = (read: () => Promise<any>, wanted: object) =>
    untilReconciled(async () => {
      const now = await read();
      expect(now, JSON.stringify(now)).toMatchObject(wanted);
      return now;
    });
  const untilCluster = (wanted: object) => matching(() => api.cluster(name), wanted);
  const until = (operation, wanted: object) => matching(() => api.operation(operation), wanted);
  await untilCluster({ status: 'running', health: 'ok', operations: [] });
  return {
    ...{ api, until, untilCluster, subject: subjectIn(home, name, { adopted: true }) },
    succeeded: (operation) => until(operation, { status: 'succeeded' }),
    setGroup: (group: string, json: object) => submit((key) => api.setGroup(name, group, json, key)),
    removeGroup: (group: string) => submit((key) => api.removeGroup(name, group, { key })),
    upgrade: (version: string) => submit((key) => api.upgrade(name, { version }, key)),
  };
}

async function versionsOf({ machines }: Subject) {
  return [...(await machines('control-plane')), ...(await machines())].map(({ spec }) => spec.version);
}

test.concurrent('a group is added, changed, upgraded with its cluster, and removed', async () => {
  const { api, until, untilCluster, succeeded, subject, setGroup, removeGroup, upgrade } = await discovered(ns, 'shop');
  const kubelets = () => ns.kubectl('get', 'kubeadmconfigs', '--selector=cluster.x-k8s.io/cluster-name=shop', '-ojson');
  const gpu = (variables: object) => ({ workers: 1, parameters: { class: 'gpu', variables } });

  const before = (await ns.call('GET', subject.path)).spec;
  const reason = { code: 'rejected', message: expect.stringContaining('typo') };
  await until(await setGroup('gpu', gpu({ typo: 1 })), { status: 'failed', reason });
  expect((await ns.call('GET', subject.path)).spec).toEqual(before);
  await succeeded(await setGroup('gpu', { ...gpu({ accelerator: 'a100' }), max: 2 }));
  expect(await kubelets()).toContain('accelerator=a100');

  const first = await subject.names();
  for (const settings of [{ max: 3 }, { autoscaled: true }, { max: 4 }, { autoscaled: false }]) {
    await succeeded(await setGroup('gpu', settings));
    await untilCluster({ groups: [{ name: 'web' }, { name: 'gpu', ready: 1, ...('max' in settings && settings) }] });
    expect(await subject.names()).toEqual(first);
  }

  await succeeded(await setGroup('gpu', gpu({ accelerator: 'h100' })));
  expect(await subject.machines()).toMatchObject([{ metadata: { name: expect.not.stringMatching(first[0]) } }]);
  expect(await kubelets()).toContain('accelerator=h100');

  const done = await succeeded(await upgrade('1.35.0'));
  expect(done).toMatchObject({
    fromVersion: VERSION,
    progress: { ready: 1, controlPlane: { upToDate: 1, total: 1 } },
  });
  expect(await versionsOf(subject)).toEqual([NEXT, NEXT]);

  const scale = await submit((key) => api.scale('shop', { group: 'web', workers: 1 }, key));
  await Promise.all([succeeded(scale), succeeded(await removeGroup('gpu'))]);
  expect(await versionsOf(subject)).toEqual([NEXT, NEXT]);
  expect(await ns.list('machinedeployments', 'shop')).toHaveLength(1);
  await untilCluster({ version: NEXT, health: 'ok', operations: [], groups: [{ name: 'web', ready: 1 }] });
  const { items } = await api.read('/v1/operations?cluster=shop');
  expect(items.filter(({ kind, trigger }) => kind !== 'provision' && trigger !== 'manual')).toEqual([]);
});

test.concurrent('a stalled upgrade reaches error, names its Machine, and Retry replaces only that', async () => {
  const { api, until, untilCluster, succeeded, subject, upgrade } = await discovered(hasty, 'slow');
  await hasty.holdMachines('slow');
  const serving = await subject.names();
  const operation = await upgrade(NEXT);
  let stalled = await until(operation, { status: 'error' });
  expect(story(stalled).slice(1)).toEqual(['slowing/timer', 'pending/timer', 'error/timer']);
  // The control plane alone may outlast these short deadlines.
  while (!stalled.progress.message.includes(`Machine ${await subject.stuckMachine(NEXT)} `)) {
    accepted(await api.retry(operation));
    stalled = await until(operation, { status: 'error', attempt: stalled.attempt + 1 });
  }
  expect(stalled.progress).toMatchObject({ ready: 0, total: 2, wanted: 1, controlPlane: { upToDate: 1, total: 1 } });
  await untilCluster({ status: 'error', version: VERSION, desiredVersion: NEXT });

  const [stuck, controlPlane] = [await subject.stuckMachine(NEXT), await subject.names('control-plane')];
  await hasty.releaseMachines('slow', 'workers', { onlyNew: true });
  accepted(await api.retry(operation));
  await untilReconciled(async () => expect(await subject.observe()).toMatchObject({ ready: true, version: NEXT }));
  // On a busy machine the replacement outlasts the deadlines too, and a further Retry only resyncs.
  const ended = await until(operation, { status: expect.stringMatching(/succeeded|error/) });
  if (ended.status === 'error') accepted(await api.retry(operation));
  await succeeded(operation);
  const deleted = (await hasty.writes())
    .filter((line) => line.startsWith('delete'))
    .map((line) => line.split('/').at(-1));
  expect(deleted).toContain(stuck);
  expect(deleted.filter((name) => [...serving, ...controlPlane].includes(name!))).toEqual([]);
  expect([await subject.names('control-plane'), await versionsOf(subject)]).toEqual([controlPlane, [NEXT, NEXT]]);
});

test.concurrent(
  'an upgrade by kubectl and an autoscale during it are followed, and the last group may go',
  async () => {
    const { until, untilCluster, succeeded, subject, removeGroup } = await discovered(ns, 'lab');
    await ns.holdMachines('lab', 'control-plane');
    const metadata = { annotations: { [MIN_SIZE]: '1', [MAX_SIZE]: '5' } };
    const value = { class: 'default-worker', name: 'auto', metadata };
    await subject.patchTopology({ op: 'replace', path: '/workers/machineDeployments/0', value });
    const deployment = await untilReconciled(async () => {
      const [found] = await ns.list('machinedeployments', 'lab');
      expect(found).toMatchObject({ metadata });
      return found.metadata.name;
    });

    await subject.patchTopology({ op: 'replace', path: '/version', value: NEXT });
    const { operation } = await untilCluster({ operation: { kind: 'upgrade', trigger: 'external', version: NEXT } });
    const message = expect.stringContaining(
      `(Machine ${await subject.stuckMachine(NEXT, 'control-plane')} of the control`,
    );
    await until(operation, { progress: { ready: 0, controlPlane: { upToDate: 0, total: 2 }, message } });

    await ns.kubectl('scale', 'machinedeployment', deployment, '--replicas=2');
    const { operations } = await untilCluster({ operations: [{}, {}] });
    const scale = operations.find(({ kind }) => kind === 'scale');
    expect(scale).toMatchObject({ trigger: 'autoscale', target: { auto: 2 } });
    await ns.releaseMachines('lab', 'control-plane');
    await Promise.all([succeeded(scale), succeeded(operation)]);
    expect(await versionsOf(subject)).toEqual([NEXT, NEXT, NEXT]);
    expect((await ns.writes()).filter((line) => line.includes('/lab'))).toEqual([]);

    await succeeded(await removeGroup('auto'));
    await untilCluster({ status: 'running', health: 'ok', groups: [], operations: [] });
  },
);
