import { expect } from 'vitest';
import { test } from './context.js';

export function factTests() {
  test('an available Cluster with no MachineDeployment yet is not done, even for 0 workers', async ({
    capi,
    provision,
    judgeJob,
    deployment,
  }) => {
    const job = await provision({ a: 0 });
    expect((await judgeJob(job)).verdict).toBe('matches');
    await capi.call('DELETE', await deployment());
    expect(await judgeJob(job)).toMatchObject({
      verdict: 'unfinished',
      progress: { message: expect.stringMatching(/MachineDeployment/) },
    });
  });

  test('an observed generation with the old counts is not done, for the new size or for the old', async ({
    capi,
    path,
    start,
    provision,
    judgeJob,
    object,
    deployment,
  }) => {
    const old = await provision({ a: 2 });
    const job = await start('scale', { a: 5 });
    const { status, metadata } = await object();
    const observedGeneration = metadata.generation;
    const conditions = status.conditions.map((condition) => ({ ...condition, observedGeneration }));
    const steps = [
      () => capi.call('PATCH', `${path}/status`, { status: { observedGeneration, conditions } }),
      async () => capi.call('PATCH', await deployment(), { spec: { replicas: 5 } }),
      async () => capi.call('PATCH', `${await deployment()}/status`, { status: { observedGeneration: 2 } }),
    ];
    for (const step of steps) {
      await step();
      expect([(await judgeJob(job)).verdict, (await judgeJob(old, true)).verdict]).toEqual([
        'unfinished',
        'unfinished',
      ]);
    }
    await capi.reconcileAll();
    expect((await judgeJob(job)).verdict).toBe('matches');
  });

  test.for([
    [{ initialization: { infrastructureProvisioned: false } }, /infrastructure/],
    [{ controlPlane: { desiredReplicas: 3 } }, /control plane/],
    [{ conditions: null }, /reconcile the Cluster/],
  ] as const)(
    'full groups are not done while the status has %j',
    async ([status, message], { capi, path, provision, judgeJob }) => {
      const job = await provision({ a: 1 });
      await capi.call('PATCH', `${path}/status`, { status });
      const { verdict, progress } = await judgeJob(job);
      expect([verdict, progress.message]).toEqual(['unfinished', expect.stringMatching(message)]);
    },
  );

  test("one group's stuck node does not hold up the scale of another", async ({ capi, start, provision, judgeJob }) => {
    await provision({ a: 2, b: 0 });
    capi.stall = 'no capacity';
    await start('scale', { b: 1 });
    const job = await start('scale', { a: 1 });
    await capi.reconcileAll();
    expect((await judgeJob(job)).verdict).toBe('matches');
  });

  test('every group has a desired size before Cluster API has acted on it, whoever set it', async ({
    capi,
    path,
    start,
    observe,
    object,
  }) => {
    await start('provision', { a: 2, b: 3 }, { autoscaled: { b: { min: 3, max: 9 } } });
    expect(await observe()).toMatchObject({ groups: { a: { total: 0, desired: 2 }, b: { total: 0, desired: 3 } } });
    await capi.reconcileAll();
    const [a, b] = (await object()).spec.topology.workers.machineDeployments;
    const machineDeployments = [{ ...a, replicas: 12 }, b, { class: a.class, name: 'c' }];
    await capi.call('PATCH', path, { spec: { topology: { workers: { machineDeployments } } } });
    const groups = { a: { ready: 2, total: 2, desired: 12 }, b: { desired: 3 }, c: { total: 0, desired: 1 } };
    expect(await observe()).toMatchObject({ groups });
  });

  test("counts that equal the topology's size are not done while the MachineDeployment has another", async ({
    capi,
    provision,
    judgeJob,
    deployment,
  }) => {
    const job = await provision({ a: 2 });
    await capi.call('PATCH', await deployment(), { spec: { replicas: 5 } });
    expect(await judgeJob(job)).toMatchObject({
      verdict: 'unfinished',
      progress: { message: expect.stringMatching(/of group "a" is set to 5, .* the topology's 2/) },
    });
  });

  test('a Cluster says when it was created, and that someone is deleting it', async ({
    capi,
    path,
    provision,
    observe,
    object,
  }) => {
    await provision({ a: 1 });
    const createdAt = (await object()).metadata.creationTimestamp;
    expect(await observe()).toMatchObject({ ready: true, deleting: false, createdAt });
    await capi.call('DELETE', path);
    expect(await observe()).toMatchObject({ ready: false, deleting: true, createdAt });
  });

  test('the version is the oldest in use, and the desired version is that of the topology', async ({
    capi,
    path,
    start,
    observe,
  }) => {
    const [old, next] = ['v1.9.0', 'v1.10.0'];
    const versions = () => observe().then((facts: any) => [facts.version, facts.desiredVersion]);
    const setWorkers = (...all: string[]) =>
      capi.call('PATCH', `${path}/status`, { status: { workers: { versions: all.map((version) => ({ version })) } } });
    await start('provision', { a: 1 }, { version: old });
    expect(await versions()).toEqual([undefined, old]);
    await capi.reconcileAll();
    await capi.call('PATCH', path, { spec: { topology: { version: next } } });
    expect(await versions()).toEqual([old, next]);
    await capi.reconcileAll();
    await setWorkers(next, old);
    expect(await versions()).toEqual([old, next]);
    await setWorkers(next);
    expect(await versions()).toEqual([next, next]);
  });

  test("an autoscaled group's size is never written, and is reported with its bounds", async ({
    capi,
    start,
    provision,
    observe,
    object,
  }) => {
    const autoscaled = { a: { min: 1, max: 9 } };
    await provision({ a: 1, b: 1 }, { autoscaled });
    const { spec } = await object();
    const prefix = 'cluster.x-k8s.io/cluster-api-autoscaler-node-group';
    const metadata = { annotations: { [`${prefix}-min-size`]: '1', [`${prefix}-max-size`]: '9' } };
    expect(spec.topology.workers.machineDeployments[0]).toEqual({ class: 'default-worker', name: 'a', metadata });
    const [found] = await capi.list('machinedeployments', 'topology.cluster.x-k8s.io/deployment-name=a');

    await capi.call('PATCH', `machinedeployments/${found.metadata.name}`, { spec: { replicas: 4 } });
    await start('scale', { a: 7 }, { autoscaled, attempt: 2 });
    expect((await object()).spec).toEqual(spec);
    expect((await observe())!.groups).toEqual({
      a: { ready: 1, total: 1, upToDate: 1, desired: 4, autoscaled: true, min: 1, max: 9, reconciling: true },
      b: { ready: 1, total: 1, upToDate: 1, desired: 1 },
    });
  });
}
