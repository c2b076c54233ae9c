import { expect } from 'vitest';
import { eventually, type Scenario, type ScenarioContext } from './context.js';

/** Provisions in each status that offers retry. */
const STUCK = {
  async failed(s: ScenarioContext) {
    const op = await s.provision();
    await op.failed();
    return op;
  },
  async error(s: ScenarioContext) {
    const op = await s.provision({ submitted: -72 });
    await op.started();
    await s.at(8);
    await op.shows({ status: 'error' });
    return op;
  },
};

export function retryScenarios(scenario: Scenario) {
  scenario('when the core finishes at minute 85, a retry at 90 resyncs, and the core saw one start', async (s) => {
    const op = await s.provision();
    await s.at(80);
    await op.shows({ status: 'error' });
    await s.at(85);
    s.core.finish();
    await s.at(90);
    await op.shows({ status: 'error' });
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1, reason: null });
    expect((await op.story()).at(-1)).toBe('succeeded (resynced)');
    expect(s.core.starts).toHaveLength(1);
    expect(s.core.resyncs).toBe(1);
  });

  for (const [status, stuck] of Object.entries(STUCK)) {
    scenario(
      `a retry in ${status} stops the old attempt, then starts the next with timers counted from the retry`,
      async (s) => {
        const op = await stuck(s);
        await s.wait(2);
        const sent = await s.now();
        await op.retry({ attempt: 1, by: 'portal' });
        const { events } = await op.shows({ status: 'provisioning', attempt: 2, reason: null, actions: ['cancel'] });
        expect(events.at(-1)).toMatchObject({ cause: 'restarted', attempt: 2, by: 'portal' });
        const retried = s.minuteOf(events.at(-1).at);
        expect(retried).toBeGreaterThan(sent - 0.01);
        await op.changesAt(retried + 20, 'provisioning', 'slowing');
        await op.changesAt(retried + 40, 'slowing', 'pending');
        await op.changesAt(retried + 80, 'pending', 'error');
        expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`, `start ${op.token(2)}`]);
      },
    );

    scenario(`a retry in ${status} is refused while the core cannot be reached, and works once it can`, async (s) => {
      const op = await stuck(s);
      const { progress } = await op.read();
      s.core.broken.add('observe');
      await op.retry();
      await s.wait(6);
      const refused = { progress, status, attempt: 1, retrying: false, actions: ['retry', 'cancel'] };
      await op.shows({ ...refused, reason: { code: 'core-unreachable' } });
      expect((await op.story()).at(-1)).toBe(`${status} (retry-refused)`);
      expect(s.core.log).toEqual([`start ${op.token(1)}`]);

      s.core.broken.clear();
      await op.retry({ attempt: 1 });
      await op.started(2);
    });

    scenario(
      `a retry in ${status} is refused while the old attempt cannot be stopped, and works once it can`,
      async (s) => {
        const op = await stuck(s);
        s.core.broken.add('stop');
        await op.retry();
        await s.wait(6);
        const refused = { status, attempt: 1, retrying: false, actions: ['retry', 'cancel'] };
        await op.shows({ ...refused, reason: { code: 'stop-failed' } });
        expect((await op.story()).at(-1)).toBe(`${status} (retry-refused)`);
        expect(s.core.starts).toHaveLength(1);

        s.core.broken.clear();
        await op.retry();
        await op.started(2);
      },
    );
  }

  scenario('a retry resyncs a cluster that matches although its attempt reported a failure', async (s) => {
    const op = await STUCK.failed(s);
    s.core.finish();
    s.core.fail();
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1 });
    expect(s.core.log).toEqual([`start ${op.token(1)}`]);
  });

  scenario('a retry resyncs when the old attempt finishes while it is being stopped', async (s) => {
    const op = await STUCK.error(s);
    s.core.finishesOnStop = true;
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1 });
    expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`]);
  });

  scenario('a retry of a delete resyncs when the cluster is gone', async (s) => {
    const op = await s.delete();
    await op.failed();
    s.core.finish();
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1 });
  });

  scenario(
    "a restarted scale keeps its stretched phases, ignores the old attempt's failure, and succeeds",
    async (s) => {
      const op = await s.scale(3, 13);
      await op.started();
      s.core.show(12);
      await op.failed();
      await op.retry();
      const { events } = await op.shows({ status: 'processing', attempt: 2, addedWorkers: 10 });
      const retried = s.minuteOf(events.at(-1).at);
      expect((await op.deadlines()).map((minute) => Math.round(minute - retried))).toEqual([25, 60, 105]);
      await op.started(2);
      await s.nextPoll();
      await op.shows({ status: 'processing' });
      s.core.finish();
      await s.nextPoll();
      await op.shows({ status: 'succeeded', attempt: 2 });
    },
  );

  scenario('twenty retries at once make one new attempt', async (s) => {
    const op = await STUCK.failed(s);
    await Promise.all(Array.from({ length: 20 }, () => op.retry()));
    await op.started(2);
    await s.nextPoll();
    expect(await op.story()).toEqual(['provisioning (submitted)', 'failed (core)', 'provisioning (restarted)']);
    expect(s.core.starts.map(({ attempt }) => attempt)).toEqual([1, 2]);
  });

  scenario('a late duplicate of a retry does nothing to the next attempt', async (s) => {
    const op = await STUCK.failed(s);
    await op.retry({ attempt: 1 });
    await op.started(2);
    await op.failed();
    await op.retry({ attempt: 1 });
    await s.nextPoll();
    await op.shows({ status: 'failed', attempt: 2, retrying: false });
    await op.retry({ attempt: 2 });
    await op.started(3);
  });

  scenario('a retry while the clock runs is dropped, not kept for later', async (s) => {
    const op = await s.provision();
    await s.at(1);
    await op.retry();
    await op.failed();
    await s.nextPoll();
    expect(await op.story()).toEqual(['provisioning (submitted)', 'failed (core)']);
  });

  scenario('a retry with null or an empty object works like one with no payload', async (s) => {
    const op = await STUCK.failed(s);
    await op.retry(null);
    await op.started(2);
    await op.failed();
    await op.retry({});
    await op.started(3);
  });

  scenario('garbage in a retry neither breaks the operation nor enters its events', async (s) => {
    const op = await STUCK.failed(s);
    const garbage = [{ by: { not: 'a name' } }, 'again', 7, [1], { attempt: 'one' }, new Uint8Array([255])];
    for (const payload of garbage) await op.retry(payload);
    await op.retry({ attempt: 1 });
    await op.started(2);
    s.core.finish();
    await s.nextPoll();
    const { events } = await op.shows({ status: 'succeeded', attempt: 2 });
    expect(events.filter((event) => 'by' in event)).toEqual([]);
    await eventually(async () => expect((await op.handle.describe()).status.name).toBe('COMPLETED'));
  });
}
