// No healthy cluster ends up only deletable, and no failure waits for the clock.
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../../support/api.js';
import { api, begun, fail, finish, provisioning, refreshed, retried, running, start, stop, writes } from './context.js';

describe.concurrent('a stuck provision', () => {
  test('of 50 that stays at 49 ready can be kept at 49', async () => {
    const { cluster, operation } = await provisioning('almost', { groups: 50 });
    cluster.resize('default', 50, { ready: 49 });
    expectProblem(await api.scale('almost', { workers: 49, supersede: true }), 409, 'provision is unfinished');
    await fail(operation);
    await api.untilCluster('almost', { status: 'failed', actions: ['scale', 'delete'] });
    expectProblem(await api.scale('almost', { workers: 49 }), 409, '"supersede": true');
    expectProblem(await api.scale('almost', { workers: 49, supersede: true, trigger: 'autoscale' }), 409);

    const smaller = accepted(await api.scale('almost', { workers: 49, supersede: true }));
    expect(smaller).toMatchObject({ kind: 'provision', target: { default: 49 }, clusterId: operation.clusterId });
    expect(await begun(smaller)).toMatchObject({ kind: 'provision', groups: { default: 49 } });
    expect(writes(cluster)).toEqual([stop(operation), start(smaller)]);
    await finish(smaller);
    await api.until(operation, { status: 'canceled', reason: { code: 'superseded' }, stopping: false });
    await api.untilCluster('almost', { status: 'running', health: 'ok', groups: [{ workers: 49 }] });
  });

  test('in `error` takes a new size for one group, and cuts no other group back', async () => {
    const order = { core: 'provision-error', groups: { web: 3, gpu: 4 } };
    const { cluster, operation } = await provisioning('one-group', order);
    await api.until(operation, 'error');
    cluster.change({ ready: true, groups: { web: { ready: 7, total: 7 }, gpu: { ready: 2, total: 4 } } });
    const smaller = accepted(await api.scale('one-group', { group: 'gpu', workers: 2, supersede: true }));
    expect(smaller).toMatchObject({ kind: 'provision', target: { web: 7, gpu: 2 } });
  });

  test('that is canceled can only be deleted until its cluster stands ready, and then runs', async () => {
    const { cluster, operation } = await provisioning('late');
    accepted(await api.cancel(operation));
    await api.until(operation, { stopping: false });
    expect(await refreshed('late')).toMatchObject({ status: 'canceled', actions: ['delete'] });
    expectProblem(await api.scale('late', { workers: 4 }), 409, 'once its core reports it as ready');

    cluster.finish();
    expect(await refreshed('late')).toMatchObject({
      status: 'running',
      groups: [{ workers: 3 }],
      actions: ['scale', 'delete'],
    });
  });

  test('that is canceled takes a scale as soon as its cluster stands ready, with no refresh', async () => {
    const { cluster, operation } = await provisioning('unrefreshed');
    accepted(await api.cancel(operation));
    await api.until(operation, { stopping: false });
    Object.assign(cluster, { hangs: false }).finish();
    await api.until(accepted(await api.scale('unrefreshed', { workers: 4 })), 'succeeded');
    await api.untilCluster('unrefreshed', { status: 'running', groups: [{ workers: 4 }] });
  });
});

describe.concurrent('a canceled delete', () => {
  test('that the core never took leaves the cluster running', async () => {
    const cluster = await running('spared');
    cluster.intercept = ({ verb, body }) => (verb === 'start' && body.kind === 'delete' ? { status: 503 } : undefined);
    const operation = accepted(await api.delete('spared'));
    await eventually(() => expect(cluster.starts.at(-1)).toMatchObject({ kind: 'delete' }));
    accepted(await api.cancel(operation));
    await api.untilCluster('spared', { status: 'running', health: 'ok', actions: ['scale', 'delete'] });
    cluster.hangs = false;
    await api.until(accepted(await api.scale('spared', { workers: 4 })), 'succeeded');
  });

  test('that the core goes on with leaves the cluster canceled, though it is still ready', async () => {
    const cluster = await running('doomed');
    const operation = accepted(await api.delete('doomed'));
    await begun(operation);
    cluster.facts = { ready: true, deleting: true, groups: { default: { ready: 3, total: 3 } } };
    accepted(await api.cancel(operation));
    await api.until(operation, { stopping: false });
    expect(await refreshed('doomed')).toMatchObject({ status: 'canceled', actions: ['delete'] });
  });
});

describe.concurrent('a provision that the core rolls back', () => {
  test("is `failed` with the core's reason, and a retry builds the cluster", async () => {
    const { cluster, operation } = await provisioning('rolled-back');
    await api.until(operation, { progress: { total: 3 } });
    cluster.rollBack('subnet-full', 'The subnet has no free address.');
    const failed = await api.until(operation, 'failed');
    expect(failed.reason).toEqual({ code: 'subnet-full', message: 'The subnet has no free address.' });
    expect(story(failed)).toEqual(['provisioning/submitted', 'failed/core']);
    await api.untilCluster('rolled-back', { status: 'failed', health: 'missing' });

    await retried(operation);
    await begun(operation, 2);
    await finish(operation, 2);
    await api.untilCluster('rolled-back', { status: 'running', health: 'ok' });
  });
});
