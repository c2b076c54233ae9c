// Reads take the memo, which must say what the workflow's own query does.
import { expect, test } from 'vitest';
import { accepted, eventually, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, hung, failed } = await useScriptedStack();

const query = (workflowId: string) => stack.client.workflow.getHandle(workflowId).query<any>('status');
const thirtyAtOnce = <T>(read: () => Promise<T>) => Promise.all(Array.from({ length: 30 }, read));

test('one reader and thirty at once all read what the query says', async () => {
  const [, { operation }] = await Promise.all([api.provision({ name: 'idle', workers: 2 }), failed('broken')]);
  expect(await api.operation(operation)).toEqual(await query(operation.workflowId));
  for (const name of ['idle', 'broken']) {
    const alone = await api.cluster(name);
    await eventually(async () => {
      const { id, groups, operation } = await query(`default:cluster:${name}`);
      expect(alone).toMatchObject({ id, groups, operation });
    });
    expect(await thirtyAtOnce(() => api.cluster(name))).toEqual(Array(30).fill(alone));
  }
  for (const reply of await thirtyAtOnce(() => api.get('/v1/clusters/nobody'))) expectProblem(reply, 404);
});

test('a client sees its own write', async () => {
  const { operation } = await hung('written');
  accepted(await api.cancel(operation));
  for (const { status } of await thirtyAtOnce(() => api.cluster('written'))) expect(status).toBe('canceled');
  const deletion = accepted(await api.delete('written'));
  for (const { id } of await thirtyAtOnce(() => api.operation(deletion))) expect(id).toBe(deletion.id);
});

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
