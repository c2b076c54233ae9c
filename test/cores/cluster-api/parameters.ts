import { expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { call, refusal, test } from './context.js';
import { useOldRole } from './fleet.js';

const specWith = (groups: Record<string, object>): any => ({
  groups: Object.fromEntries(Object.entries(groups).map(([name, parameters]) => [name, { parameters }])),
});

export function parameterTests() {
  test('pick its class, variables and failure domain at create, and a pool class makes a MachinePool', async (context) => {
    const spec = specWith({
      gpu: { class: 'gpu', variables: { disk: { gb: 80 } }, failureDomain: 'north' },
      spot: { class: 'pool', failureDomain: 'south' },
    });
    await context.start('provision', { gpu: 1, spot: 2 }, { spec });
    const variables = { overrides: [{ name: 'disk', value: { gb: 80 } }] };
    expect(await context.workers()).toMatchObject({
      machineDeployments: [{ name: 'gpu', class: 'gpu', replicas: 1, variables, failureDomain: 'north' }],
      machinePools: [{ name: 'spot', class: 'pool', replicas: 2, failureDomains: ['south'] }],
    });
  });

  test('replace those that Dogwatch set, keep what others set, and stay when left out', async (context) => {
    const { provision, change, editEntry, workers } = context;
    await provision({ a: 1 });
    const theirs = { name: 'image', value: 'theirs' };
    const foreign = { minReadySeconds: 5, failureDomain: 'north', metadata: { labels: { team: 'ml' } } };
    await editEntry({ ...foreign, class: 'gpu', variables: { overrides: [theirs] } });
    const entryAfter = async (parameters?: any) => {
      await change('a', 1, { parameters });
      const [entry] = (await workers()).machineDeployments;
      expect(entry).toMatchObject(foreign);
      return [entry.class, entry.variables?.overrides];
    };
    expect(await entryAfter({ variables: { disk: 1 } })).toEqual(['gpu', [theirs, { name: 'disk', value: 1 }]]);
    const ours = ['gpu', [{ name: 'image', value: 'ours' }]];
    expect(await entryAfter({ class: 'gpu', variables: { image: 'ours' } })).toEqual(ours);
    expect(await entryAfter()).toEqual(ours);
    expect(await entryAfter({})).toEqual(['default-worker', undefined]);
  });

  test('that are wrong are refused by name, and nothing is written', async (context) => {
    const { start, provision, change, object } = context;
    const spec = specWith({ a: { flavor: 'big' } });
    expect(await refusal(start('provision', { a: 1 }, { spec }))).toMatch(
      /^invalid-parameters.*"a", "flavor" is unknown/,
    );
    expect(await object()).toBeNull();
    await provision({ a: 1 });
    const before = await object();
    for (const [name, parameters, message] of [
      ['b', { class: 7, variables: [] }, /^invalid-parameters.*"class" must be .*, and "variables" must be an object/],
      ['b', { class: 'tpu' }, /^class-missing.*no worker class "tpu".*one of: "default-worker", "gpu", "pool"\.$/],
      ['a', { class: 'tpu' }, /^class-missing.*one of: "default-worker", "gpu"\.$/],
      ['a', { class: 'pool' }, /^invalid-parameters.*"a" is a MachineDeployment, and "pool" is no/],
    ] as const) {
      expect(await refusal(change(name, 1, { parameters }))).toMatch(message);
    }
    expect(await object()).toEqual(before);
  });

  test("may leave out the class if an adopted cluster's ClusterClass has only one", async (context) => {
    const { capi, environment, cluster, provision, jobOf, workers } = context;
    await provision({ a: 1 });
    const adopted = { ...cluster, id: `${environment.namespace}/${objectName(cluster)}` };
    const add = (ref: typeof cluster) => {
      const job = jobOf('scale', { b: 1 }, { cluster: ref, change: { b: { min: 0, max: 9 } } });
      return environment.open({ workerClass: 'other' }).start(job, call());
    };
    expect(await refusal(add(adopted))).toMatch(/no worker class "other".*one of: "default-worker", "gpu", "pool"/);
    const machineDeployments = (await capi.call('GET', 'clusterclasses/quick')).spec.workers.machineDeployments.slice(
      1,
    );
    await capi.call('PATCH', 'clusterclasses/quick', { spec: { workers: { machineDeployments, machinePools: null } } });
    expect(await refusal(add(cluster))).toMatch(/one of: "gpu"/);
    await add(adopted);
    expect((await workers()).machineDeployments[1]).toEqual({ name: 'b', class: 'gpu', replicas: 1 });
  });

  test('are not done until they have reached the MachineDeployment and every Machine', async (context) => {
    const { capi, provision, change, judgeJob, reportTopology, machines } = context;
    await provision({ a: 1 });
    const [old] = await machines();
    const job = await change('a', 1, { parameters: { class: 'gpu' } });
    const waitsFor = async (message: RegExp) =>
      expect(await judgeJob(job)).toMatchObject({
        verdict: 'unfinished',
        progress: { message: expect.stringMatching(message) },
      });
    await reportTopology('ReconcileFailed', 'bad patch');
    await waitsFor(/apply the topology's settings.*\nbad patch/);
    capi.stall = 'no GPU';
    await capi.reconcileAll();
    await waitsFor(/^no GPU \(Machine \S+ of group "a"\)$/);
    await capi.call('DELETE', `machines/${(await machines()).find((name) => name !== old)}`);
    await waitsFor(RegExp(`^Not up to date: Test is not up-to-date \\(Machine ${old} `));
    capi.stall = null;
    await capi.reconcileAll();
    expect((await judgeJob(job)).verdict).toBe('matches');
  });

  test("cannot make a MachinePool that 0.1's Role would not see, or hide one behind a namesake", async (context) => {
    const { provision, change, remove } = context;
    await provision({ a: 1 });
    const parameters = { class: 'pool' };
    await change('spot', 1, { parameters });
    await useOldRole(context);
    for (const order of [() => change('more', 1, { parameters }), () => change('spot', 1), () => remove('spot')]) {
      expect(await refusal(order())).toMatch(/^forbidden.*may not list machinepools.*cluster-api-rbac.yaml/);
    }
  });
}
