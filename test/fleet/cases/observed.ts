// What Dogwatch shows of a cluster, and when it reads the core for that.
import { EventEmitter, once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem } from '../../support/api.js';
import { SPEED } from '../../support/scripted-stack.js';
import {
  alsoReport,
  api,
  begun,
  finish,
  provisioning,
  refreshed,
  running,
  scaling,
  stop,
  viewer,
  writes,
} from './context.js';

/** The length of each phase, in the rule's own minutes. */
function phases({ submittedAt, deadlines: { slowing, pending, error } }) {
  const times = [submittedAt, slowing, pending, error].map((at) => (Date.parse(at) * SPEED) / 60_000);
  return times.slice(1).map((at, index) => Math.round(at - times[index]));
}

describe.concurrent('a cluster', () => {
  test("shows the core's counts, its health and when they were read, also in a list", async () => {
    const groups = { web: { workers: 3, min: 1, max: 20 } };
    const { operation } = await provisioning('fields', { groups, version: 'v1.34.3' });
    const identity = { tenant: 'acme', core: 'main', clusterId: (await api.cluster('fields')).id };
    expect(operation).toMatchObject({ ...identity, finishedAt: null, stopping: false });
    await api.untilCluster('fields', {
      status: 'provisioning',
      health: 'degraded',
      groups: [{ workers: 0, ready: 0, total: 3, desired: 3 }],
      operations: [{ id: operation.id }],
      actions: ['delete'],
    });

    const done = await finish(operation);
    expect(done).toMatchObject({ ...identity, finishedAt: done.events.at(-1).at, stopping: false });
    const cluster = await api.untilCluster('fields', { status: 'running' });
    expect(cluster).toEqual({
      id: identity.clusterId,
      name: 'fields',
      tenant: 'acme',
      core: 'main',
      status: 'running',
      version: 'v1.34.3',
      createdAt: operation.submittedAt,
      externalId: null,
      health: 'ok',
      observedAt: expect.toSatisfy((at) => at > operation.submittedAt && at <= done.finishedAt),
      groups: [{ name: 'web', workers: 3, ready: 3, total: 3, desired: 3, min: 1, max: 20 }],
      operation: null,
      operations: [],
      actions: ['scale', 'delete'],
    });
    await eventually(async () => expect((await api.read('/v1/clusters?prefix=fields')).items).toEqual([cluster]));
  });

  test('on a 0.1 core has counts, and no `desired`', async () => {
    await running('old-facts', { script: { reports: [] } });
    const { groups, health } = await api.cluster('old-facts');
    expect(groups).toEqual([{ name: 'default', workers: 3, ready: 3, total: 3, min: 0, max: 5000 }]);
    expect(health).toBe('ok');
  });

  test('is read as usual when a new fact has another shape', async () => {
    const cluster = await running('odd-facts');
    alsoReport(cluster, { running: true, failures: 'none', version: 1.34, deleting: 'no', createdAt: 0 });
    await finish(await scaling('odd-facts', { workers: 4 }));
    expect(await refreshed('odd-facts')).toMatchObject({ health: 'ok', version: null, groups: [{ workers: 4 }] });
  });

  test('follows a running scale, keeps `workers` until the group settles, and says what the scale waits for', async () => {
    const cluster = await running('follows');
    const scale = await scaling('follows', { workers: 8 });
    cluster.resize('default', 8, { ready: 6 });
    const { operation } = await api.untilCluster('follows', {
      status: 'running',
      health: 'degraded',
      groups: [{ workers: 3, ready: 6, total: 8, desired: 8 }],
      operation: { progress: { message: expect.stringMatching(/2 nodes of group "default" to become ready/) } },
    });
    expect(operation.progress).toMatchObject({ ready: 6, total: 8, wanted: 8 });
    await finish(scale);
    await api.untilCluster('follows', { health: 'ok', groups: [{ workers: 8, ready: 8 }] });
  });

  test('offers no action while it is being deleted', async () => {
    await running('going');
    const operation = accepted(await api.delete('going'));
    expect(operation.progress).toMatchObject({ ready: 3, total: 3, wanted: 0 });
    expect(await api.cluster('going')).toMatchObject({ status: 'deleting', actions: [] });
    await api.cancel(operation);
  });
});

describe.concurrent('a refresh', () => {
  test('shows a resize, broken nodes and a new version at the core, and writes nothing there', async () => {
    const cluster = await running('changed');
    const before = await api.cluster('changed');
    cluster.resize('default', 7);
    const resized = await refreshed('changed');
    expect(resized).toMatchObject({ health: 'ok', groups: [{ workers: 7, ready: 7, total: 7, desired: 7 }] });
    expect(resized.observedAt > before.observedAt).toBe(true);

    cluster.breakNodes('default', 2);
    alsoReport(cluster, { version: 'v1.35.0' });
    const broken = await refreshed('changed');
    expect(broken).toMatchObject({ status: 'running', health: 'degraded', version: 'v1.35.0', operations: [] });
    expect(broken.groups).toMatchObject([{ workers: 7, ready: 5, total: 7 }]);
    expect(await api.cluster('changed')).toEqual(broken);
    expect(writes(cluster)).toEqual([]);
  });

  test('shows a cluster that has all its nodes but is not ready as degraded', async () => {
    (await running('unready')).change({ ready: false });
    expect(await refreshed('unready')).toMatchObject({ health: 'degraded', groups: [{ ready: 3, total: 3 }] });
  });

  test('shows a cluster that was deleted at the core as missing, and the record can then be deleted', async () => {
    const cluster = await running('vanished');
    cluster.change({ cluster: null });
    expect(await refreshed('vanished')).toMatchObject({ health: 'missing', groups: [{ ready: 0, total: 0 }] });
    await api.until(accepted(await api.delete('vanished')), 'succeeded');
    await eventually(async () => expectProblem(await api.refresh('vanished'), 404));
  });

  test('that cannot read the core shows `unknown`, and keeps the last counts with their time', async () => {
    const cluster = await running('unreadable');
    const { groups, observedAt } = await api.cluster('unreadable');
    cluster.resize('default', 9);
    cluster.intercept = () => ({ status: 502 });
    expect(await refreshed('unreadable')).toMatchObject({ status: 'running', health: 'unknown', groups, observedAt });
    cluster.intercept = undefined;
    expect(await refreshed('unreadable')).toMatchObject({ health: 'ok', groups: [{ workers: 9 }] });
  });

  test('of an unknown cluster gets 404', async () => {
    expectProblem(await api.refresh('never-made'), 404, 'no such cluster');
  });

  test('by a viewer gets 403, and reads nothing', async () => {
    (await running('viewed')).resize('default', 9);
    expectProblem(await viewer.refresh('viewed'), 403);
    expect(await viewer.cluster('viewed')).toMatchObject({ groups: [{ workers: 3, total: 3 }] });
  });
});

describe.concurrent('a scale', () => {
  test('to 22 of a group that is recorded at 20 and really has 2 adds 20, and gets the time for 20', async () => {
    (await running('shrunk', { core: 'default-timeouts', groups: 20 })).resize('default', 2);
    const scale = accepted(await api.scale('shrunk', { workers: 22 }));
    expect(scale).toMatchObject({ addedWorkers: 20, progress: { ready: 2, total: 2, wanted: 22 } });
    expect(phases(scale)).toEqual([55, 65, 75]);
    await api.cancel(scale);
  });

  test('counts the nodes that are not ready among those that it adds', async () => {
    (await running('limping', { groups: 10 })).breakNodes('default', 4);
    const scale = await scaling('limping', { workers: 12 });
    expect(scale.addedWorkers).toBe(6);
    await finish(scale);
  });

  test('is accepted on the last reading while the core hangs', async () => {
    const cluster = await running('silent');
    const gate = new EventEmitter();
    cluster.resize('default', 1);
    cluster.intercept = () => once(gate, 'open').then(() => undefined);
    const scale = accepted(await api.scale('silent', { workers: 5 }));
    expect(scale.addedWorkers).toBe(2);
    cluster.intercept = undefined;
    gate.emit('open');
    await begun(scale);
    await finish(scale);
  });

  test('with `expectedWorkers` gets 409 for a group that grew at the core, which is then shown', async () => {
    const cluster = await running('grown', { groups: 5 });
    cluster.resize('default', 20);
    expectProblem(await api.scale('grown', { workers: 6, expectedWorkers: 5 }), 409, 'is 20, not 5');
    expect(await api.cluster('grown')).toMatchObject({ groups: [{ workers: 20, total: 20 }], operations: [] });
    expect(writes(cluster)).toEqual([]);
    const scale = await scaling('grown', { workers: 21, expectedWorkers: 20 });
    expect(scale.addedWorkers).toBe(1);
    await finish(scale);
  });

  test.for([
    { fact: 'desired', reports: ['desired'] as const, size: 9, other: 7 },
    { fact: 'total', reports: [], size: 7, other: 4 },
  ])('holds `expectedWorkers` against $fact', async ({ fact, reports, size, other }) => {
    const name = `expects-${fact}`;
    (await running(name, { script: { reports } })).resize('default', 7, { ready: 4, desired: 9 });
    expectProblem(await api.scale(name, { workers: 10, expectedWorkers: other }), 409, `is ${size}, not ${other}`);
    await finish(await scaling(name, { workers: 10, expectedWorkers: size }));
  });

  test('with a wrong `expectedWorkers` supersedes nothing', async () => {
    await running('guarded');
    const first = await scaling('guarded', { workers: 6 });
    expectProblem(await api.scale('guarded', { workers: 4, expectedWorkers: 3, supersede: true }), 409, 'is 6');
    await finish(first);
  });

  test('with `expectedWorkers` gets 503 while the core cannot be read, and can be sent again with its key', async () => {
    const cluster = await running('blind');
    const order = { workers: 4, expectedWorkers: 3 };
    cluster.intercept = () => ({ status: 502 });
    expectProblem(await api.scale('blind', order, 'blind'), 503, 'expectedWorkers');
    expect(await api.cluster('blind')).toMatchObject({ health: 'unknown', operations: [] });

    Object.assign(cluster, { intercept: undefined, hangs: false });
    const { id } = await api.until(accepted(await api.scale('blind', order, 'blind')), 'succeeded');
    // The group has 4 by now, and a resend still gets its operation.
    expect(accepted(await api.scale('blind', order, 'blind')).id).toBe(id);
  });
});

describe.concurrent('a cancel', () => {
  test('shows `stopping` until the core has stopped the attempt, and then reads the core', async () => {
    const cluster = await running('stopping');
    const scale = await scaling('stopping', { workers: 8 });
    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    const canceled = accepted(await api.cancel(scale));
    expect(canceled).toMatchObject({ status: 'canceled', stopping: true, finishedAt: canceled.events.at(-1).at });
    await eventually(() => expect(cluster.tokens('stop').length).toBeGreaterThan(1));
    expect(await api.operation(scale)).toMatchObject({ stopping: true });

    cluster.resize('default', 5);
    cluster.intercept = undefined;
    await api.until(scale, { status: 'canceled', stopping: false });
    expect(writes(cluster).at(-1)).toBe(stop(scale));
    await api.untilCluster('stopping', { status: 'running', operations: [], groups: [{ workers: 5, total: 5 }] });
  });

  test('shows `stopping` in the list of operations too', async () => {
    const cluster = await running('listed-stop');
    const scale = await scaling('listed-stop', { workers: 8 });
    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    accepted(await api.cancel(scale));
    const listed = (stopping: boolean) =>
      eventually(async () => {
        const { items } = await api.read('/v1/operations?cluster=listed-stop&status=canceled');
        expect(items).toMatchObject([{ id: scale.id, stopping }]);
      });
    await listed(true);
    cluster.intercept = undefined;
    await listed(false);
  });
});
