// Changes that are made at the core become operations, and Dogwatch's own orders do not.
import { describe, expect, test } from 'vitest';
import { accepted, eventually, expectProblem, story } from '../support/api.js';
import { ALL_FACTS, NEW_FACTS } from '../support/scripted-cluster.js';
import { RESTING, useScriptedStack } from '../support/scripted-stack.js';

const { api, core } = await useScriptedStack({
  cores: (url) => ({ fleet: { type: 'http', url, features: ['list', 'groups', 'upgrade'], discover: true } }),
  config: {
    syncInterval: '10m',
    timeouts: { provision: RESTING.main, scale: RESTING.slowing, upgrade: RESTING.slowing, delete: RESTING.main },
  },
});
const counts = (size: number) => ({ ready: size, total: size, desired: size });

async function discovered(name: string, groups: object = { default: counts(3) }) {
  const cluster = core.existing(name, { ready: true, groups } as any);
  await api.untilCluster(name, { status: 'running' });
  return cluster;
}

const [OLD, NEW] = ['v1.34.3', 'v1.35.0'];
const standing = (version: string) => ({
  ready: true,
  version,
  desiredVersion: version,
  groups: { default: counts(3) },
});
const rolling = (group: object) => ({
  ...standing(OLD),
  desiredVersion: NEW,
  groups: { default: { ...counts(3), ...group } },
});

async function following(name: string, wanted: object) {
  return (await api.untilCluster(name, { operation: wanted })).operation;
}

let witnesses = 0;

/** The cluster's operations, once the poller has dealt with a later change of another cluster. */
async function operationsAtRest(name: string) {
  const witness = `witness-${++witnesses}`;
  (await discovered(witness)).resize('default', 4, { ready: 3 });
  await following(witness, { status: 'slowing' });
  const { items } = await api.read(`/v1/operations?cluster=${name}`);
  return items.map(({ kind, trigger }) => `${trigger} ${kind}`).sort();
}

describe.concurrent('a change made elsewhere', () => {
  test('a new size goes slowing, keeps its clock when it changes again, and succeeds with no job', async () => {
    const cluster = await discovered('grown');
    cluster.resize('default', 5, { ready: 3 });
    const first = await following('grown', { kind: 'scale', trigger: 'external', status: 'slowing', addedWorkers: 2 });
    cluster.resize('default', 6, { ready: 3 });
    const second = await following('grown', { target: { default: 6 } });
    expect(second).toMatchObject({ status: 'slowing', deadlines: first.deadlines, clockStartedAt: first.submittedAt });
    await api.until(first, { status: 'canceled', reason: { code: 'superseded' }, stopping: false });
    cluster.resize('default', 6);
    expect(story(await api.until(second, 'succeeded'))).toEqual(['slowing/submitted', 'succeeded/core']);
    expect(cluster.log).toEqual([]);
  });

  test('a canceled operation is reopened only by the next change', async () => {
    const cluster = await discovered('ignored');
    cluster.resize('default', 5, { ready: 3 });
    accepted(await api.cancel(await following('ignored', { trigger: 'external' })));
    cluster.resize('default', 5, { ready: 4 });
    expect(await operationsAtRest('ignored')).toEqual(['external scale']);
    cluster.resize('default', 7, { ready: 4 });
    await following('ignored', { target: { default: 7 }, addedWorkers: 3 });
    expect(cluster.log).toEqual([]);
  });

  test('a deletion replaces a scale, and ends when the cluster is absent', async () => {
    const cluster = await discovered('removed');
    cluster.resize('default', 5, { ready: 3 });
    const scale = await following('removed', { kind: 'scale' });
    cluster.facts = { ...cluster.facts!, deleting: true };
    const deletion = await following('removed', { kind: 'delete', trigger: 'external', status: 'deleting' });
    await api.until(scale, 'canceled');
    cluster.facts = null;
    await api.until(deletion, 'succeeded');
    expectProblem(await api.get('/v1/clusters/removed'), 404);
    expect(cluster.log).toEqual([]);

    cluster.facts = { ready: false, groups: {} };
    await following('removed', { kind: 'provision', trigger: 'external' });
  });

  test('a cluster that is deleted and made again between two lists gets a provision in place of its delete', async () => {
    const cluster = await discovered('replaced');
    cluster.facts = { ...cluster.facts!, deleting: true };
    const deletion = await following('replaced', { kind: 'delete' });
    cluster.facts = { ready: false, groups: {}, createdAt: new Date().toISOString() };
    await following('replaced', { kind: 'provision', status: 'provisioning' });
    await api.until(deletion, { status: 'canceled', reason: { code: 'abandoned' } });
  });

  test("it runs beside another group's order on a core that works on one group at a time", async () => {
    const cluster = Object.assign(await discovered('beside', { web: counts(1), db: counts(1) }), { hangs: true });
    cluster.resize('web', 4, { ready: 1 });
    await following('beside', { target: { web: 4 } });
    const order = accepted(await api.scale('beside', { group: 'db', workers: 2 }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.resize('web', 5, { ready: 1 });
    await api.untilCluster('beside', { operations: [{ id: order.id }, { target: { web: 5 } }] });
    expect(cluster.log).toEqual([`start ${order.id}-1`]);
  });

  test('a group that appears in a cluster that Dogwatch created is followed too', async () => {
    const cluster = core.cluster('extended', { reports: NEW_FACTS });
    await api.provision({ name: 'extended', workers: 1, core: 'fleet' });
    cluster.resize('gpu', 2, { ready: 0 });
    await following('extended', { trigger: 'external', target: { gpu: 2 }, addedWorkers: 2 });
  });
});

describe.concurrent('an upgrade', () => {
  test.each(['before', 'after'])(
    'that is started elsewhere %s the adoption goes slowing, and succeeds with no job',
    async (when) => {
      const name = `upgraded-${when}`;
      const cluster = core.existing(name, when === 'before' ? rolling({ upToDate: 1 }) : standing(OLD));
      await api.untilCluster(name, { version: OLD });
      cluster.facts = rolling({ upToDate: 1 });
      const progress = { ready: 1, wanted: 3 };
      const upgrade = await following(name, { kind: 'upgrade', trigger: 'external', status: 'slowing', progress });
      expect(upgrade).toMatchObject({ fromVersion: OLD, version: NEW, readOnly: true });
      expect(await api.cluster(name)).toMatchObject({ status: 'slowing', version: OLD, desiredVersion: NEW });
      cluster.facts = standing(NEW);
      await api.until(upgrade, 'succeeded');
      expect(await operationsAtRest(name)).toEqual(['external upgrade']);
      expect(cluster.log).toEqual([]);
    },
  );

  test('lets an autoscaler be followed, whose scale the surge nodes neither fail nor finish', async () => {
    const autoscaled = { autoscaled: true, min: 1, max: 9 };
    const cluster = Object.assign(
      core.existing('surging', { ...standing(OLD), groups: { default: { ...counts(3), ...autoscaled } } }),
      { hangs: true },
    );
    await api.untilCluster('surging', { version: OLD });
    const upgrade = accepted(await api.upgrade('surging', { version: NEW }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    const show = (group: object) => (cluster.facts = rolling({ ...autoscaled, ...group }));

    show({ ready: 4, total: 4, upToDate: 1 });
    await api.until(upgrade, { progress: { ready: 1, total: 4 } });
    expect(await operationsAtRest('surging')).toEqual(['manual upgrade']);

    // The four ready nodes are as many as the autoscaler wants, but one of them only stands in for an old node.
    show({ ready: 4, total: 5, desired: 4, upToDate: 2 });
    const { operations } = await api.untilCluster('surging', {
      operations: [{ id: upgrade.id }, { status: 'slowing' }],
    });
    const scale = operations[1];
    expect(scale).toMatchObject({ kind: 'scale', trigger: 'autoscale', target: { default: 4 } });
    show({ ready: 5, total: 5, desired: 4, upToDate: 2 });
    await api.until(scale, { status: 'slowing', progress: { ready: 5 } });

    // An old node has left, and the next surge node is on its way.
    show({ ready: 4, total: 5, desired: 4, upToDate: 3 });
    await api.until(scale, 'succeeded');
    await api.untilCluster('surging', { operations: [{ id: upgrade.id }] });
    cluster.facts = { ...standing(NEW), groups: { default: { ...counts(4), ...autoscaled } } };
    await api.until(upgrade, { status: 'succeeded', progress: { ready: 4, wanted: 4 } });
    expect(cluster.log).toEqual([`start ${upgrade.id}-1`]);
  });
});

describe.concurrent("Dogwatch's own order", () => {
  test('opens nothing more when it succeeds', async () => {
    const cluster = Object.assign(await discovered('ordered'), { hangs: true });
    const order = accepted(await api.scale('ordered', { workers: 8 }));
    await api.until(order, { progress: { total: 8 } });
    cluster.finish();
    await api.until(order, 'succeeded');
    expect(await operationsAtRest('ordered')).toEqual(['manual scale']);
    cluster.resize('default', 2);
    await eventually(async () => expect((await api.read('/v1/operations?cluster=ordered')).items).toHaveLength(2));
  });

  test('opens nothing when it is canceled, though the core goes on wanting its size', async () => {
    const cluster = Object.assign(await discovered('canceled'), { hangs: true });
    const order = accepted(await api.scale('canceled', { workers: 8 }));
    await api.until(order, { progress: { total: 8 } });
    accepted(await api.cancel(order));
    expect(await operationsAtRest('canceled')).toEqual(['manual scale']);
    expect(cluster.facts!.groups.default.desired).toBe(8);
  });

  test('stays in sight when it has failed and the core has fallen back to another size', async () => {
    const cluster = Object.assign(await discovered('failed'), { hangs: true });
    const order = accepted(await api.scale('failed', { workers: 8 }));
    await api.until(order, { progress: { total: 8 } });
    cluster.fail();
    await api.until(order, 'failed');
    cluster.resize('default', 4);
    expect(await operationsAtRest('failed')).toEqual(['manual scale']);
    expect(await api.cluster('failed')).toMatchObject({ status: 'failed', groups: [{ total: 4 }] });
  });

  test.each([
    ['reports', ALL_FACTS],
    ['omits', NEW_FACTS],
  ])("keeps the max that it gives an adopted group, on a core that %s its groups' settings", async (name, reports) => {
    const cluster = Object.assign(await discovered(name), { reports });
    await api.until(accepted(await api.setGroup(name, 'default', { max: 7 })), 'succeeded');
    expect(await operationsAtRest(name)).toEqual(['manual scale']);
    expect((await api.refresh(name)).body.groups).toMatchObject([{ workers: 3, max: 7 }]);
    expectProblem(await api.scale(name, { workers: 8 }), 400, 'max 7');
    await api.until(accepted(await api.scale(name, { workers: 7 })), 'succeeded');
    expect(cluster.starts.at(-1)!.spec.groups.default).toMatchObject({ workers: 7, max: 7 });
  });

  test.each(['succeeded', 'canceled'])('opens no external upgrade when it is an upgrade that has %s', async (end) => {
    const name = `upgrade-${end}`;
    const cluster = Object.assign(core.existing(name, standing(OLD)), { hangs: true });
    await api.untilCluster(name, { version: OLD });
    const order = accepted(await api.upgrade(name, { version: NEW }));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.facts = rolling({ upToDate: 1 });
    await api.until(order, { progress: { ready: 1 } });
    if (end === 'canceled') accepted(await api.cancel(order));
    else cluster.facts = standing(NEW);
    await api.until(order, { status: end, stopping: false });
    expect(await operationsAtRest(name)).toEqual(['manual upgrade']);
    expect(cluster.facts!.desiredVersion).toBe(NEW);
  });

  test('opens no delete when a delete is canceled, though the core goes on deleting', async () => {
    const cluster = Object.assign(await discovered('undeleted'), { hangs: true });
    const order = accepted(await api.delete('undeleted'));
    await eventually(() => expect(cluster.begun).toHaveLength(1));
    cluster.facts = { ...cluster.facts!, deleting: true };
    accepted(await api.cancel(order));
    expect(await operationsAtRest('undeleted')).toEqual(['manual delete']);
  });
});
