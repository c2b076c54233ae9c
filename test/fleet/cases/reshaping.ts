// Groups that are added, changed and removed.
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../../support/api.js';
import { ALL_FACTS, NEW_FACTS } from '../../support/scripted-cluster.js';
import {
  api,
  begun,
  carriedOut,
  fail,
  finish,
  refreshed,
  retried,
  running,
  scaling,
  type Served,
  start,
  stop,
  tokenOf,
  underWay,
  writes,
} from './context.js';

const [SMALL, LARGE] = [{ flavor: 'small' }, { flavor: 'large' }];
const groups = { web: { workers: 2, max: 9, parameters: SMALL }, db: 4 };
const WEB = { workers: 2, min: 0, max: 9, parameters: SMALL };
const DB = { workers: 4, min: 0, max: 5000, parameters: {} };
const GPU = { workers: 1, min: 1, max: 3, parameters: LARGE };

const shapeOf = ({ kind, groups, change, remove, spec }) => ({ kind, groups, change, remove, spec: spec.groups });
const groupNames = async (name: string) => (await refreshed(name)).groups.map((group) => group.name);

function refuseNextStart(cluster: Served) {
  cluster.intercept = ({ verb }) => {
    if (verb !== 'start') return;
    cluster.intercept = undefined;
    return { status: 422, body: { code: 'quota', message: 'The quota is used up.' } };
  };
}

describe.concurrent.each([
  ['reports', ALL_FACTS],
  ['omits', NEW_FACTS],
])("on a core that %s its groups' settings", (verb, reports) => {
  const order = { core: 'serial', groups, script: { reports } };

  test('an add, two changes and a removal each send one exact job, and the record follows', async () => {
    const name = `${verb}-life`;
    const cluster = await running(name, order);
    expect(cluster.begun[0].body.spec.groups).toEqual({ web: WEB, db: DB });

    expect(shapeOf(await carriedOut(api.setGroup(name, 'gpu', GPU)))).toEqual({
      kind: 'scale',
      groups: { gpu: 1 },
      change: { gpu: { min: 1, max: 3, autoscaled: false, parameters: LARGE } },
      spec: { web: WEB, db: DB, gpu: GPU },
    });
    expect(shapeOf(await carriedOut(api.setGroup(name, 'gpu', { max: 8 })))).toEqual({
      kind: 'scale',
      groups: { gpu: 1 },
      change: { gpu: { min: 1, max: 8, autoscaled: false } },
      spec: { web: WEB, db: DB, gpu: { ...GPU, max: 8 } },
    });
    const web = { ...WEB, workers: 3, parameters: LARGE };
    expect(shapeOf(await carriedOut(api.setGroup(name, 'web', { workers: 3, parameters: LARGE })))).toEqual({
      kind: 'scale',
      groups: { web: 3 },
      change: { web: { min: 0, max: 9, autoscaled: false, parameters: LARGE } },
      spec: { web, db: DB, gpu: { ...GPU, max: 8 } },
    });
    expect(shapeOf(await carriedOut(api.removeGroup(name, 'db')))).toEqual({
      kind: 'scale',
      groups: { db: 0 },
      remove: ['db'],
      spec: { web, gpu: { ...GPU, max: 8 } },
    });
    expect(shapeOf(await carriedOut(api.scale(name, { group: 'gpu', workers: 8 })))).toEqual({
      kind: 'scale',
      groups: { gpu: 8 },
      spec: { web, gpu: { ...GPU, workers: 8, max: 8 } },
    });

    const recorded = [
      { name: 'web', ...web },
      { name: 'gpu', ...GPU, workers: 8, max: 8 },
    ];
    await api.untilCluster(name, { operations: [], groups: recorded });
    expect(cluster.begun).toHaveLength(6);
  });

  test("a stalled scale's restart has the groups that were added, changed and removed meanwhile", async () => {
    const name = `${verb}-today`;
    await running(name, { ...order, groups: { ...groups, old: 1 } });
    const db = await fail(await scaling(name, { group: 'db', workers: 6 }));
    await carriedOut(api.setGroup(name, 'gpu', GPU));
    await carriedOut(api.setGroup(name, 'web', { max: 20, parameters: LARGE }));
    await carriedOut(api.removeGroup(name, 'old'));
    await retried(db);
    const web = { ...WEB, max: 20, parameters: LARGE };
    expect((await begun(db, 2)).spec.groups).toEqual({ web, db: { ...DB, workers: 6 }, gpu: GPU });
    await finish(db, 2);
  });

  test("a refused add and a refused change stay out of another group's job", async () => {
    const name = `${verb}-refused`;
    const cluster = await running(name, order);
    for (const group of ['gpu', 'web']) {
      refuseNextStart(cluster);
      await api.until(accepted(await api.setGroup(name, group, GPU)), 'failed');
    }
    const job = await carriedOut(api.scale(name, { group: 'db', workers: 5 }));
    expect(job.spec.groups).toEqual({ web: WEB, db: { ...DB, workers: 5 } });
    expect((await api.cluster(name)).groups).toMatchObject([WEB, { name: 'db' }, { name: 'gpu', adding: true }]);
  });

  test('Retry restarts an add whose start was refused, though the add that it superseded has made the group', async () => {
    const name = `${verb}-added-again`;
    const cluster = await running(name, order);
    const first = await fail(await underWay(api.setGroup(name, 'gpu', GPU)));
    refuseNextStart(cluster);
    const second = await api.until(accepted(await api.setGroup(name, 'gpu', { max: 8, parameters: SMALL })), 'failed');
    cluster.resize('gpu', 1);
    await api.until(first, 'canceled');
    expect(story(await retried(second)).at(-1)).toBe('processing/restarted');
    expect((await begun(second, 2)).change.gpu).toMatchObject({ max: 8, parameters: SMALL });
    await finish(second, 2);
  });

  test('Retry restarts a change of max alone whose start was refused, though no node is missing', async () => {
    const name = `${verb}-unsent`;
    const cluster = await running(name, order);
    refuseNextStart(cluster);
    const change = await api.until(accepted(await api.setGroup(name, 'web', { max: 20 })), 'failed');
    expect(story(await retried(change)).at(-1)).toBe('processing/restarted');
    expect((await api.cluster(name)).groups[0].max).toBe(9);
    await begun(change, 2);
    await finish(change, 2);
    await api.untilCluster(name, { groups: [{ max: 20 }, {}] });
  });
});

describe.concurrent('a change of groups', () => {
  test('of max alone is restarted by Retry when its attempt has failed', async () => {
    await running('failed-max', { core: 'serial', groups });
    const change = await fail(await underWay(api.setGroup('failed-max', 'web', { max: 20 })));
    expect(story(await retried(change)).at(-1)).toBe('processing/restarted');
    await begun(change, 2);
    await finish(change, 2);
  });

  test('is restarted by Retry when it was refused, and someone else has brought the group to its size', async () => {
    const cluster = await running('sized-anyway', { core: 'serial', groups });
    refuseNextStart(cluster);
    const change = await api.until(
      accepted(await api.setGroup('sized-anyway', 'web', { workers: 5, max: 20 })),
      'failed',
    );
    cluster.resize('web', 5);
    expect(story(await retried(change)).at(-1)).toBe('processing/restarted');
    await begun(change, 2);
    await finish(change, 2);
  });

  test('is restarted by Retry when it is a removal that has emptied its group, and left the group there', async () => {
    const cluster = await running('emptied', { core: 'concurrent-error', groups });
    const removal = await underWay(api.removeGroup('emptied', 'db'));
    cluster.resize('db', 0);
    await api.until(removal, 'error');
    expect(story(await retried(removal))).toContain('processing/restarted');
    expect(await groupNames('emptied')).toContain('db');
  });

  test('leaves the record when it is an add that is canceled before it has reached the core', async () => {
    const cluster = await running('never-added', { core: 'serial', groups });
    cluster.intercept = ({ verb }) => (verb === 'start' ? { status: 502 } : undefined);
    const add = accepted(await api.setGroup('never-added', 'gpu', GPU));
    expect(await groupNames('never-added')).toEqual(['web', 'db', 'gpu']);
    accepted(await api.cancel(add));
    await api.until(add, { status: 'canceled', stopping: false });
    await api.untilCluster('never-added', { operations: [] });
    expect(await groupNames('never-added')).toEqual(['web', 'db']);
    expectProblem(await api.scale('never-added', { group: 'gpu', workers: 2 }), 400, 'must be one of web, db');
    expect(writes(cluster)).toEqual([stop(add)]);
  });

  test.for([
    ['made', { web: { ...WEB, workers: 3 }, db: { ...DB, workers: 5 }, gpu: GPU }],
    ['not made', { web: { ...WEB, workers: 3 }, db: { ...DB, workers: 5 } }],
  ] as const)(
    'is in later jobs only if made, when it is an add that is superseded and then %s',
    async ([end, spec]) => {
      const name = `superseded-${end.replace(' ', '-')}`;
      const cluster = await running(name, { core: 'serial', groups });
      // The add's start is on its way until the stop comes, so each reading until then lacks the group.
      let arrive: (() => unknown) | undefined;
      let holdsStops = true;
      cluster.intercept = ({ verb, body }, obey) => {
        if (verb === 'start' && body.change?.gpu) arrive = obey;
        return body?.change?.gpu || (verb === 'stop' && holdsStops) ? { status: 502 } : undefined;
      };
      const add = accepted(await api.setGroup(name, 'gpu', GPU));
      await eventually(() => expect(arrive).toBeDefined());
      const scale = accepted(await api.scale(name, { group: 'web', workers: 3, supersede: true }));
      await api.until(add, 'canceled');
      await refreshed(name);
      if (end === 'made') {
        arrive!();
        cluster.finish({ token: tokenOf(add) });
      }
      holdsStops = false;
      await begun(scale);
      await finish(scale);

      await api.untilCluster(name, { operations: [], groups: Object.keys(spec).map((name) => ({ name })) });
      expect((await carriedOut(api.scale(name, { group: 'db', workers: 5 }))).spec.groups).toEqual(spec);
    },
  );

  test("that has removed its group at the core, and is not known to have, stays out of another group's job", async () => {
    const cluster = await running('gone', { core: 'serial', groups });
    const removal = await fail(await underWay(api.removeGroup('gone', 'db')));
    cluster.finish({ token: tokenOf(removal) });
    expect(Object.keys((await carriedOut(api.scale('gone', { group: 'web', workers: 3 }))).spec.groups)).toEqual([
      'web',
    ]);
    expect(story(await retried(removal)).at(-1)).toBe('succeeded/resynced');
  });

  test("runs beside another group's with `concurrent-groups`, and each job has the other's target", async () => {
    const cluster = await running('three-at-once', { core: 'concurrent', groups });
    const add = await underWay(api.setGroup('three-at-once', 'gpu', GPU));
    const change = await underWay(api.setGroup('three-at-once', 'web', { parameters: LARGE }));
    const removal = await underWay(api.removeGroup('three-at-once', 'db'));
    expect((await begun(removal)).spec.groups).toEqual({ web: { ...WEB, parameters: LARGE }, gpu: GPU });
    await Promise.all([finish(removal), finish(add), finish(change)]);
    await api.untilCluster('three-at-once', { operations: [], groups: [{ parameters: LARGE }, { name: 'gpu' }] });
    expect(writes(cluster)).toEqual([start(add), start(change), start(removal)]);
  });

  test("gets 409 beside another group's without `concurrent-groups`, and with `supersede` stops it first", async () => {
    const cluster = await running('in-turn', { core: 'serial', groups });
    const change = await underWay(api.setGroup('in-turn', 'web', { max: 20 }));
    for (const reply of [await api.setGroup('in-turn', 'gpu', GPU), await api.removeGroup('in-turn', 'db')]) {
      expectProblem(reply, 409, 'supersede');
      expect(reply.body.operation).toBe(change.id);
    }
    const removal = await finish(await underWay(api.removeGroup('in-turn', 'db', { supersede: true })));
    expect(writes(cluster)).toEqual([start(change), stop(change), start(removal)]);
    await api.untilCluster('in-turn', { operations: [], groups: [{ name: 'web', max: 9 }] });
  });

  test('has the deadlines that `groupTimeouts` gives its group', async () => {
    await running('patient', { core: 'gpu-slowing', groups });
    const web = await scaling('patient', { group: 'web', workers: 3 });
    const gpu = await api.until(await underWay(api.setGroup('patient', 'gpu', GPU)), 'slowing');
    const { operations } = await api.untilCluster('patient', { status: 'slowing' });
    expect(operations).toMatchObject([{ id: gpu.id }, { id: web.id, status: 'processing' }]);
    await Promise.all([finish(web), finish(gpu)]);
  });

  test('removes the last group only with `allowNoGroups`, and a group can be added afterwards', async () => {
    const kept = await running('needs-one', { core: 'serial' });
    expectProblem(await api.removeGroup('needs-one', 'default'), 400, 'last group');
    expect(writes(kept)).toEqual([]);

    await running('needs-none', { core: 'no-groups' });
    expect((await carriedOut(api.removeGroup('needs-none', 'default'))).spec).toEqual({ groups: {} });
    await api.untilCluster('needs-none', { status: 'running', groups: [], actions: ['groups', 'upgrade', 'delete'] });
    expect((await carriedOut(api.setGroup('needs-none', 'gpu', GPU))).spec).toEqual({ groups: { gpu: GPU } });
  });
});

test.concurrent('a core without the features gets no call, and each order gets 400 with the feature', async () => {
  const cluster = await running('plain', { groups });
  const calls = cluster.calls.length;
  expectProblem(await api.setGroup('plain', 'gpu', GPU), 400, 'lacks the feature "groups"');
  expectProblem(await api.setGroup('plain', 'web', { max: 20 }), 400, 'lacks the feature "groups"');
  expectProblem(await api.removeGroup('plain', 'db'), 400, 'lacks the feature "groups"');
  expectProblem(await api.upgrade('plain', { version: 'v1.35.0' }), 400, 'lacks the feature "upgrade"');
  expect(await api.cluster('plain')).toMatchObject({ actions: ['scale', 'delete'], operations: [], groups: [WEB, {}] });
  expect(cluster.calls.slice(calls)).toEqual([]);
});
