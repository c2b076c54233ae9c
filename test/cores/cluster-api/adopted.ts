// Groups outside a topology, and MachinePools, which the real controllers' in-memory provider does not have.
import { expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { call, type CapiContext, failure, refusal, respondWithError, test } from './context.js';
import { createPlain, useOldRole } from './fleet.js';

const POOL_ENTRY = 'topology.cluster.x-k8s.io/pool-name';

/** Adopts a Cluster without a topology, whose group "web" has one node. */
async function adopt({ capi, core, jobOf, observe }: CapiContext) {
  const cluster = await createPlain(capi, 'plain', { web: 1 });
  await capi.reconcileAll();
  return {
    cluster,
    scaleJob: (groups: object, attempt = 1) => jobOf('scale', groups, { cluster, attempt }),
    run: (job) => core.start(job, call()),
    facts: (): Promise<any> => observe(cluster),
    replicas: async () => (await capi.call('GET', 'machinedeployments/web')).spec.replicas,
  };
}

/** Adds the MachinePool "spot" to the topology of the test's cluster. */
async function addPoolEntry({ capi, cluster, path }: CapiContext) {
  const machinePools = [{ class: 'pool', name: 'spot', replicas: 2 }];
  await capi.call('PATCH', path, { spec: { topology: { workers: { machinePools } } } });
  await capi.createGroup('MachinePool', objectName(cluster), { name: 'x', labels: { [POOL_ENTRY]: 'spot' } }, 2);
  await capi.reconcileAll();
}

export function adoptedTests() {
  test('a Cluster without a topology is scaled, restarted, asked for its kubeconfig and deleted', async (context) => {
    const { capi, core, start, machines } = context;
    const { cluster, scaleJob, run, facts } = await adopt(context);
    const joined = await machines();
    capi.stall = 'no capacity';
    await run(scaleJob({ web: 3 }));
    await capi.reconcileAll();
    expect(await facts()).toMatchObject({ running: [], groups: { web: { ready: 1, total: 3, desired: 3 } } });
    await run(scaleJob({ web: 3 }, 2));
    expect(await machines()).toEqual(joined);
    expect(await core.kubeconfig!(cluster, call())).toContain('of-plain');

    const deletion = await start('delete', {}, { cluster });
    await capi.reconcileAll();
    expect(await facts()).toBeNull();
    await createPlain(capi, 'plain');
    await run(deletion);
    expect(await facts()).toMatchObject({ deleting: false });
  });

  test.for(['clusters', 'machinedeployments'])(
    'a stop that arrives just before the write to the %s prevents the scale',
    async (kind, context) => {
      const { tap, environment } = context;
      const { cluster, scaleJob, run, facts, replicas } = await adopt(context);
      const job = scaleJob({ web: 5 });
      tap.before = async ({ method, url }) => {
        if (method !== 'PATCH' || !url!.includes(`/${kind}/`)) return;
        tap.before = undefined;
        await environment.open().stop(cluster, job.token, call());
      };
      await run(job);
      expect([tap.before, await replicas(), (await facts()).running]).toEqual([undefined, 1, []]);
    },
  );

  test('a scale that was cut short continues, and writes its size only once', async (context) => {
    const { tap, capi } = context;
    const { scaleJob, run, facts, replicas } = await adopt(context);
    const job = scaleJob({ web: 5 });
    for (const [kind, size] of [
      ['machinedeployments', 1],
      ['clusters', 5],
    ] as const) {
      tap.before = ({ method, url }, response) =>
        method === 'PATCH' && url!.includes(`/${kind}/`) && respondWithError(response, 503, 'not now');
      await failure(run(job));
      expect([await replicas(), (await facts()).running]).toEqual([size, [job.token]]);
    }
    tap.before = undefined;
    await capi.call('PATCH', 'machinedeployments/web', { spec: { replicas: 2 } });
    await run(job);
    expect([await replicas(), (await facts()).running]).toEqual([2, []]);
  });

  test("an autoscaler's annotations on a MachineDeployment keep Dogwatch from writing its size", async (context) => {
    const { scaleJob, run, facts, replicas } = await adopt(context);
    const prefix = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group';
    const annotations = { [`${prefix}-min-size`]: '1', [`${prefix}-max-size`]: 'many' };
    await context.capi.call('PATCH', 'machinedeployments/web', { metadata: { annotations } });
    await run(scaleJob({ web: 5 }));
    expect(await replicas()).toBe(1);
    expect((await facts()).groups.web).toEqual({
      ready: 1,
      total: 1,
      upToDate: 1,
      desired: 1,
      autoscaled: true,
      min: 1,
    });
  });

  test('a MachinePool without Machines counts its ready nodes, says what is wrong, and is scaled', async (context) => {
    const { capi } = context;
    const { scaleJob, run, facts } = await adopt(context);
    await capi.createGroup('MachinePool', 'plain', { name: 'spot' }, 3);
    const conditions = [
      {
        type: 'InfrastructureReady',
        status: 'False',
        message: 'no spot capacity',
        lastTransitionTime: '2026-01-01T00:00:00Z',
      },
    ];
    const counts = { replicas: 3, readyReplicas: 3, upToDateReplicas: 3, nodeRefs: [{ name: 'a' }, { name: 'b' }] };
    const status = { observedGeneration: 1, ...counts, deprecated: { v1beta1: { readyReplicas: 1, conditions } } };
    await capi.call('PATCH', 'machinepools/spot/status', { status });
    const message = 'no spot capacity (MachinePool "spot" of group "spot")';
    expect((await facts()).groups.spot).toEqual({ ready: 1, total: 3, upToDate: 3, desired: 3, message });
    await run(scaleJob({ spot: 1 }));
    expect((await facts()).groups.spot).toMatchObject({ desired: 1, reconciling: true });

    await capi.join(await capi.createMachine('plain', { 'cluster.x-k8s.io/pool-name': 'spot' }));
    expect((await facts()).groups.spot).toMatchObject({ ready: 1, total: 1 });
  });

  test("a topology's groups are its entries and whatever is outside it, each under a name of its own", async (context) => {
    const { capi, cluster, start, provision, observe, object } = context;
    await provision({ a: 1 });
    await addPoolEntry(context);
    await capi.createGroup('MachineDeployment', objectName(cluster), { name: 'extra' }, 1);
    await capi.createGroup('MachineDeployment', objectName(cluster), { name: 'eu.west' }, 1);
    await capi.createGroup('MachinePool', objectName(cluster), { name: 'a' }, 1);
    const names = Object.keys(((await observe()) as any).groups);
    expect(names).toEqual([
      'a',
      'spot',
      expect.stringMatching(/^eu-west-\w{6}$/),
      'extra',
      expect.stringMatching(/^a-\w{6}$/),
    ]);

    const sizes = Object.fromEntries(names.map((name, index) => [name, index + 5]));
    for (const [name, size] of Object.entries(sizes)) await start('scale', { [name]: size });
    expect(Object.values<any>(((await observe()) as any).groups).map(({ desired }) => desired)).toEqual(
      Object.values(sizes),
    );
    expect((await object()).spec.topology.workers).toMatchObject({
      machineDeployments: [{ replicas: 5 }],
      machinePools: [{ replicas: 6 }],
    });
  });

  test('a group whose entry was removed keeps its name while its nodes leave', async ({
    capi,
    path,
    start,
    provision,
    observe,
    object,
  }) => {
    await provision({ a: 1, b: 2 });
    const machineDeployments = (await object()).spec.topology.workers.machineDeployments.slice(0, 1);
    await capi.call('PATCH', path, { spec: { topology: { workers: { machineDeployments } } } });
    expect(await observe()).toMatchObject({ groups: { b: { total: 2, desired: 0 } } });
    expect(await refusal(start('scale', { b: 3 }))).toMatch(/^group-missing/);
  });

  test("0.1's Role turns off only MachinePools, and the scale of a group outside a topology", async (context) => {
    const { capi, core, start, provision, judgeJob } = context;
    const { cluster, scaleJob, run, facts } = await adopt(context);
    await useOldRole(context);
    await provision({ a: 1 });
    await addPoolEntry(context);
    const scale = await start('scale', { a: 2 });
    await capi.reconcileAll();
    expect((await judgeJob(scale)).verdict).toBe('matches');
    const { items, problems } = await core.list!(call());
    expect(items.map((item) => Object.keys(item.facts.groups))).toEqual([['web'], ['a']]);
    expect(problems).toEqual([expect.stringMatching(/shop-.* without its MachinePools/)]);

    const job = scaleJob({ web: 2 });
    expect(await refusal(run(job))).toMatch(/^forbidden.*cannot patch.*cluster-api-rbac.yaml/);
    await core.stop(cluster, job.token, call());
    expect(await facts()).toMatchObject({ running: [], groups: { web: { desired: 1 } } });
  });
}
