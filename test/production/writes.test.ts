// Bursts of writes, on Temporal's production server with its default limits.
import { beforeAll, expect, test } from 'vitest';
import { lineOf, panelOf } from '../../src/cli/remote/panel.js';
import { Dogwatch, type Operation } from '../../src/client/index.js';
import { accepted, Api, eventually, expectProblem, story } from '../support/api.js';
import { reservePort } from '../support/ports.js';
import { useScriptedStack } from '../support/scripted-stack.js';

// The core is read every 2 s. A stop gets a minute, because the tests' speed would leave it 5 s, which a burst can outlast.
const { stack, api, core } = await useScriptedStack({ config: { pollInterval: '20m', stopTimeout: '10h' } });
const client = new Dogwatch({ url: api.url });

const range = (length: number) => Array.from({ length }, (_, index) => index);

/** Names of clusters whose first attempt fails at once, and whose second succeeds. */
function failingOnce(prefix: string, length: number) {
  return range(length).map((index) => {
    const name = `${prefix}-${index}`;
    const cluster = core.cluster(name, { hangs: true });
    cluster.intercept = ({ verb }, obey) => {
      if (verb !== 'start') return;
      const reply = obey();
      cluster.fail();
      Object.assign(cluster, { hangs: false, intercept: undefined });
      return reply;
    };
    return name;
  });
}

const OLD = { name: 'old', workers: 1 };
let deleted: Operation[];

// Deleting a workflow stands in for retention. Temporal takes half a minute to do it, so this is asked for first.
beforeAll(async () => {
  const created = await api.until(accepted(await api.create(OLD, 'create')), 'succeeded');
  const cluster = core.cluster('old', { hangs: true });
  const scaled = accepted(await api.scale('old', { workers: 2 }, 'scale'));
  await eventually(() => expect(cluster.begun).toHaveLength(2));
  accepted(await api.cancel(scaled));
  deleted = [created, scaled];
  const { namespace } = stack.client.options;
  for (const { workflowId } of deleted) {
    await stack.client.workflow.getHandle(workflowId).result();
    await stack.client.workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId } });
  }
});

const provisions: Operation[] = [];

test('of 200 creates at once without keys, each is taken, or is refused by the queue and never built', async () => {
  const names = failingOnce('bare', 200);
  await api.get('/healthz');
  const replies = await Promise.all(names.map((name) => api.create({ name, workers: 1 })));
  const refused = names.filter((_, index) => replies[index].status !== 202);
  for (const reply of replies.filter(({ status }) => status !== 202)) {
    expectProblem(reply, 503, /Too many writes are waiting|for its turn/);
    expect([reply.body.mayHaveApplied, reply.headers.get('retry-after')]).toEqual([false, '2']);
  }
  provisions.push(...replies.filter(({ status }) => status === 202).map(({ body }) => body));
  for (const name of refused) {
    expectProblem(await api.get(`/v1/clusters/${name}`), 404);
    expect(core.cluster(name).calls).toEqual([]);
  }
  // The retries need 100 of these clusters.
  const missing = refused.slice(0, Math.max(0, 100 - provisions.length));
  provisions.push(...(await Promise.all(missing.map((name) => client.create({ name, workers: 1 })))));
});

test('200 creates at once all take effect through the client, exactly once', async () => {
  const names = failingOnce('keyed', 200);
  const created = await Promise.all(names.map((name) => client.create({ name, workers: 1 })));
  provisions.unshift(...created);
  await eventually(() => {
    for (const { id, cluster } of created) expect(core.cluster(cluster).log).toEqual([`start ${id}-1`]);
  });
});

test('300 retries at once all take effect through the client, exactly once', async () => {
  const failed: Operation[] = [];
  for (const { id } of provisions.slice(0, 300)) failed.push(await client.wait(id));
  expect(failed.map(({ status }) => status)).toEqual(Array(300).fill('failed'));
  const retried = await Promise.all(failed.map((operation) => client.retry(operation)));
  for (const operation of retried) {
    const done = await api.until(operation, 'succeeded');
    expect(story(done).filter((event) => /restarted|resynced|refused/.test(event))).toEqual(['provisioning/restarted']);
    expect(core.cluster(done.cluster).begun.map(({ token }) => token)).toEqual([`${done.id}-1`, `${done.id}-2`]);
  }
});

test('20 and 80 writes to one cluster at once, through two API processes, are each answered on their merits', async () => {
  const port = await reservePort();
  const second = stack.dogwatch('api', '--port', String(port));
  second.start();
  const apis = [api, new Api(`http://127.0.0.1:${port}`)];
  await stack.await(() => apis[1].read('/readyz'));

  // Until the first has opened, each of these passes the validator, and stays in flight while it reads the core.
  const groups = range(20).map((index) => ({ name: `g${index}`, workers: 1 }));
  await api.provision({ name: 'wide', groups });
  const scale = (index: number) =>
    new Dogwatch({ url: apis[index % 2].url, onResend: mustBeTheQueue }).scale('wide', {
      group: `g${index}`,
      workers: 2,
    });
  // The core runs one scale at a time, so a scale that meets another is refused, and names it.
  const scales = await Promise.allSettled(range(20).map(scale));
  const opened = scales.flatMap((each) => (each.status === 'fulfilled' ? [each.value.id] : []));
  expect(opened).not.toEqual([]);
  for (const each of scales) if (each.status === 'rejected') expect(opened).toContain(each.reason.problem.operation);

  await api.provision({ name: 'hot', workers: 1 });
  const hot = core.cluster('hot', { hangs: true });
  const order = (index: number) =>
    new Dogwatch({ url: apis[index % 2].url, onResend: mustBeTheQueue }).scale('hot', { workers: index + 2 });
  const orders = await Promise.allSettled(range(80).map(order));
  const [winner, ...others] = orders.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  expect(others).toEqual([]);
  const refusals = orders.flatMap((each) => (each.status === 'rejected' ? [each.reason.problem] : []));
  expect(refusals).toMatchObject(Array(79).fill({ status: 409, operation: winner.id }));
  await eventually(() => expect(hot.begun).toHaveLength(2));
  await second.kill();
});

/** On a busy machine, a write may miss its turn. No write may fail at Temporal. */
function mustBeTheQueue(error: Error) {
  expect(error.message).toMatch(/for its turn/);
}

test('a key that is repeated after retention removed its operation gets the id and the last status', async () => {
  const [created, scaled] = deleted;
  for (const { id } of deleted) {
    await eventually(async () => expectProblem(await api.get(`/v1/operations/${id}`), 404), 180_000);
  }
  const { id, submittedAt } = created;
  const remembered = { id, submittedAt, kind: 'provision', status: 'succeeded', expired: true };
  expect(accepted(await api.create(OLD, 'create'))).toMatchObject(remembered);
  const again = await client.wait(await client.scale('old', { workers: 2 }, { idempotencyKey: 'scale' }));
  expect(again).toMatchObject({ id: scaled.id, kind: 'scale', status: 'canceled', expired: true });
  for (const text of [lineOf(again), panelOf(again, Date.now())]) expect(text).toContain('only its status');
  expect(core.cluster('old').begun).toHaveLength(2);
  expect((await api.cluster('old')).operations).toEqual([]);
});
