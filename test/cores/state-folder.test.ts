import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createStack } from '../support/stack.js';

test('only Temporal workers that share the first state folder of a command core may run, until it is forgotten', async () => {
  const stack = await createStack({
    config: { cores: { sh: { type: 'command', start: ['true'], observe: ['true'] } } },
  });
  onTestFinished(stack.close);
  await stack.start();
  const running = 'The Temporal worker is running';

  const stranger = stack.dogwatch('worker', '--data-dir', join(stack.dir, 'elsewhere'));
  stranger.start();
  await expect.poll(() => stranger.crashed, { timeout: 60_000 }).toBe(true);
  expect(stranger.output).toContain('cores.sh: its state folder is not the one that the first Temporal worker used');
  expect(stranger.output).not.toContain(running);

  await stack.worker.kill();
  await stack.cli('workflow', 'terminate', '--workflow-id', 'dogwatch-home:sh');
  await stranger.stop();
  stranger.start();
  await stack.await(() => expect(stranger.output).toContain(running));
});
