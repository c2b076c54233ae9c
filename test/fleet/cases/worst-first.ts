// A cluster with several unfinished operations shows the worst, wherever it is shown.
import { describe, expect, test } from 'vitest';
import { accepted, eventually } from '../../support/api.js';
import { api, fail, finish, running, scaling } from './context.js';

/** The cluster itself, the list, the list's filter and the counts all agree. */
async function expectOrder(name: string, status: string, operations: { id: string }[]) {
  const wanted = {
    name,
    status,
    operation: { id: operations[0].id },
    operations: operations.map(({ id }) => ({ id })),
  };
  await api.untilCluster(name, wanted);
  await eventually(async () => {
    expect((await api.read(`/v1/clusters?prefix=${name}&status=${status}`)).items).toMatchObject([wanted]);
    const counts = Object.entries(await api.read(`/v1/counts?prefix=${name}`));
    expect(counts.filter(([, count]) => count !== 0)).toEqual([[status, 1]]);
  });
}

describe.concurrent('worst first', () => {
  test.for([
    { status: 'error', worse: 'error' },
    { status: 'pending', worse: 'failed' },
    { status: 'slowing', worse: 'failed' },
  ])('orders $status against `failed`, and puts a scale that is on time last', async ({ status, worse }) => {
    const name = `worst-${status}`;
    await running(name, { core: `concurrent-${status}`, groups: { web: 1, db: 1, gpu: 1 } });
    const onTime = await scaling(name, { group: 'web', workers: 10 });
    const failed = await fail(await scaling(name, { group: 'db', workers: 10 }));
    const late = await api.until(await scaling(name, { group: 'gpu', workers: 2 }), status);
    const [first, second] = worse === 'failed' ? [failed, late] : [late, failed];
    await expectOrder(name, worse, [first, second, onTime]);

    accepted(await api.cancel(first));
    await expectOrder(name, second.status, [second, onTime]);
    accepted(await api.cancel(second));
    await expectOrder(name, 'running', [onTime]);
    await finish(onTime);
  });

  test('gives a tie to the oldest, whichever failed first', async () => {
    await running('tie', { core: 'concurrent', groups: { web: 1, db: 1 } });
    const older = await scaling('tie', { group: 'db', workers: 2 });
    const newer = await scaling('tie', { group: 'web', workers: 2 });
    await fail(newer);
    await expectOrder('tie', 'failed', [newer, older]);
    await fail(older);
    await expectOrder('tie', 'failed', [older, newer]);
  });
});
