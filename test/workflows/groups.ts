import { expect } from 'vitest';
import { autoscaleOrder, scaleOrder } from '../support/orders.js';
import { refused, type Scenario } from './context.js';

const SIZES = { web: 2, gpu: 3 };
const web = (workers: number, fields = {}) => scaleOrder(workers, { group: 'web', ...fields });
const gpu = (workers: number, fields = {}) => scaleOrder(workers, { group: 'gpu', ...fields });

export function groupScenarios(scenario: Scenario) {
  scenario('with concurrent-groups, two groups run side by side, and the cluster shows the worse', async (s) => {
    const cluster = await s.cluster(SIZES, { concurrent: true });
    const slow = await cluster.submit(gpu(6));
    await slow.started();
    await s.at(11);
    const quick = await cluster.submit(web(4));
    await quick.started();
    await cluster.shows({ operations: [{ id: slow.id, status: 'slowing' }, { id: quick.id }] });
    expect(s.core.starts[1].spec.groups).toMatchObject({ web: { workers: 4 }, gpu: { workers: 6 } });
    await quick.failed();
    await cluster.shows({ operation: { id: quick.id, status: 'failed' } });
    await quick.retry();
    await quick.started(2);
    s.core.finish();
    await s.nextPoll();
    await cluster.shows({ operations: [{ id: slow.id }], groups: [{ workers: 4 }, { workers: 3 }] });
    expect(s.core.tokens('stop')).toEqual([quick.token(1)]);
  });

  scenario("an unstopped attempt holds up its own group's next scale, and no other", async (s) => {
    const cluster = await s.cluster(SIZES, { concurrent: true });
    Object.assign(s.core, { hangs: false, lingers: true, reports: ['running'] });
    const first = await cluster.submit(gpu(6));
    await cluster.shows({ operations: [] });
    await (await cluster.submit(web(4))).shows({ status: 'succeeded' });
    expect(s.core.tokens('stop')).toEqual([]);
    const next = await cluster.submit(gpu(4));
    await next.started();
    expect(s.core.log.slice(2)).toEqual([`stop ${first.token(1)}`, `start ${next.token(1)}`]);
  });

  scenario("a delete stops every group's attempt first", async (s) => {
    const cluster = await s.cluster(SIZES, { concurrent: true });
    const scales = [await cluster.submit(gpu(6)), await cluster.submit(web(4))];
    for (const scale of scales) await scale.started();
    await s.environment.settle();
    const deletion = await cluster.submit({ kind: 'delete' });
    await deletion.started();
    expect(s.core.log.slice(2, 4).sort()).toEqual(scales.map((scale) => `stop ${scale.token(1)}`).sort());
    await cluster.shows({ operations: [{ id: deletion.id }] });
  });

  scenario('without it, a stalled group keeps its error while another scales, and retries afterwards', async (s) => {
    const cluster = await s.cluster(SIZES);
    const stalled = await cluster.submit(gpu(6));
    await stalled.started();
    await refused(cluster.submit(web(4), stalled), { code: 'conflict', operation: stalled.id });
    await s.at(61);
    await stalled.shows({ status: 'error' });
    const other = await cluster.submit(autoscaleOrder(4, { group: 'web' }), stalled);
    await other.started();
    await cluster.shows({
      operations: [{ id: stalled.id, status: 'error', actions: ['retry', 'cancel'] }, { id: other.id }],
    });
    await stalled.retry();
    await stalled.shows({ status: 'error', reason: { code: 'blocked' }, attempt: 1 });
    await other.failed();
    await stalled.retry();
    await stalled.started(2);
    const [one, two] = [stalled.token(1), other.token(1)];
    expect(s.core.log).toEqual([
      `start ${one}`,
      `stop ${one}`,
      `start ${two}`,
      `stop ${two}`,
      `start ${stalled.token(2)}`,
    ]);
  });

  scenario('without it, two retries at once restart one group only', async (s) => {
    const cluster = await s.cluster(SIZES);
    const first = await cluster.submit(gpu(6));
    await first.failed();
    const second = await cluster.submit(web(4), first);
    await second.failed();
    await Promise.all([first.retry(), second.retry()]);
    const after = await Promise.all([first, second].map((op) => op.shows({ events: [{}, {}, {}] })));
    expect(after.map(({ events }) => events[2].cause).sort()).toEqual(['restarted', 'retry-refused']);
  });

  scenario(
    "without it, an autoscale that supersedes leaves the other group's scale failed, and a person's cancels it",
    async (s) => {
      const cluster = await s.cluster(SIZES);
      const displaced = await cluster.submit(autoscaleOrder(6, { group: 'gpu' }));
      await displaced.started();
      await s.environment.settle();
      const other = await cluster.submit(autoscaleOrder(4, { group: 'web', supersede: true }), displaced);
      await other.started();
      expect(s.core.log.slice(1)).toEqual([`stop ${displaced.token(1)}`, `start ${other.token(1)}`]);
      await s.at(12);
      await displaced.shows({ status: 'failed', reason: { code: 'displaced' }, actions: ['retry', 'cancel'] });
      await other.shows({ status: 'slowing' });
      const manual = await cluster.submit(gpu(5, { supersede: true }), displaced, other);
      await manual.started();
      for (const op of [displaced, other]) await op.shows({ status: 'canceled', reason: { code: 'superseded' } });
    },
  );
}
