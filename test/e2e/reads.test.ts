// More reads than may be queries: the memo must tell a reader the same.
import { expect, test } from 'vitest';
import { accepted, eventually, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, hung, failed } = await useScriptedStack();

/** Reads of a cluster are not shared, so these spend the queries of one second. */
async function inCrowd<T>(read: () => Promise<T>) {
  const crowd = Array.from({ length: 30 }, () => api.get('/v1/clusters/nobody'));
  const answers = await Promise.all(Array.from({ length: 30 }, read));
  for (const reply of await Promise.all(crowd)) expectProblem(reply, 404);
  return answers;
}

test('everyone in a crowd reads what one reader alone does', async () => {
  await Promise.all([api.provision({ name: 'idle', workers: 2 }), failed('broken')]);
  for (const name of ['idle', 'broken']) {
    const alone = await api.cluster(name);
    expect(await inCrowd(() => api.cluster(name))).toEqual(Array(30).fill(alone));
  }
});

test('a client in a crowd sees its own write', async () => {
  const { operation } = await hung('written');
  accepted(await api.cancel(operation));
  for (const { status } of await inCrowd(() => api.cluster('written'))) expect(status).toBe('canceled');
  const deletion = accepted(await api.delete('written'));
  for (const { id } of await inCrowd(() => api.operation(deletion))) expect(id).toBe(deletion.id);
});

test('a memo is not taken for current while a signal waits, or once no Temporal worker answers', async () => {
  const [signaled] = await Promise.all([hung('signaled'), hung('quiet')]);
  await stack.worker.kill();
  await stack.cli('workflow', 'signal', '--workflow-id', signaled.operation.workflowId, '--name', 'cancel');
  for (const { stale } of await inCrowd(() => api.cluster('signaled'))) expect(stale).toBe(true);
  for (const { stale } of await inCrowd(() => api.cluster('quiet'))) expect(stale).toBe(true);
  await stack.start();
  await eventually(async () => {
    for (const cluster of await inCrowd(() => api.cluster('signaled'))) {
      expect([cluster.status, cluster.stale]).toEqual(['canceled', undefined]);
    }
  });
});
