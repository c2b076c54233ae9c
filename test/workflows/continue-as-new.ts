// While the new run waits for the open operation, an activity is open, so these scenarios let no time pass there.
import { expect } from 'vitest';
import { autoscaleOrder, scaleOrder } from '../support/orders.js';
import { eventually, type Scenario, type ScenarioContext } from './context.js';

/** Lengthens the history with reports that say nothing, until the workflow continues as new. */
async function continueAsNew({ handle }: Awaited<ReturnType<ScenarioContext['cluster']>>) {
  const run = async () => (await handle.describe()).runId;
  const first = await run();
  for (let batch = 0; batch < 50 && (await run()) === first; batch++) {
    // A call that meets the closing run may be refused, or by the time-skipping server never answered.
    await handle.client.connection.withDeadline(Date.now() + 4000, async () => {
      await Promise.allSettled(Array.from({ length: 100 }, () => handle.signal('report')));
      await handle.query('status').catch(() => {});
    });
  }
  expect(await run()).not.toBe(first);
  // The limit is 400 events, and a batch that has begun is finished.
  const { historyLength } = await handle.client.getHandle(handle.workflowId, first).describe();
  expect(historyLength).toBeLessThan(1000);
}

export function continueAsNewScenarios(scenario: Scenario) {
  scenario('it still learns how the open operation ends', async (s) => {
    const cluster = await s.cluster(3);
    const op = await cluster.submit(scaleOrder(5));
    await op.failed();
    await continueAsNew(cluster);
    expect(await cluster.read()).toMatchObject({ operation: { id: op.id, status: 'failed' } });
    s.core.finish();
    await op.retry();
    await eventually(async () =>
      expect(await cluster.read()).toMatchObject({ operation: null, groups: [{ workers: 5 }] }),
    );
    expect(s.core.starts).toHaveLength(1);
  });

  scenario(
    "it still knows an autoscaler's repeat, and hands the clock on only after the stop",
    async (s) => {
      const cluster = await s.cluster(3);
      // A large scale has long phases, so that on the dev server its clock outlasts the continue-as-new.
      const first = await cluster.submit(autoscaleOrder(100));
      await first.started();
      await continueAsNew(cluster);
      expect((await cluster.submit(autoscaleOrder(100), first)).id).toBe(first.id);
      const second = await cluster.submit(autoscaleOrder(6), first);
      await second.started();
      expect(await second.deadlines()).toEqual(await first.deadlines());
      expect(s.core.log).toEqual([`start ${first.token(1)}`, `stop ${first.token(1)}`, `start ${second.token(1)}`]);
    },
    { timePasses: false },
  );
}
