import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { UnprovenAbsence } from '../../src/cores/core.js';
import { DEFAULT_TENANT, operationWorkflowId, TASK_QUEUE } from '../../src/workflows/definitions/names.js';
import { scaleOrder } from '../support/orders.js';
import { eventually, refused, type Scenario } from './context.js';

export function observedScenarios(scenario: Scenario) {
  scenario('recorded 20 and really 2, a scale to 22 adds 20, with deadlines at 55, 120 and 195 minutes', async (s) => {
    const cluster = await s.cluster(20);
    s.core.show(2);
    const op = await cluster.submit(scaleOrder(22));
    const { addedWorkers, submittedAt } = await op.read();
    const deadlines = await op.deadlines();
    expect([addedWorkers, ...deadlines.map((minute) => Math.round(minute - s.minuteOf(submittedAt)))]).toEqual([
      20, 55, 120, 195,
    ]);
    await cluster.shows({ groups: [{ workers: 2 }] });
    await op.started();
    await op.changesAt(deadlines[0], 'processing', 'slowing');
  });

  scenario('a core that cannot be read at submit leaves the last reading, and fails expectedWorkers', async (s) => {
    const cluster = await s.cluster(20);
    s.core.show(4);
    await cluster.handle.executeUpdate('refresh');
    await refused(cluster.submit(scaleOrder(21, { expectedWorkers: 20 })), { code: 'conflict' });
    s.core.broken.add('observe');
    await refused(cluster.submit(scaleOrder(5, { expectedWorkers: 4 })), { code: 'unavailable' });
    const op = await cluster.submit(scaleOrder(5));
    await op.shows({ addedWorkers: 1, progress: { ready: 4, message: expect.stringContaining('cannot be reached') } });
    expect(s.core.starts).toEqual([]);
    s.core.broken.clear();
    await s.nextPoll();
    await op.started();
  });

  scenario('an order to add 2, taken while the core cannot be read, never removes 7', async (s) => {
    const cluster = await s.cluster(3);
    s.core.show(12);
    s.core.broken.add('observe');
    const op = await cluster.submit(scaleOrder(5));
    await op.shows({ addedWorkers: 2, progress: { message: expect.stringContaining('cannot be reached') } });
    s.core.broken.clear();
    await s.nextPoll();
    await op.shows({ status: 'failed', reason: { code: 'overtaken' } });
    expect(s.core.starts).toEqual([]);
    await (await cluster.submit(scaleOrder(5), op)).started();
  });

  scenario('retry resyncs a scale to 6 whose group has grown to 12, and is refused while it grows', async (s) => {
    const op = await s.scale(5, 6);
    await op.failed();
    s.core.resize('default', 12, { ready: 9 });
    await op.retry();
    await op.shows({ status: 'failed', reason: { code: 'overtaken' }, retrying: false });
    s.core.resize('default', 12);
    await op.retry();
    const { events } = await op.shows({ status: 'succeeded', attempt: 1, progress: { ready: 12 } });
    expect(events.map(({ reason }) => reason?.code)).toEqual([undefined, 'no-capacity', 'overtaken', undefined]);
    expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`]);
  });

  scenario('a restart whose start is held up is not sent once the group has overtaken it', async (s) => {
    const op = await s.scale(5, 6);
    await op.failed();
    s.core.broken.add('start');
    await op.retry();
    await op.shows({ attempt: 2, progress: { message: expect.stringContaining('cannot be reached') } });
    s.core.resize('default', 12, { ready: 9 });
    s.core.broken.clear();
    await s.wait(8);
    await op.shows({ status: 'failed', reason: { code: 'overtaken' } });
    expect(s.core.begun).toHaveLength(1);
  });

  scenario('retry does not build again a cluster that its core has lost', async (s) => {
    const op = await s.scale(5, 6);
    await op.failed();
    s.core.change({ cluster: null });
    await op.retry();
    await op.shows({ status: 'failed', reason: { code: 'cluster-missing' } });
    expect(s.core.starts).toHaveLength(1);
  });

  scenario('retry resyncs a provision of 3 that stands at 6', async (s) => {
    const op = await s.provision();
    await op.failed();
    s.core.show(6);
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1 });
  });

  scenario('a provision that is rolled back fails with the reason of its core', async (s) => {
    const op = await s.provision();
    await op.started();
    s.core.rollBack('quota-exceeded', 'No more cores.');
    await s.nextPoll();
    await op.shows({ status: 'failed', reason: { code: 'quota-exceeded', message: 'No more cores.' } });
  });

  scenario('with stableFor, a node that is ready for one read is no success', async (s) => {
    const op = await s.scale(2, 3, { stableFor: 5, poll: 1.1 });
    await op.started();
    s.core.show(3);
    await s.wait(1.2);
    await op.shows({ progress: { ready: 3, message: expect.stringContaining('stay as ordered') } });
    s.core.show(2, 3);
    await s.wait(1.2);
    await op.shows({ progress: { ready: 2 }, finishedAt: null });
    const steadyFrom = await s.now();
    s.core.show(3);
    await s.wait(6.5);
    const { finishedAt } = await op.shows({ status: 'succeeded', progress: { message: null } });
    expect(s.minuteOf(finishedAt!) - steadyFrom).toBeGreaterThanOrEqual(5);
  });

  scenario('with stableFor, a match at the last deadline is given its time to hold', async (s) => {
    const op = await s.scale(2, 3, { submitted: -55, stableFor: 8.2, poll: 50 });
    await op.started();
    await op.shows({ status: 'pending', progress: { message: expect.stringContaining('1 node') } });
    s.core.show(3);
    await s.at(15);
    await op.shows({ status: 'succeeded' });
    expect(await op.story()).not.toContain('error (timer)');
  });

  scenario('a stableFor of many poll intervals still ends', async (s) => {
    const op = await s.scale(2, 3, { stableFor: 8, poll: 0.07 });
    await op.started();
    s.core.show(3);
    await s.at(9.5);
    await op.shows({ status: 'succeeded' });
  });

  scenario("a repeated start that proves a 404 page asks for the other groups' last sizes", async (s) => {
    const cluster = await s.cluster({ web: 2, db: 4 });
    const op = await cluster.submit(scaleOrder(3, { group: 'web' }));
    await op.failed();
    s.core.observe = () => Promise.reject(new UnprovenAbsence('a 404 page'));
    await op.retry();
    await eventually(() => expect(s.core.starts.length).toBeGreaterThan(2));
    await op.shows({ retrying: false });
    expect(new Set(s.core.starts.map(({ spec }) => spec.groups.db.workers))).toEqual(new Set([4]));
  });

  scenario('a message that changes at every read backs off, while a new count shows at once', async (s) => {
    let [reads, ready] = [0, 1];
    s.core.observe = async () => ({
      ready: true,
      groups: { default: { ready, total: 3 } },
      message: `Read ${++reads}`,
    });
    const op = await s.provision({ poll: 0.7, maxMessageDelay: 5 });
    await op.started();
    await s.at(21);
    const before = await op.shows({ status: 'slowing' });
    await s.at(36);
    expect((await op.read()).revision - before.revision).toBeOneOf([2, 3]);
    ready = 2;
    await s.wait(0.8);
    await op.shows({ progress: { ready: 2 } });
  });

  scenario('the next scale first stops an attempt that still ran at its success', async (s) => {
    Object.assign(s.core, { hangs: false, lingers: true, reports: ['running'] });
    const cluster = await s.cluster(3);
    const first = await cluster.submit(scaleOrder(4));
    await first.shows({ status: 'succeeded' });
    const second = await cluster.submit(scaleOrder(5), first);
    await second.shows({ status: 'succeeded' });
    expect(s.core.log).toEqual([`start ${first.token(1)}`, `stop ${first.token(1)}`, `start ${second.token(1)}`]);
  });

  scenario('a canceled delete is stopping until its core agrees, and then an intact cluster is running', async (s) => {
    const cluster = await s.cluster(3);
    for (const verb of ['start', 'stop'] as const) s.core.broken.add(verb);
    const op = await cluster.submit({ kind: 'delete' });
    await op.shows({ progress: { message: expect.stringContaining('cannot be reached') } });
    await s.environment.settle();
    await op.cancel();
    await op.shows({ status: 'canceled', stopping: true });
    await cluster.shows({ stage: 'canceled' });
    await eventually(() => expect(s.core.tokens('stop')).not.toEqual([]));
    s.core.broken.clear();
    await s.wait(3);
    await op.shows({ stopping: false });
    await cluster.shows({ stage: 'running', operations: [] });
  });

  scenario("an order whose operation's workflow cannot start leaves nothing behind", async (s) => {
    const cluster = await s.cluster(3);
    const id = randomUUID();
    const workflowId = operationWorkflowId(DEFAULT_TENANT, id);
    const squatter = await s.environment.client.workflow.start('coreHome', { workflowId, taskQueue: TASK_QUEUE });
    const idempotency = { key: 'key', request: 'request' };
    await refused(cluster.send({ id, order: scaleOrder(4), idempotency }), { code: 'unavailable' });
    await squatter.terminate();
    await cluster.shows({ operations: [] });
    await (await cluster.send({ order: scaleOrder(4), idempotency })).started();
  });
}
