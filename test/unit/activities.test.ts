import { setImmediate } from 'node:timers/promises';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, test } from 'vitest';
import { watchActivity } from '../../src/activities/watch.js';
import { Metrics } from '../../src/metrics/metrics.js';

const progress = { ready: 1, total: 3, wanted: 3, message: 'Creating… 0s' };
const cluster = { id: 'id', tenant: 'default', name: 'shop', core: 'main' };
const attempt = { cluster, progress, goal: { kind: 'scale', target: { web: 3 }, token: 'op-1' } } as const;

const watchThrough = (callCore) => watchActivity(callCore, new Map(), new Metrics());

/** A watch of a core that gives these answers in turn, and then the last for ever. */
async function watchOf(answers: [ready: number, message: string][], pacing: object) {
  let reads = 0;
  const core = {
    async observe() {
      const [ready, message] = answers[Math.min(reads++, answers.length - 1)];
      return { ready: true, groups: { web: { ready, total: 3 } }, message };
    },
  };
  const watch = watchThrough((_cluster, _call, work) => work(core as any, new AbortController().signal));
  const options = { pollInterval: 1, window: 60_000, pause: 0, quiet: 60_000, ...pacing };
  return { ...(await new MockActivityEnvironment().run<any, any, any>(watch, attempt, options)), reads };
}

test('a quiet watch passes over new messages, and ends at once for a new count or a verdict', async () => {
  const talk: [number, string][] = [
    [1, 'Creating… 5s'],
    [1, 'Creating… 10s'],
  ];
  expect(await watchOf([...talk, [2, 'Two']], {})).toMatchObject({ reads: 3, progress: { ready: 2, message: 'Two' } });
  expect(await watchOf([...talk, [3, 'Done']], {})).toMatchObject({ reads: 3, verdict: 'matches' });
});

test('a new message ends a watch only once the quiet time is over, even when its window ends', async () => {
  expect(await watchOf([[1, 'New']], { quiet: 0 })).toMatchObject({ reads: 1, progress: { message: 'New' } });
  expect(await watchOf([[1, 'New']], { quiet: 20 })).toMatchObject({ progress: { message: 'New' } });
  expect(await watchOf([[1, 'New']], { window: 0 })).toMatchObject({ progress });
});

test('watches that are due together start a few at a time, and a hung core does not block the others', async () => {
  let begun = 0;
  const watch = watchThrough(() => new Promise(() => (begun += 1)));
  const pacing = { pollInterval: 5000, window: 0, pause: 0 };
  for (let count = 0; count < 200; count++) void new MockActivityEnvironment().run(watch, attempt, pacing);
  for (let before = 0; before < 200; before = begun) {
    await setImmediate();
    expect(begun - before).toBeLessThanOrEqual(10);
  }
});
