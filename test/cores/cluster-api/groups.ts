// Attempts on different groups write to the same Cluster object, and must not undo or block each other.
import { expect } from 'vitest';
import { specOf } from '../../../src/cores/conformance/job-spec.js';
import { eventually } from '../../support/api.js';
import { call, type CapiContext, failure, refusal, respondWithError, test } from './context.js';

/** Leaves "a" and "b" with one joined and one stuck Machine each, and a restart that was cut short before its delete. */
async function interruptRestarts({ tap, capi, core, jobOf, start, provision }: CapiContext) {
  await provision({ a: 1, b: 1, c: 1 });
  capi.stall = 'no capacity';
  await Promise.all([start('scale', { a: 2 }), start('scale', { b: 2 })]);
  await capi.reconcileAll();
  tap.before = ({ method }, response) => method === 'DELETE' && respondWithError(response, 503, 'not now');
  const [a, b] = [jobOf('scale', { a: 2 }, { attempt: 2 }), jobOf('scale', { b: 2 }, { attempt: 2 })];
  await Promise.all([a, b].map((job) => failure(core.start(job, call()))));
  await eventually(() => expect(tap.calls.filter((line) => line.startsWith('DELETE'))).toHaveLength(2));
  tap.before = undefined;
  return { a, b };
}

async function machineCounts({ capi }: CapiContext) {
  const counts: Record<string, number> = {};
  for (const { metadata } of await capi.list('machinedeployments')) {
    const machines = await capi.list('machines', `cluster.x-k8s.io/deployment-name=${metadata.name}`);
    counts[metadata.labels['topology.cluster.x-k8s.io/deployment-name']] = machines.length;
  }
  return counts;
}

export function groupTests() {
  test('starts and stops that conflict on the Cluster all take effect', async ({
    core,
    cluster,
    jobOf,
    provision,
    sizes,
  }) => {
    const names = [...'abcdefgh'];
    await provision(Object.fromEntries(names.map((name) => [name, 0])));
    const started = names.map((name, index) => jobOf('scale', { [name]: index + 1 }));
    const stopped = names.map((name) => jobOf('scale', { [name]: 99 }));
    await Promise.all([
      ...started.map((job) => core.start(job, call())),
      ...stopped.map(({ token }) => core.stop(cluster, token, call())),
    ]);
    await Promise.all(stopped.map((job) => core.start(job, call())));
    expect(await sizes()).toEqual(Object.assign({}, ...started.map(({ groups }) => groups)));
  });

  test("a scale leaves another group's size alone, whatever its spec says", async ({ start, provision, sizes }) => {
    await provision({ a: 1, b: 4 });
    await start('scale', { a: 2 }, { spec: specOf({ a: 2, b: 1 }) });
    expect(await sizes()).toEqual({ a: 2, b: 4 });
  });

  test("a refused scale leaves another group's scale alone", async ({ capi, start, provision, judgeJob }) => {
    await provision({ a: 1 });
    const [job, refused] = await Promise.all([start('scale', { a: 2 }), refusal(start('scale', { gone: 2 }))]);
    await capi.reconcileAll();
    expect([(await judgeJob(job)).verdict, refused]).toEqual(['matches', expect.stringMatching(/^group-missing/)]);
  });

  test("a group that gets no Machines for its new size does not hold up another's scale", async ({
    capi,
    start,
    provision,
    judgeJob,
  }) => {
    await provision({ a: 1, b: 1 });
    const [a, b] = await Promise.all([start('scale', { a: 2 }), start('scale', { b: 5 })]);
    await capi.reconcileAll();
    const [{ metadata }] = await capi.list('machinedeployments', 'topology.cluster.x-k8s.io/deployment-name=b');
    const ofB = await capi.list('machines', `cluster.x-k8s.io/deployment-name=${metadata.name}`);
    for (const machine of ofB.slice(1)) await capi.call('DELETE', `machines/${machine.metadata.name}`);
    expect((await judgeJob(a)).verdict).toBe('matches');
    expect(await judgeJob(b)).toMatchObject({
      verdict: 'unfinished',
      progress: { message: expect.stringMatching(/"b"/) },
    });
  });

  test("a group's latest token stays spent, however many tokens other groups use", async ({
    capi,
    core,
    path,
    start,
    provision,
    object,
    sizes,
  }) => {
    await provision({ a: 1, b: 1 });
    const job = await start('scale', { a: 2 });
    const [a, b] = (await object()).spec.topology.workers.machineDeployments;
    await capi.call('PATCH', path, {
      spec: { topology: { workers: { machineDeployments: [{ ...a, replicas: 12 }, b] } } },
    });
    for (let count = 0; count < 100; count++) await start('scale', { b: 2 });
    await core.start(job, call());
    expect(await sizes()).toEqual({ a: 12, b: 2 });
  });

  test('two interrupted restarts are running, and both continue after a third group has scaled', async (context) => {
    const { core, start, observe, object } = context;
    const { a, b } = await interruptRestarts(context);
    await start('scale', { c: 0 });
    expect(await observe()).toMatchObject({ running: expect.arrayContaining([a.token, b.token]) });
    await Promise.all([a, b].map((job) => core.start(job, call())));
    expect(await machineCounts(context)).toEqual({ a: 1, b: 1, c: 1 });
    expect(await observe()).toMatchObject({ running: [] });
    expect(Object.keys((await object()).metadata.annotations)).not.toContain('dogwatch.dev/restarting');
  });

  test.for(['is stopped', 'is replaced'])(
    "when one group's restart %s, the other's continues",
    async (how, context) => {
      const { core, cluster, start, observe } = context;
      const { a, b } = await interruptRestarts(context);
      await (how === 'is stopped' ? core.stop(cluster, a.token, call()) : start('scale', { a: 2 }));
      expect(await observe()).toMatchObject({ running: [b.token] });
      await Promise.all([a, b].map((job) => core.start(job, call())));
      expect(await machineCounts(context)).toEqual({ a: 2, b: 1, c: 1 });
    },
  );
}
