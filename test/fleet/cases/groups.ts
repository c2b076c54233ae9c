// One operation for each group, on cores with and without `concurrent-groups`.
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../../support/api.js';
import { api, begun, fail, finish, retried, running, scaling, start, stop, writes } from './context.js';

const groups = { web: 2, gpu: 3 };
/** It adds so many workers that it reaches no deadline on any core. */
const WEB = { group: 'web', workers: 10 };
const GPU = { group: 'gpu', workers: 6 };

describe.concurrent('with `concurrent-groups`', () => {
  test('scales of two groups both run, and each ends on its own', async () => {
    const cluster = await running('both', { core: 'concurrent', groups });
    const gpu = await scaling('both', GPU);
    const web = await scaling('both', { ...WEB, supersede: true });
    expect(cluster.facts!.running).toHaveLength(2);
    await finish(web);
    await api.untilCluster('both', { operations: [{ id: gpu.id, status: 'processing' }] });
    await finish(gpu);
    await api.untilCluster('both', { health: 'ok', operations: [], groups: [{ workers: 10 }, { workers: 6 }] });
    expect(writes(cluster)).toEqual([start(gpu), start(web)]);
  });

  test('a group in `error` stays there, with Retry, when an autoscaler scales another group', async () => {
    const cluster = await running('stands', { core: 'concurrent-error', groups });
    const gpu = await api.until(await scaling('stands', GPU), 'error');
    const web = await scaling('stands', { ...WEB, trigger: 'autoscale' });
    await finish(web);
    const stalled = { id: gpu.id, status: 'error', actions: ['retry', 'cancel'] };
    await api.untilCluster('stands', { status: 'error', operation: stalled, operations: [stalled] });
    expect(writes(cluster)).toEqual([start(gpu), start(web)]);
  });

  test("a retry restarts its own group while another group's scale runs on", async () => {
    const cluster = await running('beside', { core: 'concurrent', groups });
    const gpu = await fail(await scaling('beside', GPU));
    const web = await scaling('beside', WEB);
    await retried(gpu);
    await begun(gpu, 2);
    await Promise.all([finish(gpu, 2), finish(web)]);
    expect(writes(cluster)).toEqual([start(gpu), start(web), stop(gpu), start(gpu, 2)]);
  });

  test('each of two attempts that fail together gets its own reason', async () => {
    await running('two-failures', { core: 'concurrent', groups });
    const [gpu, web] = await Promise.all([scaling('two-failures', GPU), scaling('two-failures', WEB)]);
    const failed = await Promise.all([fail(gpu, 'no-gpus'), fail(web, 'no-addresses')]);
    expect(failed.map(({ reason }) => reason.code)).toEqual(['no-gpus', 'no-addresses']);
  });

  test("a second scale of one group gets 409, and with `supersede` replaces only that group's scale", async () => {
    const cluster = await running('same-group', { core: 'concurrent', groups });
    const gpu = await scaling('same-group', GPU);
    const web = await scaling('same-group', WEB);
    const refused = await api.scale('same-group', { ...WEB, workers: 4 });
    expectProblem(refused, 409, 'supersede');
    expect(refused.body.operation).toBe(web.id);
    const next = await scaling('same-group', { ...WEB, workers: 4, supersede: true });
    expect(writes(cluster)).toEqual([start(gpu), start(web), stop(web), start(next)]);
    await Promise.all([finish(gpu), finish(next)]);
  });

  test("an attempt that will not stop holds up its own group's next scale, and no other", async () => {
    const cluster = await running('unstopped', { core: 'concurrent', groups });
    const old = await scaling('unstopped', GPU);
    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    accepted(await api.cancel(old));
    const gpu = accepted(await api.scale('unstopped', { ...GPU, workers: 4 }));
    const web = await scaling('unstopped', WEB);
    await finish(web);
    cluster.intercept = undefined;
    await begun(gpu);
    expect(writes(cluster)).toEqual([start(old), start(web), stop(old), start(gpu)]);
    await finish(gpu);
  });

  test("a delete supersedes every group's scale, and starts once all their attempts have stopped", async () => {
    const cluster = await running('all-groups', { core: 'concurrent', groups });
    const gpu = await fail(await scaling('all-groups', GPU));
    const web = await scaling('all-groups', WEB);
    const deletion = accepted(await api.delete('all-groups'));
    await begun(deletion);
    expect(writes(cluster).slice(2, -1).sort()).toEqual([stop(gpu), stop(web)].sort());
    for (const scale of [gpu, web]) await api.until(scale, { status: 'canceled', reason: { code: 'superseded' } });
    expect(await api.cluster('all-groups')).toMatchObject({ status: 'deleting', operations: [{ id: deletion.id }] });
    expectProblem(await api.scale('all-groups', { ...WEB, supersede: true }), 409, 'delete is unfinished');
    await finish(deletion);
  });
});

describe.concurrent('without `concurrent-groups`', () => {
  test("a scale gets 409 while another group's scale runs, and with `supersede` cancels it", async () => {
    const cluster = await running('turns', { groups });
    const gpu = await scaling('turns', GPU);
    const refused = await api.scale('turns', WEB);
    expectProblem(refused, 409, 'supersede');
    expect(refused.body.operation).toBe(gpu.id);
    expectProblem(await api.scale('turns', { ...WEB, trigger: 'autoscale', supersede: true }), 409, 'manual scale');

    const web = await scaling('turns', { ...WEB, supersede: true });
    expect(await api.operation(gpu)).toMatchObject({ status: 'canceled', reason: { code: 'superseded' } });
    expect(writes(cluster)).toEqual([start(gpu), stop(gpu), start(web)]);
    await finish(web);
  });

  test('of two scales that arrive together, one is accepted', async () => {
    const cluster = await running('together', { groups });
    const replies = await Promise.all([api.scale('together', GPU), api.scale('together', WEB)]);
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    const winner = replies.find(({ status }) => status === 202)!.body;
    await begun(winner);
    await finish(winner);
    expect(writes(cluster)).toEqual([start(winner)]);
  });

  test('a group in `error` stays there when an autoscaler scales another group, but its attempt is stopped', async () => {
    const cluster = await running('kept', { core: 'scale-error', groups, script: { reports: [] } });
    const gpu = await api.until(await scaling('kept', GPU), 'error');
    const web = await scaling('kept', { ...WEB, trigger: 'autoscale' });
    expect(writes(cluster)).toEqual([start(gpu), stop(gpu), start(web)]);
    await finish(web);
    const stalled = { id: gpu.id, status: 'error', actions: ['retry', 'cancel'], reason: { code: 'timeout' } };
    await api.untilCluster('kept', { status: 'error', operation: stalled, operations: [stalled] });
  });

  test("a retry gets 409 while another group's scale runs, and restarts once the way is free", async () => {
    const cluster = await running('blocked', { groups });
    const gpu = await fail(await scaling('blocked', GPU));
    const web = await scaling('blocked', WEB);
    const refused = await api.retry(gpu);
    expectProblem(refused, 409, 'Group "web" is scaling');
    expect(refused.body.operation).toBe(web.id);
    expect(await api.operation(gpu)).toMatchObject({ status: 'failed', reason: gpu.reason, retrying: false });

    await finish(web);
    expect(await retried(gpu)).toMatchObject({ status: 'processing', attempt: 2 });
    await begun(gpu, 2);
    expect(writes(cluster)).toEqual([start(gpu), stop(gpu), start(web), start(gpu, 2)]);
    expectProblem(await api.scale('blocked', { ...WEB, workers: 4 }), 409, 'supersede');
    await finish(gpu, 2);
  });

  test('of two groups that are retried together, one restarts, after the attempt of the other has stopped', async () => {
    const cluster = await running('two-retries', { groups });
    const scales = [await fail(await scaling('two-retries', GPU)), await fail(await scaling('two-retries', WEB))];
    await Promise.all(scales.map((scale) => api.retry(scale)));
    const [restarted, waiting] = await eventually(async () => {
      const now = await Promise.all(scales.map((scale) => api.operation(scale)));
      expect(now.map(({ retrying }) => retrying)).toEqual([false, false]);
      return now.sort((a, b) => b.attempt - a.attempt);
    });
    expect([restarted, waiting]).toMatchObject([{ attempt: 2 }, { attempt: 1, status: 'failed' }]);
    await begun(restarted, 2);
    expect(writes(cluster).slice(0, -1)).toEqual(expect.arrayContaining(scales.map((scale) => stop(scale))));
    await finish(restarted, 2);
  });

  test("an autoscale that supersedes another group's autoscale leaves it `failed` as `displaced`", async () => {
    const cluster = await running('displaced', { groups });
    const gpu = await scaling('displaced', { ...GPU, trigger: 'autoscale' });
    expectProblem(await api.scale('displaced', { ...WEB, trigger: 'autoscale' }), 409, 'supersede');
    const web = await scaling('displaced', { ...WEB, trigger: 'autoscale', supersede: true });
    expect(writes(cluster)).toEqual([start(gpu), stop(gpu), start(web)]);
    const displaced = await api.operation(gpu);
    expect(displaced).toMatchObject({ status: 'failed', actions: ['retry', 'cancel'] });
    expect(displaced.reason).toEqual({ code: 'displaced', message: expect.stringContaining(web.id) });
    expect(await api.cluster('displaced')).toMatchObject({
      status: 'failed',
      operations: [{ id: gpu.id }, { id: web.id }],
    });
    expectProblem(await api.retry(gpu), 409);

    await finish(web);
    await retried(gpu);
    await begun(gpu, 2);
    expect(story(await finish(gpu, 2)).slice(1)).toEqual([
      'failed/superseded',
      'processing/restarted',
      'succeeded/core',
    ]);
    await api.untilCluster('displaced', { status: 'running', groups: [{ workers: 10 }, { workers: 6 }] });
  });
});
