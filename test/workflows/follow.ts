// Operations that follow an autoscaler at the core. Each scenario plays the poller, by sending `follow` itself.
import { expect } from 'vitest';
import type { Scenario, ScenarioContext } from './context.js';

async function autoscaled(s: ScenarioContext, { restartWrites = false } = {}) {
  const cluster = await s.cluster(3, { autoscaled: true, concurrent: true });
  /** The autoscaler wants this size. Resolves with the group's unfinished operation, if it has one. */
  return async (desired: number, ready = 3, total = Math.max(desired, ready)) => {
    s.core.facts = { ready: true, groups: { default: { ready, total, desired } } };
    return cluster.follow({ discover: false, abandonedFor: 60 * s.environment.minute, restartWrites });
  };
}

const ABANDONED = { status: 'canceled', reason: { code: 'abandoned' } };

export function followScenarios(scenario: Scenario) {
  scenario('a stalled 3 to 5 that is taken back at minute 15, again and again, is in error at minute 60', async (s) => {
    const want = await autoscaled(s);
    const first = await want(5);
    const [, pending, error] = await first.deadlines();
    await s.at(15);
    expect(await want(3)).toBeNull();
    await first.shows(ABANDONED);

    await s.at(20);
    const second = await want(5);
    await second.changesAt(pending, 'slowing', 'pending');
    await s.at(35);
    await want(3);
    await second.shows(ABANDONED);

    await s.at(50);
    const third = await want(5);
    await third.changesAt(error, 'pending', 'error');
    for (const desired of [3, 7, 3]) expect((await want(desired)).id).toBe(third.id);

    await s.wait(55);
    expect((await want(3)).id).toBe(third.id);
    await s.wait(6);
    expect(await want(3)).toBeNull();
    await third.shows(ABANDONED);
    expect(s.core.log).toEqual([]);
  });

  scenario('a scale-up after an hour of quiet, or after a node came, has a clock of its own', async (s) => {
    const want = await autoscaled(s);
    await want(5);
    await want(3);
    await s.wait(61);
    const later = await want(5);
    expect(await later.read()).not.toHaveProperty('clockStartedAt');
    await want(4, 4);
    await later.shows(ABANDONED);
    expect(await (await want(5, 4)).read()).not.toHaveProperty('clockStartedAt');
  });

  scenario(
    'a size below the ready nodes abandons the scale-up, and opens a scale-down',
    async (s) => {
      const want = await autoscaled(s);
      const up = await want(5);
      const down = await want(2);
      await up.shows(ABANDONED);
      await down.shows({ status: 'processing', trigger: 'autoscale', target: { default: 2 }, addedWorkers: 0 });
    },
    { timePasses: false },
  );

  scenario('a size that was followed once opens nothing again, even after a cancel', async (s) => {
    const want = await autoscaled(s);
    const op = await want(5);
    expect((await want(5)).id).toBe(op.id);
    await op.cancel();
    await op.shows({ status: 'canceled', stopping: false });
    await op.handle.result();
    expect(await want(5)).toBeNull();
    await (await want(6)).shows({ target: { default: 6 } });
  });

  scenario(
    'on a core that can replace machines, only the restart sends a job, and it counts as a writer',
    async (s) => {
      const want = await autoscaled(s, { restartWrites: true });
      const op = await want(5);
      await op.changesAt((await op.deadlines())[2], 'pending', 'error');
      expect(s.core.log).toEqual([]);
      await op.retry();
      await op.started(2);
      await op.shows({ status: 'processing', attempt: 2, readOnly: false });
      await (await want(6)).shows({ readOnly: true, target: { default: 6 } });
      await op.shows({ status: 'canceled', stopping: false });
      expect(s.core.log).toEqual([`start ${op.token(2)}`, `stop ${op.token(2)}`]);
    },
  );
}
