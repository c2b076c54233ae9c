import { expect } from 'vitest';
import type { Scenario, ScenarioContext } from './context.js';

const ROWS = [
  { name: 'a scale by 10', start: (s: ScenarioContext) => s.scale(3, 13), first: 'processing', ends: [25, 60, 105] },
  {
    name: 'an upgrade of 12 nodes',
    start: (s: ScenarioContext) => s.upgrade(12),
    first: 'processing',
    ends: [41, 82, 143],
  },
  { name: 'a provision', start: (s: ScenarioContext) => s.provision(), first: 'provisioning', ends: [20, 40, 80] },
  { name: 'a scale by 5', start: (s: ScenarioContext) => s.scale(3, 8), first: 'processing', ends: [10, 30, 60] },
  {
    name: 'an upgrade of 5 nodes',
    start: (s: ScenarioContext) => s.upgrade(5),
    first: 'processing',
    ends: [20, 40, 80],
  },
  { name: 'a delete', start: (s: ScenarioContext) => s.delete(), first: 'deleting', ends: [10, 30, 60] },
];

export function timeoutScenarios(scenario: Scenario) {
  for (const { name, start, first, ends } of ROWS) {
    scenario(
      `${name} that hangs is slowing at minute ${ends[0]}, pending at ${ends[1]} and error at ${ends[2]}`,
      async (s) => {
        const op = await start(s);
        expect(await op.deadlines()).toEqual(ends);
        await op.changesAt(ends[0], first, 'slowing');
        await op.changesAt(ends[1], 'slowing', 'pending');
        await op.changesAt(ends[2], 'pending', 'error');
        await op.shows({ attempt: 1, reason: { code: 'timeout' }, actions: ['retry', 'cancel'] });
        expect(s.core.log, 'error does not stop the work').toEqual([`start ${op.token(1)}`]);
      },
    );
  }

  for (const { name, start, first, ends } of ROWS.slice(2)) {
    for (const [passed, phase] of [first, 'slowing', 'pending'].entries()) {
      const before = [`${first} (submitted)`, 'slowing (timer)', 'pending (timer)'].slice(0, passed + 1);
      const reach = async (s: ScenarioContext) => {
        const op = await start(s);
        await op.started();
        await s.at((ends[passed - 1] ?? 0) + 1);
        return op;
      };

      scenario(`${name} that the core finishes while ${phase} has succeeded`, async (s) => {
        const op = await reach(s);
        s.core.finish();
        await s.nextPoll();
        await op.shows({ status: 'succeeded', reason: null, actions: [] });
        expect(await op.story()).toEqual([...before, 'succeeded (core)']);
        expect(await op.handle.result()).toMatchObject({ operation: { status: 'succeeded' }, unstopped: [] });
      });

      scenario(`${name} that the core fails while ${phase} has failed, and its clock stops`, async (s) => {
        const op = await reach(s);
        await op.failed();
        await s.at(ends[passed] + 2);
        await op.shows({ reason: { code: 'no-capacity', message: 'The zone is full.' }, actions: ['retry', 'cancel'] });
        expect(await op.story()).toEqual([...before, 'failed (core)']);
      });
    }
  }

  scenario('the clock runs from submission, not from when a Temporal worker picks the operation up', async (s) => {
    const op = await s.provision({ submitted: -30 });
    await op.changesAt(10, 'slowing', 'pending');
    expect((await op.read()).events.map(({ at }) => s.minuteOf(at))).toEqual([-30, -10, 10]);
  });

  scenario('an observation just before error finds a success that no poll has seen', async (s) => {
    const op = await s.provision({ submitted: -60, poll: 1000 });
    await op.started();
    await s.at(12);
    s.core.finish();
    await op.shows({ status: 'pending' });
    await s.at(20);
    await op.shows({ status: 'succeeded' });
    expect(await op.story()).not.toContain('error (timer)');
  });

  scenario('an observation before error that gets no answer does not delay error', async (s) => {
    const op = await s.provision({ submitted: -70 });
    s.core.broken.add('observe');
    await op.changesAt(10, 'pending', 'error');
  });
}
