import { beforeAll, describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

const metricsPort = await reservePort();
const atWorker = (path: string) => fetch(`http://127.0.0.1:${metricsPort}${path}`);

// At this speed, 100 minutes are 10 seconds: time enough to kill a process first.
const { stack, api, core, hung, failed } = await useScriptedStack({
  ownTemporal: true,
  workerFlags: ['--metrics-port', String(metricsPort)],
  cores: (url) => ({
    'error-soon': { type: 'http', url, timeouts: { provision: { slowing: '100m', pending: '10m', error: '10m' } } },
    'slowing-soon': { type: 'http', url, timeouts: { provision: { slowing: '100m', pending: '30d', error: '30d' } } },
  }),
});

const QUEUED = Array.from({ length: 30 }, (_, index) => `queued-${index}`);

/** The API caches its readiness for a second. */
const becomesUnready = () => eventually(async () => expectProblem(await api.get('/readyz'), 503));

describe('when the only Temporal worker is killed', () => {
  let idle, broken, working, overdue, orphan;

  beforeAll(async () => {
    [idle, broken, working] = await Promise.all([
      api.provision({ name: 'idle', workers: 2 }),
      failed('broken'),
      hung('working'),
    ]);
    overdue = await hung('overdue', { core: 'error-soon' });

    // The core accepts this start, and the worker dies before it gets the answer.
    const cluster = core.cluster('orphan');
    let killed = false;
    cluster.intercept = async ({ verb }, obey) => {
      if (verb !== 'start') return;
      cluster.intercept = undefined;
      const reply = obey();
      await stack.worker.kill();
      killed = true;
      return reply;
    };
    await api.create({ name: 'orphan', workers: 3 }, 'orphan');
    await eventually(() => expect(killed).toBe(true));
    orphan = { cluster };
    overdue.cluster.finish();
  });

  describe.concurrent('meanwhile', () => {
    test('a read answers within 3 s with the last known status, marked stale', async () => {
      const reads = [
        [() => api.operation(broken.operation), { status: 'failed', reason: broken.operation.reason, stale: true }],
        [() => api.operation(working.operation), { status: 'provisioning', stale: true }],
        [() => api.cluster('idle'), { status: 'running', groups: [{ workers: 2 }], stale: true }],
        [() => api.cluster('broken'), { status: 'failed', stale: true }],
        [() => api.operation(idle), { status: 'succeeded' }],
      ] as const;
      await Promise.all(
        // Repeated, so that a loaded machine cannot fail it; a longer wait in the API would fail every time.
        reads.map(([read, known]) =>
          eventually(async () => {
            const began = Date.now();
            expect(await read()).toMatchObject(known);
            expect(Date.now() - began).toBeLessThan(3000);
          }, 20_000),
        ),
      );
    });

    test('lists still answer, and an unknown cluster is still 404', async () => {
      await eventually(async () => {
        expect((await api.read('/v1/operations?status=failed')).items).toMatchObject([{ id: broken.operation.id }]);
      });
      expectProblem(await api.get('/v1/clusters/ghost'), 404);
    });

    test('the API is healthy but not ready', async () => {
      expect((await api.get('/healthz')).status).toBe(200);
      await becomesUnready();
    });

    test('every write gets 503, and those in the queue get it with the first', async () => {
      const replies = await Promise.all([
        api.create({ name: 'unborn', workers: 1 }, 'unborn'),
        api.scale('idle', { workers: 9 }),
        api.delete('working'),
        api.retry(broken.operation),
        api.cancel(working.operation),
        ...QUEUED.map((name) => api.create({ name, workers: 1 })),
      ]);
      for (const reply of replies) expectProblem(reply, 503, /did not answer|No Temporal worker/);
      const inDoubt = replies.map(({ body }) => body.mayHaveApplied);
      // A retry and a cancel send nothing unless a worker answers.
      expect(inDoubt.slice(3, 5)).toEqual([false, false]);
      expect(inDoubt.slice(5)).toContain(false);
    });
  });

  describe.concurrent('and comes back', () => {
    beforeAll(async () => {
      await eventually(() => expect(Date.now()).toBeGreaterThan(Date.parse(overdue.operation.deadlines.error)));
      await stack.start();
    });

    test('a start that the core had accepted is repeated with the same token', async () => {
      const operation = accepted(await api.create({ name: 'orphan', workers: 3 }, 'orphan'));
      await api.until(operation, { status: 'succeeded', attempt: 1 });
      expect(orphan.cluster.tokens('start')).toEqual([`${operation.id}-1`, `${operation.id}-1`]);
      expect(orphan.cluster.begun).toHaveLength(1);
    });

    test('work that finished before its missed error deadline succeeds, without error', async () => {
      const done = await api.until(overdue.operation, { status: expect.stringMatching(/succeeded|error/) });
      expect(done.status).toBe('succeeded');
      expect(story(done)).not.toContain('error/timer');
    });

    test('no write that got 503 is applied', async () => {
      // Later writes queue behind any that Temporal still holds, and would be refused if those had applied.
      await api.until(accepted(await api.create({ name: 'unborn', workers: 2 })), 'succeeded');
      await api.until(accepted(await api.scale('idle', { workers: 3 })), 'succeeded');
      expect(core.cluster('idle').begun.map(({ body }) => body.groups.default)).toEqual([2, 3]);
      for (const name of QUEUED) expect(core.cluster(name).calls).toEqual([]);
      working.cluster.finish();
      await api.until(working.operation, 'succeeded');
      expect(await api.operation(broken.operation)).toEqual(broken.operation);
    });
  });
});

test('when everything is killed in mid-phase, the clock keeps its deadlines and nothing starts twice', async () => {
  expect((await atWorker('/readyz')).status).toBe(200);
  expect(await (await atWorker('/metrics')).text()).toContain('dogwatch_operations{');
  const { cluster, operation } = await hung('survivor', { core: 'slowing-soon' });
  await stack.temporal.kill();
  const [, readiness, metrics, ...replies] = await Promise.all([
    becomesUnready(),
    atWorker('/readyz'),
    atWorker('/metrics'),
    ...['/v1/clusters', '/v1/clusters/survivor'].map(api.get),
  ]);
  for (const reply of replies) expectProblem(reply, 503);
  // The Temporal worker is not ready either, and it leaves out the counts instead of reporting zeros.
  expect(readiness.status).toBe(503);
  expect(await metrics.text()).not.toContain('dogwatch_operations{');
  await stack.kill();

  await stack.start();
  const slowing = await api.until(operation, 'slowing');
  expect(slowing.deadlines).toEqual(operation.deadlines);
  expect(slowing.events.at(-1)).toMatchObject({ cause: 'timer', at: operation.deadlines.slowing });
  cluster.finish();
  await api.until(operation, { status: 'succeeded', attempt: 1 });
  expect(cluster.begun).toHaveLength(1);
});
