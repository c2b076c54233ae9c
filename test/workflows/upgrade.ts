// An upgrade's retry, and what runs beside an upgrade. timeouts.ts has its deadlines.
import { expect } from 'vitest';
import { scaleOrder, upgradeOrder } from '../support/orders.js';
import { refused, type Scenario, type ScenarioContext, type Supervised } from './context.js';

const [OLD, NEW, NEXT] = ['v1.34.3', 'v1.35.0', 'v1.36.0'];

function show(s: ScenarioContext, version: string, desiredVersion: string, counts = {}) {
  const group = { ready: 3, total: 3, desired: 3, upToDate: 3, ...counts };
  s.core.facts = { ready: true, version, desiredVersion, groups: { default: group } };
}

/** An upgrade whose second new node never joins, just after its last deadline. */
async function timedOut(s: ScenarioContext, setup = {}) {
  const op = await s.upgrade(3, NEW, { submitted: -70, ...setup });
  await op.started();
  show(s, OLD, NEW, { total: 4, upToDate: 2 });
  await s.at(10);
  await op.shows({ status: 'error', progress: { ready: 1, upToDate: 2, total: 4, wanted: 3 } });
  return op;
}

async function refusedWith(op: Supervised, code: string) {
  await op.retry();
  const { events } = await op.shows({ status: 'error', attempt: 1, retrying: false, reason: { code } });
  expect(events.at(-1).cause).toBe('retry-refused');
}

async function followed(s: ScenarioContext, following = {}) {
  const cluster = await s.cluster(3, { autoscaled: true, concurrent: true, features: ['upgrade'] });
  /** Resolves with the unfinished operation of this kind, if there is one. */
  async function follow(kind: string) {
    await cluster.follow({
      discover: false,
      abandonedFor: 60 * s.environment.minute,
      restartWrites: false,
      ...following,
    });
    const found = (await cluster.read()).operations.find((operation) => operation.kind === kind);
    return found && s.follow(found);
  }
  show(s, OLD, OLD);
  await follow('upgrade');
  return { cluster, follow };
}

export function upgradeScenarios(scenario: Scenario) {
  scenario('a retry resyncs if the version is there, and sends nothing', async (s) => {
    const op = await timedOut(s);
    show(s, NEW, NEW);
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1, progress: { ready: 3 } });
    expect((await op.story()).at(-1)).toBe('succeeded (resynced)');
    expect(s.core.log).toEqual([`start ${op.token(1)}`]);
  });

  scenario('a retry restarts with fresh timers if only the control plane has the version', async (s) => {
    const op = await timedOut(s);
    show(s, NEW, NEW, { total: 4, upToDate: 2 });
    await s.at(15);
    await op.retry();
    await op.started(2);
    await op.shows({ status: 'processing', attempt: 2 });
    expect((await op.deadlines()).map(Math.round)).toEqual([35, 55, 95]);
    expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`, `start ${op.token(2)}`]);
    const job = { kind: 'upgrade', version: NEW, attempt: 2, spec: { groups: { default: { workers: 3 } } } };
    expect(s.core.starts.at(-1)).toMatchObject(job);
    expect(s.core.starts.at(-1).groups, 'an upgrade orders no size').toEqual({});
    show(s, NEW, NEW);
    await s.nextPoll();
    await op.shows({ status: 'succeeded' });
  });

  scenario(
    'a retry resyncs a cluster that has settled at a later version, once the old attempt has stopped',
    async (s) => {
      const op = await timedOut(s);
      show(s, NEXT, NEXT);
      await op.retry();
      await op.shows({ status: 'succeeded', attempt: 1 });
      expect(s.core.log).toEqual([`start ${op.token(1)}`, `stop ${op.token(1)}`]);
    },
  );

  scenario('a retry is refused while the core works towards a later version', async (s) => {
    const op = await timedOut(s);
    show(s, OLD, NEXT, { upToDate: 0 });
    await refusedWith(op, 'overtaken');
    expect(s.core.log).toEqual([`start ${op.token(1)}`]);
  });

  scenario('a retry is refused while the core cannot be read', async (s) => {
    const op = await timedOut(s);
    s.core.broken.add('observe');
    await refusedWith(op, 'core-unreachable');
  });

  scenario('a retry is refused if the old attempt does not stop', async (s) => {
    const op = await timedOut(s);
    s.core.broken.add('stop');
    await op.retry();
    await op.shows({ retrying: true });
    await s.wait(6);
    await op.shows({ status: 'error', attempt: 1, retrying: false, reason: { code: 'stop-failed' } });
  });

  scenario('a restart does not build a cluster that has gone', async (s) => {
    const op = await timedOut(s);
    s.core.facts = null;
    await op.retry();
    await op.shows({ status: 'failed', attempt: 2, reason: { code: 'cluster-missing' } });
    expect(s.core.starts).toHaveLength(1);
  });

  scenario('autoResync finds an upgrade that has finished late', async (s) => {
    const op = await timedOut(s, { autoResync: true });
    show(s, NEW, NEW);
    await s.wait(3);
    await op.shows({ status: 'succeeded', attempt: 1 });
  });

  scenario('an upgrade replaces one that has failed, and a scale waits until that is over', async (s) => {
    const cluster = await s.cluster(3, { features: ['upgrade'] });
    show(s, OLD, OLD);
    const mistake = await cluster.submit(upgradeOrder('v1.99.0'));
    await mistake.failed();
    await refused(cluster.submit(scaleOrder(4, { supersede: true }), mistake), {
      code: 'conflict',
      operation: mistake.id,
    });
    show(s, OLD, 'v1.99.0', { upToDate: 0 });
    const op = await cluster.submit(upgradeOrder(NEW), mistake);
    await op.started();
    await mistake.shows({ status: 'canceled', reason: { code: 'superseded' } });
    expect(s.core.log.slice(1)).toEqual([`stop ${mistake.token(1)}`, `start ${op.token(1)}`]);
    show(s, NEW, NEW);
    await s.nextPoll();
    await cluster.shows({ operations: [], version: NEW, stage: 'running' });
    await (await cluster.submit(scaleOrder(4))).started();
    expect(s.core.starts.at(-1)).toMatchObject({ kind: 'scale', version: NEW });
  });

  scenario(
    'an autoscaler is followed before and during an upgrade, and a surge node does not finish its scale',
    async (s) => {
      const { cluster, follow } = await followed(s);
      show(s, OLD, OLD, { total: 4, desired: 4, upToDate: 4 });
      const first = await follow('scale');
      const upgrade = await cluster.submit(upgradeOrder(NEW), first);
      await upgrade.started();
      await first.shows({ status: 'processing' });

      show(s, OLD, NEW, { ready: 4, total: 6, desired: 5, upToDate: 2 });
      const scale = await follow('scale');
      show(s, OLD, NEW, { ready: 5, total: 6, desired: 5, upToDate: 2 });
      await s.nextPoll();
      await scale.shows({ status: 'processing', trigger: 'autoscale', progress: { ready: 5, total: 6, wanted: 5 } });
      show(s, OLD, NEW, { ready: 5, total: 6, desired: 5, upToDate: 3 });
      await s.nextPoll();
      await scale.shows({ status: 'succeeded' });
      await upgrade.shows({ status: 'processing', progress: { ready: 2, upToDate: 3, wanted: 5 } });
      expect(s.core.log).toEqual([`start ${upgrade.token(1)}`]);
    },
  );

  scenario("an autoscale's restart never writes beside an upgrade", async (s) => {
    const { cluster, follow } = await followed(s, { restartWrites: true });
    show(s, OLD, OLD, { total: 4, desired: 4 });
    const scale = await follow('scale');
    await scale.changesAt((await scale.deadlines())[2], 'pending', 'error');
    const upgrade = await cluster.submit(upgradeOrder(NEW), scale);
    await upgrade.started();
    await refusedWith(scale, 'blocked');
    expect(s.core.tokens('start')).toEqual([upgrade.token(1)]);
    expect(s.core.isStopped(upgrade.token(1))).toBe(false);
  });

  scenario('an upgrade that was started elsewhere has deadlines, keeps its clock, and never gets a job', async (s) => {
    const { follow } = await followed(s, { discover: true });
    show(s, OLD, NEW, { upToDate: 0 });
    const first = await follow('upgrade');
    await first.shows({ trigger: 'external', readOnly: true, fromVersion: OLD, version: NEW });
    const deadlines = await first.deadlines();
    await first.changesAt(deadlines[0], 'processing', 'slowing');
    expect((await follow('upgrade')).id).toBe(first.id);

    show(s, OLD, NEXT, { upToDate: 0 });
    const op = await follow('upgrade');
    await first.shows({ status: 'canceled' });
    await op.changesAt(deadlines[2], 'pending', 'error');
    await op.retry();
    await op.shows({ status: 'processing', attempt: 2, version: NEXT });
    show(s, NEXT, NEXT);
    await s.nextPoll();
    await op.handle.result();
    expect(await follow('upgrade')).toBeUndefined();
    expect(s.core.log).toEqual([]);
  });

  scenario("Dogwatch's own upgrade opens no other, even after a cancel", async (s) => {
    const { cluster, follow } = await followed(s, { discover: true });
    const op = await cluster.submit(upgradeOrder(NEW));
    await op.started();
    show(s, OLD, NEW, { upToDate: 0 });
    expect((await follow('upgrade')).id).toBe(op.id);
    await op.cancel();
    await cluster.shows({ stage: 'running', operations: [], accounts: { holds: [], version: NEW } });
    expect(await follow('upgrade')).toBeUndefined();
  });
}
