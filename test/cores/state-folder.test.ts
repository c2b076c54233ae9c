import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createStack } from '../support/stack.js';

test('only Temporal workers that share the first state folder of a command core may run, until its id is reset', async () => {
  const stack = await createStack({
    config: { cores: { sh: { type: 'command', start: ['true'], observe: ['true'] } } },
  });
  onTestFinished(stack.close);
  await stack.start();
  const running = 'The Temporal worker is running';

  const otherWorker = stack.dogwatch('worker', '--data-dir', join(stack.dir, 'elsewhere'));
  otherWorker.start();
  await expect.poll(() => otherWorker.crashed, { timeout: 60_000 }).toBe(true);
  expect(otherWorker.output).toContain('cores.sh: its state folder is not the one that the first Temporal worker used');
  expect(otherWorker.output).not.toContain(running);

  await stack.worker.kill();
  await stack.cli('workflow', 'terminate', '--workflow-id', 'dogwatch-home:sh');
  await otherWorker.stop();
  otherWorker.start();
  await stack.await(() => expect(otherWorker.output).toContain(running));
});
