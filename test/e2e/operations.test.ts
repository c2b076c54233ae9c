import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, describe, expect, test } from 'vitest';
import { startSandbox } from '../../src/sandbox/server.js';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { SPEED, useScriptedStack } from '../support/scripted-stack.js';

const dataDir = await mkdtemp(join(tmpdir(), 'dogwatch-sandbox-'));
const sandbox = await startSandbox({
  dataDir,
  speed: SPEED,
  host: '127.0.0.1',
  port: 0,
  logger: pino({ level: 'warn' }),
});
afterAll(() => sandbox.close().then(() => rm(dataDir, { recursive: true })));

const { stack, api, core, hung, failed, scaling } = await useScriptedStack({
  cores: () => ({
    sandbox: { type: 'http', url: sandbox.url, timeouts: { scale: { slowing: '10m', pending: '20m', error: '30m' } } },
  }),
});

/** The deadlines in the rule's own minutes. */
function minutes({ deadlines }, from: string) {
  return Object.values<string>(deadlines).map((at) => ((Date.parse(at) - Date.parse(from)) * SPEED) / 60_000);
}

/** The starts and stops that the core saw, in order, with repeats folded. */
function orders({ calls }) {
  const all = calls.filter(({ token }) => token).map(({ verb, token }) => `${verb} ${token}`);
  return all.filter((order, index) => order !== all[index - 1]);
}

describe.concurrent('on the sandbox', () => {
  const create = async (name, fates) =>
    accepted(await api.create({ name, workers: 3, core: 'sandbox', parameters: { sandbox: fates } }));

  async function attempts(name) {
    const { items } = (await (await fetch(`${sandbox.url}/clusters`)).json()) as any;
    return items.find((item) => item.name === name).attempts.map(({ state }) => state);
  }

  test('a provision succeeds, and a scale by 10 has deadlines at 25, 60 and 105 minutes', async () => {
    const provision = await api.until(await create('plain', {}), 'succeeded');
    expect(provision.progress).toMatchObject({ ready: 3, total: 3, wanted: 3 });
    expect(await api.read('/v1/clusters/plain/kubeconfig')).toContain('kind: Config');
    const scale = accepted(await api.scale('plain', { workers: 13 }));
    expect(scale.addedWorkers).toBe(10);
    expect(minutes(scale, scale.submittedAt)).toEqual([25, 60, 105]);
    await api.until(scale, 'succeeded');
  });

  test('a hung provision goes slowing, pending and error, and its retry restarts it', async () => {
    const stuck = await api.until(await create('hang', { provision: 'hang' }), 'error');
    expect(story(stuck)).toEqual(['provisioning/submitted', 'slowing/timer', 'pending/timer', 'error/timer']);
    expect(minutes(stuck, stuck.submittedAt)).toEqual([20, 40, 80]);
    expect(stuck.events.slice(1).map(({ at }) => at)).toEqual(Object.values(stuck.deadlines));
    expect(stuck.actions).toEqual(['retry', 'cancel']);
    expect((await api.cluster('hang')).status).toBe('error');

    accepted(await api.retry(stuck));
    const done = await api.until(stuck, 'succeeded');
    expect(done.events[4]).toMatchObject({ cause: 'restarted', attempt: 2, status: 'provisioning' });
    expect(minutes(done, done.events[4].at)).toEqual([20, 40, 80]);
    expect(await attempts('hang')).toEqual(['stopped', 'finished']);
  });

  test('a provision whose status sync was lost is resynced, with no second start', async () => {
    const stuck = await api.until(await create('lost', { provision: 'lost-sync' }), 'error');
    accepted(await api.retry(stuck));
    const done = await api.until(stuck, 'succeeded');
    expect(done.events.at(-1)).toMatchObject({ cause: 'resynced', attempt: 1 });
    expect(await attempts('lost')).toEqual(['finished']);
    expect(await api.cluster('lost')).toMatchObject({ status: 'running', groups: [{ workers: 3 }] });
  });
});

describe.concurrent('a retry', () => {
  test('that is sent twenty times at once makes one new attempt', async () => {
    const { cluster, operation } = await failed('twenty');
    const replies = await Promise.all(Array.from({ length: 20 }, () => api.retry(operation)));
    const statuses = replies.map(({ status }) => status);
    expect(statuses.filter((status) => status !== 202 && status !== 409)).toEqual([]);
    expect(statuses).toContain(202);
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    cluster.finish();
    expect(await api.until(operation, 'succeeded')).toMatchObject({ attempt: 2 });
    const { id } = operation;
    expect(orders(cluster)).toEqual([`start ${id}-1`, `stop ${id}-1`, `start ${id}-2`]);
  });

  test.for(['observe', 'stop'])('starts nothing while the core fails to %s, and works afterwards', async (verb) => {
    const { cluster, operation } = await failed(`no-${verb}`);
    cluster.intercept = (call) => (call.verb === verb ? { status: 502 } : undefined);
    accepted(await api.retry(operation));
    const refused = await api.until(operation, { retrying: false });
    expect(refused).toMatchObject({ status: 'failed', attempt: 1, actions: ['retry', 'cancel'] });
    expect(story(refused).at(-1)).toBe('failed/retry-refused');
    expect(refused.reason).not.toEqual(operation.reason);
    expect(cluster.tokens('start')).toHaveLength(1);

    Object.assign(cluster, { intercept: undefined, hangs: false });
    accepted(await api.retry(operation));
    await api.until(operation, { status: 'succeeded', attempt: 2 });
  });

  test('that names an old attempt gets 409', async () => {
    const { cluster, operation } = await failed('duplicate');
    accepted(await api.retry(operation, { attempt: 1 }));
    await eventually(() => expect(cluster.begun).toHaveLength(2));
    cluster.fail();
    await api.until(operation, { status: 'failed', attempt: 2 });
    expectProblem(await api.retry(operation, { attempt: 1 }), 409, /attempt/i);
    expect(await api.operation(operation)).toMatchObject({ attempt: 2, retrying: false });
  });

  test('from the temporal CLI, with no payload, works like one over HTTP', async () => {
    const { cluster, operation } = await failed('by-hand');
    cluster.hangs = false;
    await stack.cli('workflow', 'signal', '--workflow-id', operation.workflowId, '--name', 'retry');
    expect(story(await api.until(operation, 'succeeded')).slice(-2)).toEqual([
      'provisioning/restarted',
      'succeeded/core',
    ]);
    expect((await api.cluster('by-hand')).status).toBe('running');
  });
});

describe.concurrent('a scale', () => {
  test('to 75 that stalls at 71 is superseded by one to 1, though 1 is the confirmed size', async () => {
    const { cluster, operation: up } = await scaling('stalled', 75);
    cluster.show(71, 75);
    await api.until(up, { status: 'processing', progress: { ready: 71, total: 75, wanted: 75 } });
    expect(await api.cluster('stalled')).toMatchObject({ status: 'running', groups: [{ workers: 1 }] });
    const refusal = await api.scale('stalled', { workers: 1 });
    expectProblem(refusal, 409);
    expect(refusal.body.operation).toBe(up.id);

    cluster.hangs = false;
    const down = accepted(await api.scale('stalled', { workers: 1, supersede: true }));
    await api.until(down, { status: 'succeeded', addedWorkers: 0, progress: { ready: 1, total: 1 } });
    expect(story(await api.operation(up)).at(-1)).toBe('canceled/superseded');
    expect(orders(cluster).slice(1)).toEqual([`start ${up.id}-1`, `stop ${up.id}-1`, `start ${down.id}-1`]);
  });

  test('that has failed is superseded by any new one, and can no longer be retried', async () => {
    const { cluster, operation } = await scaling('moved-on', 5);
    cluster.fail();
    await api.until(operation, 'failed');
    cluster.hangs = false;
    await api.until(accepted(await api.scale('moved-on', { workers: 9 })), 'succeeded');
    expectProblem(await api.retry(operation), 409);
    expect((await api.cluster('moved-on')).groups[0].workers).toBe(9);
  });

  test('that is sent as the one before closes is applied once or refused', async () => {
    await api.provision({ name: 'closing', workers: 1 });
    const taken: any[] = [];
    while (taken.length < 8) {
      const reply = await api.scale('closing', { workers: taken.length + 2 });
      if (reply.status !== 409) taken.push(accepted(reply));
    }
    for (const scale of taken) await api.until(scale, 'succeeded');
    const begun = core.cluster('closing').begun.slice(1);
    expect(begun.map(({ token }) => token)).toEqual(taken.map(({ id }) => `${id}-1`));
    expect((await api.cluster('closing')).groups[0].workers).toBe(9);
  });

  test('that races the retry of a failed one always wins, and no old attempt starts after it', async () => {
    const { cluster, operation } = await scaling('racing', 5);
    cluster.fail();
    await api.until(operation, 'failed');
    const [retry, scale] = await Promise.all([
      api.retry(operation),
      api.scale('racing', { workers: 9, supersede: true }),
    ]);
    expect([202, 409]).toContain(retry.status);
    const winner = accepted(scale);
    await eventually(() => expect(cluster.begun.at(-1)!.token).toBe(`${winner.id}-1`));
    expect(cluster.begun.slice(1, -1).filter(({ token }) => !cluster.isStopped(token!))).toEqual([]);
    cluster.finish();
    await api.until(winner, 'succeeded');
    expect((await api.operation(operation)).status).toBe('canceled');
  });
});

describe.concurrent.for(['provisioning', 'slowing', 'pending', 'error', 'failed'])('a provision in %s', (status) => {
  async function stuck(name) {
    if (status === 'failed') return failed(name);
    if (status === 'provisioning') return hung(name);
    const cluster = core.cluster(name, { hangs: true });
    const operation = accepted(await api.create({ name, workers: 3, core: status }));
    return { cluster, operation: await api.until(operation, status) };
  }

  /** An attempt whose time ran out before the core saw its start has nothing to stop. */
  const unstopped = (cluster) =>
    cluster.begun.filter(({ token, body }) => body.kind === 'provision' && !cluster.isStopped(token));

  test('can be canceled, and then only deleted while the cluster is not ready', async () => {
    const name = `cancel-${status}`;
    const { cluster, operation } = await stuck(name);
    accepted(await api.cancel(operation));
    await api.until(operation, { status: 'canceled', actions: [] });
    cluster.facts = { ready: false, groups: { default: { ready: 3, total: 3 } } };
    await eventually(() => expect(unstopped(cluster)).toEqual([]));
    expectProblem(await api.retry(operation), 409);
    expectProblem(await api.scale(name, { workers: 4 }), 409);
    expect((await api.cluster(name)).status).toBe('canceled');
    cluster.hangs = false;
    await api.until(accepted(await api.delete(name)), 'succeeded');
    expect(story(await api.operation(operation)).at(-1)).toBe('canceled/canceled');
  });

  test('can be deleted, which stops it first, and a late "ready" does not undo that', async () => {
    const name = `delete-${status}`;
    const { cluster, operation } = await stuck(name);
    const deletion = accepted(await api.delete(name));
    await eventually(() => expect(cluster.begun.at(-1)?.body.kind).toBe('delete'));
    expect(unstopped(cluster)).toEqual([]);
    cluster.facts = { ready: true, groups: { default: { ready: 3, total: 3 } } };
    await api.until(deletion, { status: 'deleting', progress: { ready: 3 } });
    expect(story(await api.operation(operation)).at(-1)).toBe('canceled/superseded');
    cluster.finish();
    await api.until(deletion, 'succeeded');
    expectProblem(await api.get(`/v1/clusters/${name}`), 404);
  });
});

test.concurrent('a canceled scale leaves the cluster running, and a canceled delete leaves it canceled', async () => {
  const { cluster, operation } = await scaling('undecided', 4);
  accepted(await api.cancel(operation));
  await api.until(operation, 'canceled');
  expect(await api.cluster('undecided')).toMatchObject({
    status: 'running',
    groups: [{ workers: 1 }],
    operation: null,
  });
  const deletion = accepted(await api.delete('undecided'));
  accepted(await api.cancel(deletion));
  await api.until(deletion, 'canceled');
  expect((await api.cluster('undecided')).status).toBe('canceled');
  cluster.hangs = false;
  await api.until(accepted(await api.delete('undecided')), 'succeeded');
});

test.concurrent('a refresh of a deleted cluster does not make it forget its idempotency keys', async () => {
  const create = async () => accepted(await api.create({ name: 'remembered', workers: 1 }, 'remembered-1'));
  const provision = await api.until(await create(), 'succeeded');
  await api.until(accepted(await api.delete('remembered')), 'succeeded');
  await eventually(async () => expectProblem(await api.get('/v1/clusters/remembered'), 404));
  for (let times = 0; times < 3; times++) expectProblem(await api.send('POST', '/v1/clusters/remembered/refresh'), 404);
  expect((await create()).id).toBe(provision.id);
});

test.concurrent('an attempt that was resynced past its target is stopped before the next, on a 0.1 core', async () => {
  const { cluster, operation } = await scaling('outgrown', 6);
  cluster.fail();
  await api.until(operation, 'failed');
  cluster.resize('default', 12);
  accepted(await api.retry(operation));
  expect(story(await api.until(operation, 'succeeded')).at(-1)).toBe('succeeded/resynced');
  const next = accepted(await api.scale('outgrown', { workers: 13 }));
  await eventually(
    () => expect(cluster.log.slice(-2)).toEqual([`stop ${operation.id}-1`, `start ${next.id}-1`]),
    20_000,
  );
});
