import { expect } from 'vitest';
import { MAX_SIZE, MIN_SIZE, objectName } from '../../../src/cores/cluster-api/objects.js';
import { call, refusal, test } from './context.js';
import { createPlain, useOldRole } from './fleet.js';

export function changeTests() {
  test('adds a group once, and a spent or stopped token neither adds nor removes it again', async (context) => {
    const { capi, core, cluster, provision, jobOf, change, remove, judgeJob, sizes } = context;
    await provision({ a: 1 });
    const added = await change('b', 2);
    expect((await judgeJob(added)).verdict).toBe('unfinished');
    await change('b', 2, {}, { attempt: 2 });
    await capi.reconcileAll();
    expect([(await judgeJob(added)).verdict, await sizes()]).toEqual(['matches', { a: 1, b: 2 }]);
    const removed = await remove('b');
    await core.start(added, call());
    expect(await sizes()).toEqual({ a: 1 });

    await change('b', 3);
    const stopped = jobOf('scale', { b: 0 }, { remove: ['b'] });
    await core.stop(cluster, stopped.token, call());
    for (const job of [removed, stopped]) await core.start(job, call());
    expect(await sizes()).toEqual({ a: 1, b: 3 });
  });

  test('hands a group to the autoscaler and back, and its bounds touch no Machine', async (context) => {
    const { capi, provision, change, judgeJob, reportTopology, workers, machines } = context;
    await provision({ a: 2 });
    const before = await machines();
    const base = { class: 'default-worker', name: 'a' };
    const bounded = (max: string) => ({ ...base, metadata: { annotations: { [MIN_SIZE]: '1', [MAX_SIZE]: max } } });
    for (const [settings, entry] of [
      [{ min: 1, max: 5, autoscaled: true }, bounded('5')],
      [{ min: 1, max: 7, autoscaled: true }, bounded('7')],
      [{ min: 1, max: 7 }, { ...base, replicas: 2 }], // prettier-ignore
    ] as const) {
      const job = await change('a', 2, settings);
      expect((await workers()).machineDeployments).toEqual([entry]);
      if ('autoscaled' in settings) await reportTopology('ReconcileFailed', 'bad patch');
      expect((await judgeJob(job)).verdict).toBe('unfinished');
      await capi.reconcileAll();
      expect([(await judgeJob(job)).verdict, await machines()]).toEqual(['matches', before]);
    }
  });

  test('does not take a group from an autoscaler whose annotation is not in its entry', async (context) => {
    const { capi, provision, change, editEntry, deployment, workers } = context;
    await provision({ a: 1 });
    await editEntry({ replicas: undefined });
    const annotate = async (annotations: object) =>
      capi.call('PATCH', await deployment(), { metadata: { annotations } });
    await annotate({ [MIN_SIZE]: '1' });
    expect(await refusal(change('a', 1))).toMatch(/^unsupported.*autoscaled by an annotation/);
    await annotate({ [MIN_SIZE]: null, 'cluster.x-k8s.io/replicas-managed-by': 'cloud' });
    expect(await refusal(change('a', 1))).toMatch(/^unsupported/);
    await change('a', 1, { autoscaled: true });
    expect((await workers()).machineDeployments).toEqual([{ class: 'default-worker', name: 'a' }]);
  });

  test('removes every group, leaves a cluster that is ready, and keeps no token of a group that is gone', async (context) => {
    const { capi, provision, change, remove, judgeJob, observe, object, workers } = context;
    await provision({ a: 0 });
    await change('spot', 1, { parameters: { class: 'pool' } });
    const job = await remove('a');
    expect(Object.keys(await workers())).toEqual(['machinePools']);
    expect(await judgeJob(job)).toMatchObject({
      verdict: 'unfinished',
      progress: { message: expect.stringMatching(/^Waiting for Cluster API to delete the MachineDeployment/) },
    });
    await capi.reconcileAll();
    expect((await judgeJob(job, true)).verdict).toBe('matches');
    await remove('spot');
    await remove('spot', { attempt: 2 });
    await capi.reconcileAll();
    expect(await workers()).toBeUndefined();
    const facts: any = await observe();
    expect([facts.ready, facts.provisioned, facts.groups]).toEqual([true, true, {}]);
    expect((await object()).metadata.annotations).not.toHaveProperty(['latest-token.dogwatch.dev/a']);
  });

  test('does not remove a group whose name another group would take over', async (context) => {
    const { capi, cluster, provision, remove, sizes } = context;
    await provision({ a: 1 });
    await capi.createGroup('MachinePool', objectName(cluster), { name: 'a' }, 1);
    expect(await refusal(remove('a'))).toMatch(/^unsupported.*"a-\w{6}" is also named "a"/);
    expect(await sizes()).toEqual({ a: 1 });
  });

  test('without a topology, changes bounds and removes a group, but refuses the rest', async (context) => {
    const { capi, change, remove, upgrade, judgeJob } = context;
    const cluster = await createPlain(capi, 'plain', { web: 2 });
    await capi.reconcileAll();
    const before = await capi.call('GET', 'clusters/plain');
    expect(await refusal(change('db', 1, {}, { cluster }))).toMatch(/^no-topology.*cannot add a group/);
    expect(await refusal(upgrade('v1.35.0', { cluster }))).toMatch(/^no-topology.*cannot upgrade/);
    const parameters = { class: 'gpu' };
    expect(await refusal(change('web', 2, { parameters }, { cluster }))).toMatch(/^no-topology.*no parameters/);
    expect(await capi.call('GET', 'clusters/plain')).toEqual(before);

    const after = async (workers: number, autoscaled: boolean) => {
      await change('web', workers, { min: 1, autoscaled }, { cluster });
      const { metadata, spec } = await capi.call('GET', 'machinedeployments/web');
      return [metadata.annotations[MIN_SIZE], metadata.annotations[MAX_SIZE], spec.replicas];
    };
    expect(await after(5, true)).toEqual(['1', '9', 2]);
    expect(await after(3, false)).toEqual([undefined, undefined, 3]);
    expect((await judgeJob(await remove('web', { cluster }))).verdict).toBe('matches');
    expect(await capi.list('machinedeployments')).toEqual([]);
  });

  test("leaves a group outside the topology if it is stopped just before the delete, or has 0.1's Role", async (context) => {
    const { tap, capi, core, environment, jobOf, remove } = context;
    const cluster = await createPlain(capi, 'plain', { web: 1 });
    const job = jobOf('scale', { web: 0 }, { cluster, remove: ['web'] });
    tap.before = async ({ method }) => {
      if (method !== 'DELETE') return;
      tap.before = undefined;
      await environment.open().stop(cluster, job.token, call());
    };
    await core.start(job, call());
    expect(tap.before).toBeUndefined();
    await useOldRole(context);
    expect(await refusal(remove('web', { cluster }))).toMatch(/^forbidden.*cannot delete.*cluster-api-rbac.yaml/);
    expect(await capi.list('machinedeployments')).toHaveLength(1);
  });

  test('fails with ReconcileFailed if that holds it up, and so does an upgrade', async (context) => {
    const { environment, cluster, provision, change, remove, upgrade, reportTopology } = context;
    const created = await provision({ a: 1, b: 1, c: 1 });
    await change('c', 1);
    const jobs = [
      await upgrade('v1.35.0'),
      await change('a', 1, { parameters: { class: 'gpu' } }),
      await change('d', 1),
      await remove('b'),
    ];
    await reportTopology('ReconcileFailed', 'bad patch');
    const core = environment.open({ failAfter: '1ms' });
    const failed = async () => ((await core.observe(cluster, { ...call(), resync: false })) as any).failures;
    await failed();
    expect((await failed()).map(({ token }) => token)).toEqual([created, ...jobs].map(({ token }) => token));
  });
}
