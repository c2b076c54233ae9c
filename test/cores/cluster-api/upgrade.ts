import { expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { call, type CapiContext, failure, refusal, respondWithError, test } from './context.js';

const [OLD, NEW] = ['v1.34.3', 'v1.35.0'];

const addControlPlane = ({ capi, cluster }: CapiContext, version: string) =>
  capi.createMachine(objectName(cluster), { 'cluster.x-k8s.io/control-plane': '' }, { version });

export function upgradeTests() {
  test('writes only the version, which no later job takes back', async (context) => {
    const { capi, core, provision, start, change, upgrade, object } = context;
    await provision({ a: 1 });
    const before = await object();
    expect(await refusal(upgrade('1.35'))).toMatch(/^invalid-version.*such as v1\.35\.0, and not "1\.35"/);
    expect(await object()).toEqual(before);
    const first = await upgrade('1.35.0');
    expect((await object()).spec).toEqual({ topology: { ...before.spec.topology, version: NEW } });

    await capi.reconcileAll();
    await upgrade('v1.35.1+k3s1');
    await upgrade('v1.35.1');
    await core.start(first, call());
    expect(await refusal(upgrade(NEW, { attempt: 2 }))).toMatch(/^overtaken.*cannot go back to v1\.35\.0/);
    await start('scale', { a: 2 }, { version: OLD });
    await change('b', 1, {}, { version: OLD });
    await start('provision', { a: 2 }, { version: OLD, attempt: 2 });
    expect((await object()).spec.topology.version).toBe('v1.35.1+k3s1');
  });

  test('counts no worker while the control plane upgrades, and names what holds up each step', async (context) => {
    const { capi, provision, upgrade, judgeJob, observe, reportTopology } = context;
    await provision({ a: 2 });
    const old = await addControlPlane(context, OLD);
    await capi.join(old);
    const job = await upgrade(NEW);
    const expectProgress = async (ready: number, [upToDate, total]: number[], message: RegExp) =>
      expect(await judgeJob(job)).toMatchObject({
        verdict: 'unfinished',
        progress: { ready, controlPlane: { upToDate, total }, message: expect.stringMatching(message) },
      });
    const summary = `Cluster is upgrading to ${NEW}`;
    await reportTopology('ClusterUpgrading', `${summary}\n  * Following hooks are blocking upgrade: backup`);
    await expectProgress(0, [0, 1], /^Cluster is upgrading to v1\.35\.0: Following hooks .*: backup$/);
    expect(await observe()).toMatchObject({ ready: true, version: OLD, groups: { a: { ready: 2, upToDate: 0 } } });

    await reportTopology('ClusterUpgrading', summary);
    const surge = await addControlPlane(context, NEW);
    await expectProgress(0, [0, 2], RegExp(`^[^\n]*\\(Machine ${surge.metadata.name} of the control plane\\)$`));
    await capi.join(surge);
    await capi.call('DELETE', `machines/${old.metadata.name}`);
    await reportTopology('MachineDeploymentsUpgradeDeferred', `${summary}\n  * MachineDeployment a upgrade deferred`);
    await expectProgress(0, [1, 1], /MachineDeployment a upgrade deferred$/);

    const [draining] = await capi.list('machines', 'cluster.x-k8s.io/deployment-name');
    const hold = (finalizers: string[] | null) =>
      capi.call('PATCH', `machines/${draining.metadata.name}`, { metadata: { finalizers } });
    await hold(['test.example/drain']);
    await capi.reconcileAll();
    await expectProgress(1, [1, 1], RegExp(`^Deleting: .*\\(Machine ${draining.metadata.name} of group "a"\\)$`));
    expect(await observe()).toMatchObject({ groups: { a: { ready: 2, total: 3, upToDate: 2 } } });
    await hold(null);
    await reportTopology(
      'ClusterUpgrading',
      `${summary}\n  * Following hooks are blocking upgrade: AfterClusterUpgrade`,
    );
    await expectProgress(2, [1, 1], /AfterClusterUpgrade$/);
    await capi.reconcileAll();
    expect(await judgeJob(job)).toMatchObject({ verdict: 'matches', progress: { message: null } });
  });

  test('of a cluster without Machines is not done before Cluster API has seen it', async (context) => {
    const { capi, provision, upgrade, judgeJob } = context;
    await provision({});
    const job = await upgrade(NEW);
    expect((await judgeJob(job)).verdict).toBe('unfinished');
    await capi.reconcileAll();
    expect((await judgeJob(job)).verdict).toBe('matches');
  });

  test('waits for a group outside the topology, and says so', async (context) => {
    const { capi, cluster, provision, upgrade, judgeJob } = context;
    await provision({ a: 1 });
    await capi.createGroup('MachineDeployment', objectName(cluster), { name: 'extra' }, 1, { version: OLD });
    const job = await upgrade(NEW);
    await capi.reconcileAll();
    const message = expect.stringMatching(/^The MachineDeployment "extra" .* not part of the topology.* v1\.35\.0/);
    expect(await judgeJob(job)).toMatchObject({ verdict: 'unfinished', progress: { ready: 1, message } });
  });

  test.for(['continued', 'stopped', 'replaced'])(
    'that is restarted deletes only new Machines that never joined, also if it is cut short and %s',
    async (fate, context) => {
      const { tap, capi, core, cluster, provision, start, jobOf, upgrade, observe, machines } = context;
      await provision({ a: 1 });
      capi.stall = 'no capacity';
      await start('scale', { a: 2 });
      await capi.reconcileAll();
      await capi.join(await addControlPlane(context, OLD));
      await addControlPlane(context, NEW);
      const kept = await machines();
      await upgrade(NEW);
      await capi.reconcileAll();

      tap.before = ({ method }, response) => method === 'DELETE' && respondWithError(response, 503, 'not now');
      const job = jobOf('upgrade', {}, { version: NEW, attempt: 2 });
      await failure(core.start(job, call()));
      expect(await observe()).toMatchObject({ running: [job.token] });
      tap.before = undefined;
      if (fate === 'stopped') await core.stop(cluster, job.token, call());
      if (fate === 'replaced') await upgrade(NEW);
      await core.start(job, call());
      expect(await observe()).toMatchObject({ running: [] });
      expect(await machines()).toEqual(expect.arrayContaining(kept));
      expect(await machines()).toHaveLength(kept.length + (fate === 'continued' ? 0 : 2));
    },
  );
}
