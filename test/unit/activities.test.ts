import { setImmediate } from 'node:timers/promises';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, test } from 'vitest';
import { observeActivities } from '../../src/activities/observe.js';

test('watches that are due together start a few at a time, and a hung core does not block the others', async () => {
  let begun = 0;
  const { watch } = observeActivities(() => new Promise(() => (begun += 1)));
  const pacing = { pollInterval: 5000, window: 0, pause: 0 };
  for (let count = 0; count < 200; count++) void new MockActivityEnvironment().run(watch, {} as any, pacing);
  for (let before = 0; before < 200; before = begun) {
    await setImmediate();
    expect(begun - before).toBeLessThanOrEqual(10);
  }
});
