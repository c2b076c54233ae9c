// Scales and restarts on Cluster API's own controllers, while something else is going on in the cluster.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  type CapiNamespace,
  conditionOf,
  createCapiNamespace,
  untilReconciled,
} from '../support/controllers/namespace.js';
import { call, IN_ORDER, type Subject, subjectIn } from './subject.js';

let ns: CapiNamespace;

beforeAll(async () => {
  ns = await createCapiNamespace();
});
afterAll(() => ns?.close());

/** Creates a cluster with kubectl, and waits until the core finds it ready. */
async function adopt(name: string, options: Parameters<CapiNamespace['createCluster']>[1]) {
  await ns.createCluster(name, options);
  const subject = subjectIn(ns, name, { adopted: true });
  await untilReconciled(async () => expect(await subject.observe()).toMatchObject({ ready: true }));
  return subject;
}

const untilCount = (subject: Subject, workers: number) =>
  untilReconciled(async () => expect(await subject.names()).toHaveLength(workers));

describe.concurrent('a group in a topology', () => {
  let shop: Subject;

  beforeAll(async () => {
    shop = await adopt('shop', { groups: { web: 2 } });
    await ns.holdMachines('shop');
  });

  test('is provisioned while a scale-up stalls, and says when someone overwrites its size', IN_ORDER, async () => {
    const before = await shop.names();
    const job = await shop.start('scale', { web: 3 });
    const { progress } = await shop.untilMessage(job, /^.*InfrastructureReady.* \(Machine \S+ of group "web"\)/);
    expect((await shop.names()).filter((name) => progress.message!.includes(name) === before.includes(name))).toEqual(
      [],
    );
    const attempt = { token: job.token, kind: job.kind, groups: ['web'], current: true };
    const [stuck] = (await shop.names()).filter((name) => !before.includes(name));
    await untilReconciled(async () => {
      const log = (await shop.core.logs!(shop.cluster, attempt, call()))!;
      expect(log).toMatch(RegExp(`Z Machine/${stuck} InfrastructureReady=False `));
      expect(log).toMatch(RegExp(`Z MachineSet/\\S+ Normal SuccessfulCreate: .*${stuck}`));
      expect(log).not.toMatch(RegExp(`Machine/(${before.join('|')}) `));
    });
    await untilReconciled(async () => expect(await shop.observe()).toMatchObject({ ready: false }));
    expect(await shop.observe()).toMatchObject({ provisioned: true, scalable: true });

    await shop.patchTopology({ op: 'replace', path: '/workers/machineDeployments/0/replicas', value: 4 });
    await shop.untilMessage(job, /^The core aims group "web" at 4 nodes, not 3\. .* someone has overwritten it/);
  });

  test.for(['Cluster', 'MachineDeployment'])('refuses a restart while its %s is paused', IN_ORDER, async (kind) => {
    const job = await shop.start('scale', { web: 4 });
    await untilCount(shop, 4);
    const [before, [deployment]] = [await shop.names(), await ns.list('machinedeployments', 'shop')];
    const { name } = deployment.metadata;
    const pause = (on: boolean) =>
      kind === 'Cluster'
        ? ns.call('PATCH', shop.path, { spec: { paused: on } })
        : ns.kubectl('annotate', 'machinedeployment', name, `cluster.x-k8s.io/paused${on ? '=true' : '-'}`);
    const message = expect.stringContaining(
      kind === 'Cluster' ? 'The Cluster is paused.' : `"${name}" of group "web" is paused.`,
    );
    await pause(true);
    try {
      expect(await shop.judgeJob(job, true)).toMatchObject({
        progress: { message },
        harm: { code: 'paused', message },
      });
      await expect(shop.start('scale', { web: 4 }, 2)).rejects.toMatchObject({ code: 'paused', message });
      expect(await shop.names()).toEqual(before);
    } finally {
      await pause(false);
    }
  });
});

test.concurrent('a scale from 2 to 40 that is taken back is done only when the Machines agree', async () => {
  const blog = await adopt('blog', { groups: { web: 2 } });
  await ns.holdMachines('blog');
  const before = await blog.names();
  await blog.start('scale', { web: 40 });
  await expect.poll(async () => (await blog.names()).length, { interval: 100, timeout: 300_000 }).toBeGreaterThan(2);
  await blog.untilDone(await blog.start('scale', { web: 2 }));
  expect((await blog.machines()).map(({ metadata }) => metadata.name)).toEqual(before);
  expect(await ns.list('machinesets', 'blog')).toMatchObject([{ spec: { replicas: 2 } }]);
});

describe.concurrent('a control plane of three', () => {
  let bank: Subject;

  beforeAll(async () => {
    bank = await adopt('bank', { groups: { web: 0 }, controlPlaneReplicas: 3 });
    await ns.untilAvailable('bank', 3);
  });

  test('does not hold up a scale while one of its nodes is not ready', IN_ORDER, async () => {
    const [broken] = await bank.machines('control-plane');
    // The class's health check would replace the Machine.
    await ns.kubectl('annotate', 'machine', broken.metadata.name, 'cluster.x-k8s.io/skip-remediation=true');
    await bank.setNodeReady(broken.status.nodeRef.name, false);
    const degraded = {
      ready: false,
      provisioned: true,
      message: expect.stringMatching(`^.*the disk is gone.*Machine ${broken.metadata.name} `),
    };
    await untilReconciled(async () => expect(await bank.observe()).toMatchObject(degraded));
    expect((await bank.untilDone(await bank.start('scale', { web: 1 }))).progress.message).toBeNull();
    expect(await bank.observe()).toMatchObject(degraded);
    await bank.setNodeReady(broken.status.nodeRef.name, true);
    await ns.untilAvailable('bank', 4);
  });

  test("has a new Machine that never joined replaced by an upgrade's restart", IN_ORDER, async () => {
    await ns.holdMachines('bank', 'control-plane');
    const [serving, version] = [await bank.names('control-plane'), 'v1.35.0'];
    const job = await bank.start('upgrade', {}, 1, { version });
    const stuck = await bank.stuckMachine(version, 'control-plane');
    await bank.untilMessage(job, RegExp(`^InfrastructureReady.*\\(Machine ${stuck} of the control plane\\)$`));
    await ns.releaseMachines('bank', 'control-plane', { onlyNew: true });
    const restart = await bank.start('upgrade', {}, 2, { version });
    const left = await bank.names('control-plane');
    expect([left.includes(stuck), serving.filter((name) => left.includes(name))]).toEqual([false, serving]);
    await bank.until(restart, { progress: { controlPlane: { upToDate: 1 } } });
  });
});

test.concurrent(
  "a scale succeeds while another group's upgrade is deferred, and that group's scale says why it waits",
  async () => {
    const lab = await adopt('lab', { groups: { web: 0, db: 0 } });
    const annotations = { 'topology.cluster.x-k8s.io/defer-upgrade': '' };
    await lab.patchTopology(
      { op: 'add', path: '/workers/machineDeployments/1/metadata', value: { annotations } },
      { op: 'replace', path: '/version', value: 'v1.34.4' },
    );
    await untilReconciled(async () => {
      const { reason } = conditionOf(await ns.call('GET', lab.path), 'TopologyReconciled');
      expect(reason).toBe('MachineDeploymentsUpgradeDeferred');
    });
    const [web, db] = [await lab.start('scale', { web: 1 }), await lab.start('scale', { db: 1 })];
    expect((await lab.untilDone(web)).progress.message).toBeNull();
    await lab.untilMessage(db, /of group "db" is set to 0.*\n.*deferred/);
  },
);

describe.concurrent('a cluster without a ClusterClass', () => {
  const deployment = 'machinedeployments/plain-web';
  let plain: Subject;

  /** Points the MachineDeployment at a new copy of its machine template. */
  async function changeTemplate(name: string, strategy: object) {
    const { apiVersion, kind, spec } = JSON.parse(
      await ns.kubectl('get', 'devmachinetemplate', 'plain', '--output=json'),
    );
    spec.template.spec.backend.inMemory.node.provisioning.startupDuration = `${name.length}ms`;
    await ns.create([{ apiVersion, kind, metadata: { name }, spec }]);
    await ns.call('PATCH', deployment, {
      spec: { rollout: { strategy }, template: { spec: { infrastructureRef: { name } } } },
    });
  }

  beforeAll(async () => {
    plain = await adopt('plain', { groups: { web: 1 }, withClass: false });
  });

  test('is listed with its MachineDeployments as groups', IN_ORDER, async () => {
    const { items } = await plain.core.list!(call());
    expect(items.find(({ id }) => id === plain.cluster.id)).toMatchObject({
      ...{ name: 'plain', tenant: ns.namespace },
      facts: { provisioned: true, version: 'v1.34.3', groups: { 'plain-web': { ready: 1, total: 1, desired: 1 } } },
    });
  });

  test('is scaled while its group rolls out OnDelete', IN_ORDER, async () => {
    await changeTemplate('on-delete', { type: 'OnDelete', rollingUpdate: null });
    await untilReconciled(async () => expect(await ns.list('machinesets', 'plain')).toHaveLength(2));
    await plain.untilDone(await plain.start('scale', { 'plain-web': 2 }));
    await untilReconciled(async () => {
      expect((await plain.observe()).groups['plain-web']).toMatchObject({ ready: 2, total: 2, upToDate: 1 });
    });
  });

  test('counts its old nodes as ready while a template rolls out during a scale', IN_ORDER, async () => {
    await ns.holdMachines('plain');
    const job = await plain.start('scale', { 'plain-web': 3 });
    await changeTemplate('rolling', { type: 'RollingUpdate' });
    await untilReconciled(async () => {
      const old = (await plain.machines()).filter(({ status }) => status?.nodeRef);
      expect(old.map((machine) => conditionOf(machine, 'UpToDate').status)).toEqual(['False', 'False']);
    });
    const { ready, total, upToDate } = (await plain.observe()).groups['plain-web'];
    expect([ready, upToDate! <= total - 2]).toEqual([2, true]);
    expect(await plain.judgeJob(job)).toMatchObject({ verdict: 'unfinished', progress: { ready: 2, wanted: 3 } });
  });
});
