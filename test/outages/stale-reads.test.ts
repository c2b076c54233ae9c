import { expect, test } from 'vitest';
import { eventually, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, hung } = await useScriptedStack();

const thirtyAtOnce = <T>(read: () => Promise<T>) => Promise.all(Array.from({ length: 30 }, read));

test('a memo is marked stale once no Temporal worker answers, and shows a waiting signal when one is back', async () => {
  const [signaled] = await Promise.all([hung('signaled'), hung('quiet')]);
  await stack.worker.kill();
  await stack.client.workflow.getHandle(signaled.operation.workflowId).signal('cancel');
  await eventually(async () => expectProblem(await api.get('/readyz'), 503));
  for (const name of ['signaled', 'quiet']) {
    for (const { stale } of await thirtyAtOnce(() => api.cluster(name))) expect(stale).toBe(true);
  }
  await stack.start();
  await eventually(async () => {
    for (const cluster of await thirtyAtOnce(() => api.cluster('signaled'))) {
      expect([cluster.status, cluster.stale]).toEqual(['canceled', undefined]);
    }
  });
});
