// The whole product, pointed at clusters that kubectl made before it started, with a read-only login. The tests run in
// order, and each leaves the fleet as the next one expects it.
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { judge } from '../../src/rule/judge.js';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { createCapiNamespace, untilReconciled } from '../support/controllers/namespace.js';
import { createStack, MAIN } from '../support/stack.js';

const [watched, owned] = await Promise.all([createCapiNamespace({ readOnly: true }), createCapiNamespace()]);
const QUICK = { slowing: '4s', pending: '4s', error: '4s' };
const stack = await createStack({
  ownTemporal: true,
  config: {
    pollInterval: '1s',
    cores: {
      watched: { ...watched.config, discover: true, timeouts: { provision: QUICK, scale: { ...QUICK, error: '20s' } } },
      owned: { ...owned.config, discover: true },
    },
  },
});
afterAll(() => Promise.all([stack.close(), watched.close(), owned.close()]));
const [api, acme] = [stack.http.forTenant(watched.namespace), stack.http.forTenant('acme')];

const scale = (deployment: string, replicas: number) =>
  watched.kubectl('scale', 'machinedeployment', deployment, '--replicas', String(replicas));
const opened = async (name: string, operation: object) => (await api.untilCluster(name, { operation })).operation;

async function fleet() {
  const { items } = await stack.http.read('/v1/clusters');
  return Object.fromEntries(items.map(({ tenant, name, status }) => [`${tenant}/${name}`, status]));
}

async function unjoinedMachine(cluster: string) {
  const machines = await watched.list('machines', cluster);
  const isWorker = ({ metadata }) => !('cluster.x-k8s.io/control-plane' in metadata.labels);
  return machines.find((machine) => isWorker(machine) && !machine.status?.nodeRef).metadata.name;
}

test('dogwatch discover lists the clusters, and names the Machine that holds up the stuck one', async () => {
  await watched.holdMachines('stuck', 'workers');
  await Promise.all([
    watched.createCluster('classy', { groups: { web: 1 } }),
    watched.createCluster('plain', { withClass: false, groups: { web: 1, auto: 1 } }),
    watched.createCluster('stuck', { groups: { web: 1 } }),
  ]);
  const bounds = ['min-size=1', 'max-size=9'].map(
    (each) => `cluster.x-k8s.io/cluster-api-autoscaler-node-group-${each}`,
  );
  await watched.kubectl('annotate', 'machinedeployment', 'plain-auto', ...bounds);
  await Promise.all([watched.untilAvailable('classy', 2), watched.untilAvailable('plain', 3)]);

  await untilReconciled(async () => {
    const { stdout } = await execa(process.execPath, [MAIN, 'discover', '--config', stack.configFile]);
    expect(stdout).toMatch(/stuck +error[^]*classy +running[^]*plain +running/);
    expect(stdout).toContain(await unjoinedMachine('stuck'));
  });
});

test('discovery shows them all, and the stuck one in error with its cause', async () => {
  await stack.start();
  const { operation } = await api.untilCluster('stuck', { status: 'error' });
  expect(operation).toMatchObject({ kind: 'provision', trigger: 'external', reason: { code: 'timeout' } });
  expect(operation.progress.message).toContain(await unjoinedMachine('stuck'));
  await api.untilCluster('classy', { status: 'running', health: 'ok', groups: [{ name: 'web', ready: 1 }] });
  await api.untilCluster('plain', { status: 'running', health: 'ok', externalId: `${watched.namespace}/plain` });
  expectProblem(await api.delete('classy'), 409, /readOnly/);
  // It comes up while the next tests run.
  accepted(await acme.create({ name: 'shop', workers: 1, core: 'owned' }));
});

test('a kubectl scale opens an operation that goes slowing while machines are slow, and resyncs', async () => {
  await watched.holdMachines('plain', 'workers');
  await scale('plain-web', 2);
  const operation = await opened('plain', { trigger: 'external', target: { 'plain-web': 2 }, addedWorkers: 1 });
  expect(story(await api.until(operation, 'error'))).toContain('slowing/timer');
  await watched.releaseMachines('plain', 'workers');
  const goal = { kind: 'scale', target: operation.target, token: '' } as const;
  const cluster = { id: `${watched.namespace}/plain`, tenant: watched.namespace, name: 'plain' };
  const core = watched.open();
  await untilReconciled(async () => {
    const facts = await core.observe(cluster, { resync: true, signal: AbortSignal.timeout(60_000) });
    expect(judge(facts, goal, true).verdict).toBe('matches');
  });
  accepted(await api.retry(operation));
  expect(story(await api.until(operation, 'succeeded')).at(-1)).toBe('succeeded/resynced');
});

test('a stalled scale-up that Cluster Autoscaler keeps taking back reaches error, and never succeeds', async () => {
  await watched.holdMachines('plain', 'workers');
  await scale('plain-auto', 3);
  const first = await opened('plain', { trigger: 'autoscale', target: { 'plain-auto': 3 } });
  await scale('plain-auto', 1);
  await api.until(first, { status: 'canceled', reason: { code: 'abandoned' } });
  await scale('plain-auto', 2);
  const second = await opened('plain', { target: { 'plain-auto': 2 } });
  expect(second).toMatchObject({ clockStartedAt: first.submittedAt, deadlines: first.deadlines });
  await api.until(second, 'error');
  await scale('plain-auto', 1);
  await untilReconciled(async () => expect(await api.cluster('plain')).toMatchObject({ health: 'ok' }));
  expect(await api.cluster('plain')).toMatchObject({ status: 'error', operation: { id: second.id } });
});

test('a kubectl delete is supervised until the cluster is gone', async () => {
  const hold = (finalizers: string[] | null) =>
    watched.kubectl(
      'patch',
      'cluster',
      'classy',
      '--type=merge',
      '--patch',
      JSON.stringify({ metadata: { finalizers } }),
    );
  await hold(['cluster.cluster.x-k8s.io', 'test.example/hold']);
  await watched.kubectl('delete', 'cluster', 'classy', '--wait=false');
  const deletion = await opened('classy', { kind: 'delete', trigger: 'external' });
  await untilReconciled(async () => {
    expect((await watched.call('GET', 'clusters/classy')).metadata.finalizers).toEqual(['test.example/hold']);
  });
  await hold(null);
  await api.until(deletion, 'succeeded');
});

test("after Temporal's database is deleted, every cluster comes back under its tenant and name, and nothing is built", async () => {
  await untilReconciled(async () => expect(await acme.cluster('shop')).toMatchObject({ status: 'running' }));
  const writes = await owned.writes();
  await stack.loseDatabase();
  await stack.start();
  const expected = {
    'acme/shop': 'running',
    [`${watched.namespace}/plain`]: 'running',
    [`${watched.namespace}/stuck`]: 'error',
  };
  await eventually(async () => expect(await fleet()).toEqual(expected));
  expect(await owned.writes()).toEqual(writes);

  const growth = accepted(await acme.scale('shop', { workers: 2 }));
  await untilReconciled(async () => expect(await acme.operation(growth)).toMatchObject({ status: 'succeeded' }));
  expect(await owned.list('clusters')).toHaveLength(1);
});

test("the API server's audit log shows reads by the read-only login, and no write", async () => {
  expect(await watched.audit()).not.toEqual([]);
  expect(await watched.writes()).toEqual([]);
});
