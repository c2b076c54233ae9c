import { expect, test } from 'vitest';
import { accepted, expectProblem } from '../support/api.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const { stack, api, failed, scaling } = await useScriptedStack({ ownTemporal: true });

test('with Temporal down every request gets 503, and when it is back all carries on with no restart', async () => {
  const [working, broken] = await Promise.all([scaling('working', 4), failed('broken')]);
  await stack.temporal.kill();
  // The API's own timeout is 8 s. An API that waited for Temporal instead would never answer.
  const replies = await Promise.all([
    api.create({ name: 'late', workers: 1 }, 'late'),
    api.scale('working', { workers: 9, supersede: true }),
    api.delete('working'),
    api.retry(broken.operation),
    api.cancel(working.operation),
    api.get(`/v1/operations/${working.operation.id}`),
    api.get('/v1/operations'),
  ]);
  for (const reply of replies) expectProblem(reply, 503);
  expect(replies.map(({ body }) => body.detail)).toContain('Temporal or its database cannot be reached. Try again.');

  await stack.start();
  working.cluster.finish();
  await api.until(accepted(await api.create({ name: 'late', workers: 1 }, 'late')), 'succeeded');
  await api.until(working.operation, { status: 'succeeded', attempt: 1 });
  expect(await api.operation(broken.operation)).toEqual(broken.operation);
});
