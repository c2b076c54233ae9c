import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api } = await useScriptedStack({ ownTemporal: true, dynamicConfig: resolve('deploy/temporal.yaml') });

test('Temporal starts with deploy/temporal.yaml, knows each of its settings, and serves a provision', async () => {
  expect(await api.provision({ name: 'shop', workers: 3 })).toMatchObject({ status: 'succeeded' });
  expect(await readFile(stack.temporalLog!, 'utf8')).not.toMatch(/dynamic ?config/i);
  // Temporal's default limit is 1,000.
  const start = stack.client.workflow.start('probe', { taskQueue: 'unused', workflowId: 'x'.repeat(256) });
  await expect(start).rejects.toMatchObject({ cause: { details: expect.stringMatching(/length exceeds limit/i) } });
});
