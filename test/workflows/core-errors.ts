import { activityInfo } from '@temporalio/activity';
import { expect } from 'vitest';
import { StartRefused } from '../../src/cores/core.js';
import { NEW_FACTS } from '../support/scripted-cluster.js';
import type { Scenario } from './context.js';

export function coreErrorScenarios(scenario: Scenario) {
  scenario('an operation that continues as new keeps its deadlines and starts nothing again', async (s) => {
    const op = await s.scale(3, 23, { poll: 0.47 });
    const run = async () => (await op.handle.describe()).runId;
    const first = await run();
    while ((await run()) === first && (await s.now()) < 180) await s.wait(2);
    expect(await run()).not.toBe(first);
    expect(await op.deadlines()).toEqual([55, 120, 195]);
    const now = await s.now();
    if (now < 53) await op.changesAt(55, 'processing', 'slowing');
    else if (now < 118) await op.changesAt(120, 'slowing', 'pending');
    else await op.changesAt(195, 'pending', 'error');
    expect(s.core.starts).toHaveLength(1);
  });

  scenario('a start that the core never accepts is still the cause that error shows', async (s) => {
    s.core.broken.add('start');
    const op = await s.provision({ submitted: -78 });
    const progress = { message: expect.stringContaining('502') };
    await op.shows({ status: 'pending', progress });
    await s.at(2);
    await op.shows({ status: 'error', progress });
  });

  scenario('reads that give 502 from minute 10 to 15 fail nothing, and the clock runs on', async (s) => {
    const op = await s.provision();
    await s.at(10);
    s.core.broken.add('observe');
    await s.at(15);
    await op.shows({ progress: { message: expect.stringContaining('502') } });
    s.core.broken.clear();
    await op.changesAt(20, 'provisioning', 'slowing');
    s.core.finish();
    await s.nextPoll();
    await op.shows({ status: 'succeeded', progress: { message: null } });
    expect(await op.story()).toEqual(['provisioning (submitted)', 'slowing (timer)', 'succeeded (core)']);
  });

  scenario("a start that is refused for quota fails at once, in the core's words, after one call", async (s) => {
    s.core.refusal = new StartRefused('quota', 'The project has 0 of 12 cores left.');
    const op = await s.provision();
    await op.shows({ status: 'failed', reason: { code: 'quota', message: 'The project has 0 of 12 cores left.' } });
    await s.wait(10);
    expect(s.core.starts).toHaveLength(1);
  });

  scenario('a start whose answer is lost is sent again with the same token', async (s) => {
    s.core.lostAnswers = 1;
    const op = await s.provision();
    await op.started();
    s.core.finish();
    await s.wait(7);
    await op.shows({ status: 'succeeded' });
    expect(s.core.starts.map(({ token }) => token)).toEqual([op.token(1), op.token(1)]);
  });

  scenario('the clock runs while the core takes no start', async (s) => {
    s.core.broken.add('start');
    const op = await s.scale(3, 4);
    await op.changesAt(10, 'processing', 'slowing');
    expect(new Set(s.core.starts.map(({ token }) => token))).toEqual(new Set([op.token(1)]));
  });

  scenario('a scale that succeeds before its start is answered leaves that token to be stopped', async (s) => {
    s.core.broken.add('start');
    const op = await s.scale(3, 3, { submitted: -55 });
    await s.at(6);
    await op.shows({ status: 'succeeded' });
    expect((await op.handle.result()).unstopped).toEqual([op.token(1)]);
  });

  scenario('a match that was read before the start does not show that the attempt has ended', async (s) => {
    const { core } = s;
    const [start, observe] = [core.start.bind(core), core.observe.bind(core)];
    let lookHasRead, releaseLook;
    const read = new Promise((resolve) => (lookHasRead = resolve));
    const released = new Promise((resolve) => (releaseLook = resolve));
    core.reports = NEW_FACTS;
    // The observation before error reads the core just before the start, and returns after the start has returned.
    core.observe = async (cluster, options) => {
      const answer = await observe(cluster, options);
      if (activityInfo().activityType === 'look') await Promise.all([lookHasRead(), released]);
      return answer;
    };
    core.start = async (job) => {
      await read;
      await start(job);
      core.broken.add('observe');
    };
    const op = await s.scale(3, 3, { submitted: -65 });
    await op.shows({ progress: { message: expect.stringContaining('502') } });
    releaseLook();
    await op.shows({ status: 'succeeded' });
    expect(core.facts.running).toEqual([op.token(1)]);
    expect((await op.handle.result()).unstopped).toEqual([op.token(1)]);
  });

  scenario('a scale from 2 to 10 with ten machines, two of them ready, is still processing at 2 of 10', async (s) => {
    const op = await s.scale(2, 10);
    s.core.show(2, 10);
    await s.nextPoll();
    await op.shows({ status: 'processing', progress: { ready: 2, total: 10, wanted: 10 } });
  });

  scenario(
    'an operation that is taken up again at minute 85, long after the core finished, never shows error',
    async (s) => {
      s.core.show(3);
      const op = await s.provision({ submitted: -85, state: { started: true } });
      await op.shows({ status: 'succeeded' });
      expect(await op.story()).not.toContain('error (timer)');
      expect(s.core.starts).toEqual([]);
    },
  );

  scenario('waiting in error adds no history, and retry still works (30 days where time is skipped)', async (s) => {
    const op = await s.provision({ submitted: -74 });
    await s.at(6);
    await op.shows({ status: 'error' });
    await s.wait(5);
    const length = async () => (await op.handle.fetchHistory()).events.length;
    const before = await length();
    await s.wait(s.environment.skipsTime ? 30 * 24 * 60 : 30);
    expect(await length()).toBe(before);
    await op.retry();
    await op.started(2);
  });
}
