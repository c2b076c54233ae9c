import { expect } from 'vitest';
import { call, test } from './context.js';

export function tokenTests() {
  test.for(['scale', 'delete'] as const)(
    'a stop that arrives just before the write of a %s prevents that write',
    async (kind, { tap, environment, core, cluster, jobOf, provision, object }) => {
      await provision({ a: 1 });
      const job = jobOf(kind, kind === 'scale' ? { a: 5 } : {});
      tap.before = async ({ method }) => {
        if (method !== 'PATCH' && method !== 'DELETE') return;
        tap.before = undefined;
        await environment.open().stop(cluster, job.token, call());
      };
      await core.start(job, call());
      const { metadata, spec } = await object();
      expect([metadata.deletionTimestamp, spec.topology.workers.machineDeployments[0].replicas]).toEqual([
        undefined,
        1,
      ]);
    },
  );

  test('a late repeat of a provision does not bring back a deleted cluster', async ({
    environment,
    capi,
    start,
    provision,
    judgeJob,
    object,
  }) => {
    const job = await provision({ a: 1 });
    const deletion = await start('delete');
    expect(await judgeJob(deletion)).toMatchObject({
      verdict: 'unfinished',
      progress: { message: expect.stringMatching(/being deleted/) },
    });
    await capi.reconcileAll();
    await environment.open().start(job, call());
    expect(await object()).toBeNull();
  });

  test('concurrent stops before any Cluster exists all fence their tokens', async ({
    core,
    cluster,
    jobOf,
    object,
  }) => {
    const jobs = Array.from({ length: 20 }, () => jobOf('provision', { a: 1 }));
    await Promise.all(jobs.map(({ token }) => core.stop(cluster, token, call())));
    await Promise.all(jobs.map((job) => core.start(job, call())));
    expect(await object()).toBeNull();
  });

  test('a Cluster keeps its last 100 tokens', async ({ capi, core, cluster, path, provision, object }) => {
    await provision({ a: 1 });
    const tokens = Array.from({ length: 105 }, (_, index) => `token-${index}`);
    const key = 'dogwatch.dev/spent-tokens';
    await capi.call('PATCH', path, { metadata: { annotations: { [key]: tokens.slice(0, -1).join(' ') } } });
    await core.stop(cluster, tokens.at(-1)!, call());
    expect((await object()).metadata.annotations[key].split(' ')).toEqual(tokens.slice(5));
  });
}
