// Retry never works against its operation's direction, and never runs beside another attempt.
import { describe, expect, test } from 'vitest';
import { causeOf } from '../../../src/client/display/format.js';
import { accepted, eventually, story } from '../../support/api.js';
import { api, begun, fail, finish, provisioning, retried, running, scaling, start, stop, writes } from './context.js';

const RESYNCED = { status: 'succeeded', attempt: 1 };

describe.concurrent('a retry', () => {
  test('of a stalled 5 to 6 resyncs when the group has grown to 12 at the core', async () => {
    const cluster = await running('past', { core: 'scale-error', groups: 5 });
    const scale = await api.until(await scaling('past', { workers: 6 }), 'error');
    cluster.resize('default', 12);
    const done = await retried(scale);
    expect(done).toMatchObject(RESYNCED);
    expect(story(done).at(-1)).toBe('succeeded/resynced');
    expect(cluster.begun).toHaveLength(2);
    await api.untilCluster('past', { status: 'running', groups: [{ workers: 12, ready: 12 }] });
  });

  test('of a failed 10 to 6 resyncs when the group has shrunk to 2 at the core', async () => {
    const cluster = await running('below', { groups: 10 });
    const scale = await fail(await scaling('below', { workers: 6 }));
    cluster.resize('default', 2);
    expect(await retried(scale)).toMatchObject(RESYNCED);
    expect(cluster.begun).toHaveLength(2);
    await api.untilCluster('below', { groups: [{ workers: 2 }] });
  });

  test("takes its direction from the core's size at submission, not from the record", async () => {
    const cluster = await running('direction', { groups: 5 });
    cluster.resize('default', 20);
    const scale = await fail(await scaling('direction', { workers: 6 }));
    cluster.resize('default', 12);
    expect(await retried(scale)).toMatchObject({ status: 'processing', attempt: 2 });
    expect((await begun(scale, 2)).groups).toEqual({ default: 6 });
    await finish(scale, 2);
  });

  test('of a provision of 3 resyncs when the cluster came up healthy at 6', async () => {
    const order = { core: 'provision-error', groups: { web: { workers: 3, max: 10 } }, script: { reports: [] } };
    const { cluster, operation } = await provisioning('larger', order);
    cluster.change({ ready: true, groups: { web: { ready: 6, total: 6 } } });
    await api.until(operation, 'error');
    const done = await retried(operation);
    expect(story(done).at(-1)).toBe('succeeded/resynced');
    expect(cluster.begun).toHaveLength(1);
    await api.untilCluster('larger', { status: 'running', groups: [{ workers: 6 }] });
  });

  test('is not needed for a provision of 3 that came up at 6, when the core says that it wants 6', async () => {
    const { cluster, operation } = await provisioning('wanted', { groups: { web: { workers: 3, max: 10 } } });
    cluster.change({ ready: true, groups: { web: { ready: 6, total: 6, desired: 6 } } });
    expect(story(await api.until(operation, 'succeeded'))).toEqual(['provisioning/submitted', 'succeeded/core']);
    await api.untilCluster('wanted', { status: 'running', groups: [{ workers: 6 }] });
  });

  test.for([
    { from: 5, to: 6 },
    { from: 8, to: 6 },
  ])('of a scale from $from to $to is refused as `overtaken` while the group is larger and unsettled', async (each) => {
    const name = `overtaken-${each.from}`;
    const cluster = await running(name, { groups: each.from });
    const scale = await fail(await scaling(name, { workers: each.to }));
    cluster.resize('default', 12, { ready: 11 });
    const refused = await retried(scale);
    expect(refused).toMatchObject({ status: 'failed', attempt: 1, actions: ['retry', 'cancel'] });
    expect(refused.reason).toEqual({ code: 'overtaken', message: expect.stringContaining('would remove 6') });
    expect(story(refused).at(-1)).toBe('failed/retry-refused');
    expect(writes(cluster)).toEqual([start(scale)]);
  });

  test('of a provision is refused as `overtaken` when it would cut one group back to build another', async () => {
    const { cluster, operation } = await provisioning('uneven', { groups: { web: 3, gpu: 2 } });
    await fail(operation);
    cluster.change({ ready: true, groups: { web: { ready: 9, total: 9 }, gpu: { ready: 1, total: 2 } } });
    expect(await retried(operation)).toMatchObject({ status: 'failed', attempt: 1, reason: { code: 'overtaken' } });
    expect(cluster.begun).toHaveLength(1);
  });

  test('starts nothing when the group grows while the core does not take the new attempt', async () => {
    const cluster = await running('late-growth', { groups: 5 });
    const scale = await fail(await scaling('late-growth', { workers: 6 }));
    cluster.intercept = ({ verb }) => {
      if (verb !== 'start') return;
      cluster.resize('default', 12, { ready: 11 });
      cluster.intercept = undefined;
      return { status: 503 };
    };
    accepted(await api.retry(scale));
    await api.until(scale, { status: 'failed', attempt: 2, reason: { code: 'overtaken' } });
    expect(cluster.begun).toHaveLength(2);
  });

  test('of a scale does not build a cluster again that was deleted at the core', async () => {
    const cluster = await running('no-rebuild');
    const scale = await fail(await scaling('no-rebuild', { workers: 6 }));
    cluster.change({ cluster: null });
    accepted(await api.retry(scale));
    await api.until(scale, { status: 'failed', reason: { code: 'cluster-missing' } });
    expect(cluster.begun).toHaveLength(2);
    await api.untilCluster('no-rebuild', { health: 'missing' });
  });

  test('leaves `quota-exceeded` on its event, whether the retry is refused or restarts', async () => {
    const quota = { code: 'quota-exceeded', message: 'The vCPU quota is used up.' };
    const { cluster, operation } = await provisioning('quota');
    await fail(operation, quota.code, quota.message);
    cluster.intercept = () => ({ status: 502 });
    expect(causeOf(await retried(operation))).toMatch(
      /^The vCPU quota is used up\. \(The last retry was refused\..*502/,
    );
    cluster.intercept = undefined;
    await retried(operation);
    await begun(operation, 2);
    const { events, reason } = await finish(operation, 2);
    expect(reason).toBeNull();
    expect(events.map((event) => [event.cause, event.reason])).toEqual([
      ['submitted', undefined],
      ['core', quota],
      ['retry-refused', { code: 'core-unreachable', message: expect.stringContaining('502') }],
      ['restarted', undefined],
      ['core', undefined],
    ]);
  });
});

describe.concurrent('an attempt that still runs when its counts match', () => {
  test.for(['main', 'concurrent'])('succeeds, and is stopped before the next scale starts, on %s', async (core) => {
    const name = `lingers-${core}`;
    const cluster = Object.assign(await running(name, { core }), { lingers: true });
    const first = await scaling(name, { workers: 5 });
    await finish(first);

    cluster.intercept = ({ verb }) => (verb === 'stop' ? { status: 502 } : undefined);
    const second = accepted(await api.scale(name, { workers: 7 }));
    await eventually(() => expect(cluster.tokens('stop').length).toBeGreaterThan(1));
    await api.until(second, { progress: { message: expect.stringContaining('to stop an earlier') } });
    expect(writes(cluster)).toEqual([start(first)]);

    cluster.intercept = undefined;
    await begun(second);
    expect(writes(cluster)).toEqual([start(first), stop(first), start(second)]);
    await finish(second);
  });

  test('is stopped before a scale starts, when it is the provision', async () => {
    const cluster = await running('lingers-first', { core: 'concurrent', script: { lingers: true } });
    const provision = cluster.tokens('start')[0];
    const scale = await scaling('lingers-first', { workers: 5 });
    expect(writes(cluster)).toEqual([`stop ${provision}`, start(scale)]);
    await finish(scale);
  });

  test.for([
    { core: 'a core that reports it', name: 'resynced-new', script: {} },
    { core: 'a 0.1 core', name: 'resynced-old', script: { reports: [] } },
  ])('is stopped before the next scale starts, after a resync past its target on $core', async ({ name, script }) => {
    const cluster = await running(name, { core: 'scale-error', groups: 5, script });
    const stalled = await api.until(await scaling(name, { workers: 6 }), 'error');
    cluster.resize('default', 12);
    expect(await retried(stalled)).toMatchObject(RESYNCED);
    const next = await scaling(name, { workers: 20 });
    expect(writes(cluster)).toEqual([start(stalled), stop(stalled), start(next)]);
    await finish(next);
  });
});
