import { expect } from 'vitest';
import { scaleOrder } from '../support/orders.js';
import { eventually, type Scenario, type ScenarioContext } from './context.js';

const DAY = 24 * 60;
/** Enough observations to make the workflow continue as new. */
const DAYS = 3;

/** A provision that reaches `error` at minute 6. */
async function timedOut(s: ScenarioContext, autoResync = true) {
  const op = await s.provision({ submitted: -74, autoResync });
  await s.at(6);
  await op.shows({ status: 'error' });
  return op;
}

async function failed(s: ScenarioContext) {
  const op = await s.provision({ autoResync: true });
  await op.failed();
  return op;
}

export function autoResyncScenarios(scenario: Scenario) {
  scenario('a cluster that came up late heals by itself, and nothing is run again', async (s) => {
    const op = await timedOut(s);
    await s.at(11);
    await op.shows({ status: 'error', retrying: false, actions: expect.arrayContaining(['retry']) });
    s.core.finish();
    await s.at(20);
    await op.shows({ status: 'succeeded', attempt: 1, reason: null });
    expect((await op.story()).slice(-2)).toEqual(['error (timer)', 'succeeded (resynced)']);
    expect(s.core.log).toEqual([`start ${op.token(1)}`]);
  });

  scenario('without it, a cluster that came up late stays in error', async (s) => {
    const op = await timedOut(s, false);
    s.core.finish();
    await s.wait(45);
    await op.shows({ status: 'error' });
    expect(s.core.resyncs).toBe(0);
  });

  scenario('a failed scale that was fixed by hand succeeds, and its size is confirmed', async (s) => {
    const cluster = await s.cluster(3, { autoResync: true });
    const op = await cluster.submit(scaleOrder(5));
    await op.failed();
    s.core.show(5);
    await s.wait(10);
    expect((await op.shows({ status: 'succeeded' })).events.at(-1).cause).toBe('resynced');
    await eventually(async () => expect(await cluster.read()).toMatchObject({ groups: [{ workers: 5 }] }));
  });

  scenario('observations that fail or find nothing add no event and keep the reason', async (s) => {
    const op = await failed(s);
    const { events, reason } = await op.read();
    await s.wait(5);
    s.core.broken.add('observe');
    await s.wait(20);
    await op.shows({ status: 'failed', events, reason, progress: { message: expect.stringContaining('502') } });
    expect(s.core.log).toEqual([`start ${op.token(1)}`]);
  });

  scenario('a retry still restarts, and a cancel ends the observations', async (s) => {
    const op = await timedOut(s);
    await s.at(9);
    await op.retry();
    await op.started(2);
    s.core.fail();
    await s.nextPoll();
    await op.shows({ status: 'failed', attempt: 2 });
    await op.cancel();
    await op.shows({ status: 'canceled' });
    s.core.finish();
    await s.wait(10);
    await op.shows({ status: 'canceled' });
  });

  for (const [status, stall] of Object.entries({ error: timedOut, failed })) {
    scenario(`in ${status}, observations slow to one in 30 minutes, and history stays bounded`, async (s) => {
      const op = await stall(s);
      const { events } = await op.read();
      await s.at(s.minuteOf(events.at(-1).at) + 35);
      // After 1, 2, 4, 8, 16 and 32 minutes. On the dev server, each observation takes a good part of a minute.
      expect(s.core.resyncs).toBeLessThanOrEqual(6);
      if (s.environment.skipsTime) {
        expect(s.core.resyncs).toBe(6);
        const runs = new Set<string>();
        for (let halfDay = 1; halfDay <= 2 * DAYS; halfDay++) {
          await s.wait(DAY / 2);
          const { runId, historyLength } = await op.handle.describe();
          runs.add(runId);
          expect(historyLength).toBeLessThan(1100);
        }
        expect(runs.size).toBeGreaterThan(1);
        expect(Math.abs(s.core.resyncs - (6 + DAYS * 48))).toBeLessThanOrEqual(runs.size);
      }
      await op.shows({ status, events });
      s.core.finish();
      await s.wait(31);
      await op.shows({ status: 'succeeded' });
    });
  }
}
