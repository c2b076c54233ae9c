// Upgrades of Kubernetes that Dogwatch orders. following.test.ts has those that are started elsewhere.
import { describe, expect, test } from 'vitest';
import { accepted, expectProblem, story } from '../../support/api.js';
import { ALL_FACTS } from '../../support/scripted-cluster.js';
import {
  api,
  begun,
  carriedOut,
  fail,
  finish,
  retried,
  running,
  scaling,
  start,
  stop,
  tokenOf,
  underWay,
  writes,
} from './context.js';

const [OLD, NEW, NEWER] = ['v1.34.3', 'v1.35.0', 'v1.36.0'];
const groups = { web: { workers: 2, max: 9, parameters: { flavor: 'small' } }, db: 4 };
const order = { core: 'concurrent', version: OLD, groups, script: { reports: ALL_FACTS } };
const upgrading = (name: string, version = NEW) => underWay(api.upgrade(name, { version }));

describe.concurrent('an upgrade', () => {
  test('sends the version and the whole shape, and the next scale keeps that version', async () => {
    const cluster = await running('rolled', order);
    const upgrade = await upgrading('rolled');
    const { kind, version, groups, change, remove, spec } = await begun(upgrade);
    expect({ kind, version, groups, change, remove, spec }).toEqual({
      kind: 'upgrade',
      version: NEW,
      groups: {},
      spec: cluster.begun[0].body.spec,
    });
    const operation = { id: upgrade.id, version: NEW, fromVersion: OLD, progress: { ready: 0, wanted: 6 } };
    await api.untilCluster('rolled', { status: 'running', version: OLD, operation, actions: ['delete'] });

    expect((await finish(upgrade)).progress).toMatchObject({ ready: 6, wanted: 6 });
    expect(await api.untilCluster('rolled', { version: NEW, operations: [] })).not.toHaveProperty('desiredVersion');
    expect(await carriedOut(api.scale('rolled', { group: 'db', workers: 5 }))).toMatchObject({ version: NEW });
    expectProblem(await api.upgrade('rolled', { version: OLD }), 400, `lower than ${NEW}`);
  });

  test('takes every group, even with `concurrent-groups`, and begins only once a canceled scale has stopped', async () => {
    const cluster = await running('whole', order);
    const scale = await scaling('whole', { group: 'db', workers: 5 });
    expectProblem(await api.upgrade('whole', { version: NEW }), 409, 'the scale of group "db"');
    accepted(await api.cancel(scale));
    await api.until(scale, 'canceled');
    const upgrade = await upgrading('whole');
    for (const reply of [
      await api.scale('whole', { group: 'web', workers: 3, supersede: true }),
      await api.setGroup('whole', 'gpu', { workers: 1, supersede: true }),
      await api.removeGroup('whole', 'db', { supersede: true }),
      await api.upgrade('whole', { version: NEWER }),
    ]) {
      expectProblem(reply, 409, 'upgrade is unfinished');
      expect(reply.body.operation).toBe(upgrade.id);
    }
    expect(writes(cluster)).toEqual([start(scale), stop(scale), start(upgrade)]);
    accepted(await api.cancel(upgrade));
    await api.untilCluster('whole', { status: 'running', operations: [] });
  });

  test('is restarted by Retry until the version is there, and then resynced', async () => {
    const cluster = await running('twice', order);
    const upgrade = await fail(await upgrading('twice'));
    expect(story(await retried(upgrade)).at(-1)).toBe('processing/restarted');
    expect(await begun(upgrade, 2)).toMatchObject({ kind: 'upgrade', version: NEW });
    cluster.fail();
    await api.until(upgrade, { status: 'failed', attempt: 2 });
    cluster.finish({ token: tokenOf(upgrade, 2), outOfSync: true });
    expect(story(await retried(upgrade)).at(-1)).toBe('succeeded/resynced');
    expect(writes(cluster)).toEqual([start(upgrade), stop(upgrade), start(upgrade, 2)]);
  });

  test('replaces a failed upgrade, whose attempt is stopped first', async () => {
    const cluster = await running('again', order);
    const failed = await fail(await upgrading('again'));
    const next = await finish(await upgrading('again', NEWER));
    await api.until(failed, { status: 'canceled', reason: { code: 'superseded' } });
    await api.untilCluster('again', { version: NEWER });
    expect(writes(cluster)).toEqual([start(failed), stop(failed), start(next)]);
  });
});
