import { beforeEach, expect } from 'vitest';
import { objectName } from '../../../src/cores/cluster-api/objects.js';
import { eventually } from '../../support/api.js';
import { call, type CapiContext, failure, respondWithError, test } from './context.js';

export function restartTests() {
  let before: string[];
  let stuck: any[];

  beforeEach<CapiContext>(async ({ capi, cluster, start, provision, machines }) => {
    await provision({ a: 1, b: 0 });
    capi.stall = 'no capacity';
    await capi.createMachine(objectName(cluster), { 'cluster.x-k8s.io/control-plane': '' });
    await start('scale', { b: 1 });
    await capi.reconcileAll();
    before = await machines();
    await start('scale', { a: 3 });
    await capi.reconcileAll();
    stuck = (await capi.list('machines')).filter(({ metadata }) => !before.includes(metadata.name));
    expect([before.length, stuck.length]).toEqual([3, 2]);
  });

  test("deletes only its group's worker Machines that never joined, and only once", async ({
    capi,
    core,
    start,
    machines,
  }) => {
    const job = await start('scale', { a: 3 }, { attempt: 2 });
    expect(await machines()).toEqual(before);
    await capi.reconcileAll();
    const replaced = await machines();
    await core.start(job, call());
    expect(await machines()).toEqual(replaced);
  });

  test('keeps a Machine that joins at the last moment', async ({ tap, capi, start, machines }) => {
    const late = stuck[0].metadata.name;
    tap.before = ({ method, url }) => method === 'DELETE' && url!.endsWith(late) && capi.join(stuck[0]);
    await start('scale', { a: 3 }, { attempt: 2 });
    expect(await machines()).toEqual([...before, late].sort());
  });

  test.for([false, true])(
    'that 0.1 left unfinished continues unless it was stopped (%s)',
    async (stopped, { capi, core, cluster, path, jobOf, start, machines }) => {
      const job = jobOf('scale', { a: 3 }, { attempt: 2 });
      const cutoff = stuck.map(({ metadata }) => metadata.creationTimestamp).sort()[1];
      const annotations = {
        'dogwatch.dev/spent-tokens': job.token,
        'dogwatch.dev/restarting': `${job.token} ${cutoff}`,
      };
      await capi.call('PATCH', path, { metadata: { annotations } });
      await start('scale', { b: 1 });
      if (stopped) await core.stop(cluster, job.token, call());
      await core.start(job, call());
      expect(await machines()).toHaveLength(stopped ? 5 : 3);
    },
  );

  test.for([false, true])(
    'that was cut short continues unless it was stopped (%s)',
    async (stopped, { tap, core, cluster, jobOf, machines }) => {
      tap.before = ({ method }, response) => method === 'DELETE' && respondWithError(response, 503, 'not now');
      const job = jobOf('scale', { a: 3 }, { attempt: 2 });
      await failure(core.start(job, call()));
      await eventually(() => expect(tap.calls.filter((line) => line.startsWith('DELETE'))).toHaveLength(2));
      tap.before = undefined;
      if (stopped) await core.stop(cluster, job.token, call());
      await core.start(job, call());
      expect(await machines()).toHaveLength(stopped ? 5 : 3);
    },
  );
}
