// While the migrated cluster waits for its open operation, an activity is open, so no time passes after a migration.
import { expect } from 'vitest';
import { scaleOrder } from '../support/orders.js';
import { eventually, type Scenario } from './context.js';

/** The time-skipping server never answers a query that meets a closing run, so this waits for the new run. */
async function migrate({ handle }) {
  const { runId } = await handle.describe();
  await handle.signal('migrate');
  await eventually(async () => expect((await handle.describe()).runId).not.toBe(runId));
}

export function migrationScenarios(scenario: Scenario) {
  scenario('an idle one refuses a later request until it is migrated, and then serves both versions', async (s) => {
    s.core.hangs = false;
    const cluster = await s.cluster(3, { v1: true });
    const idempotency = { key: 'key', request: 'request' };
    const old = await cluster.send({ version: undefined, order: scaleOrder(4), idempotency });
    await cluster.shows({ operation: null, groups: [{ workers: 4 }] });
    await expect(cluster.submit(scaleOrder(5))).rejects.toMatchObject({ cause: { type: 'MigrateFirst' } });
    await migrate(cluster);
    await cluster.shows({ operations: [], groups: [{ workers: 4 }] });
    // A first workflow task without a command would be merged into the next at a replay.
    const { events } = await cluster.handle.fetchHistory();
    expect(events![4]).toHaveProperty('workflowPropertiesModifiedEventAttributes.upsertedMemo');
    expect((await cluster.send({ order: scaleOrder(4), idempotency })).id).toBe(old.id);
    const op = await cluster.send({ version: undefined, order: scaleOrder(5) });
    await op.shows({ status: 'succeeded', clusterId: cluster.id });
  });

  scenario('its open operation keeps its status and deadlines, and its retry then does no harm', async (s) => {
    const cluster = await s.cluster({ web: 2, gpu: 5 }, { v1: true, concurrent: true });
    const op = await cluster.send({ version: undefined, order: scaleOrder(6, { group: 'gpu' }) });
    await op.started();
    await s.at(61);
    const { deadlines, events } = await op.shows({ status: 'error' });
    const { runId } = await op.handle.describe();
    await migrate(cluster);
    await eventually(async () => expect((await op.handle.describe()).runId).not.toBe(runId));
    await op.shows({ status: 'error', deadlines, events, clusterId: cluster.id });
    await cluster.shows({ operations: [{ id: op.id }] });
    await (await cluster.submit(scaleOrder(3, { group: 'web' }))).started();
    s.core.resize('gpu', 12);
    await op.retry();
    await op.shows({ status: 'succeeded', attempt: 1 });
    await cluster.shows({ operations: [{ target: { web: 3 } }], groups: [{}, { workers: 12 }] });
  });

  scenario('its stalled delete is not resynced after the core has moved', async (s) => {
    const cluster = await s.cluster(3, { v1: true });
    const op = await cluster.send({ version: undefined, order: { kind: 'delete' } });
    await op.failed();
    const { runId } = await op.handle.describe();
    await migrate(cluster);
    await eventually(async () => expect((await op.handle.describe()).runId).not.toBe(runId));
    await cluster.handle.executeUpdate('refresh');
    Object.assign(s.core, { facts: null, place: () => 'elsewhere' });
    await op.retry();
    await op.shows({ status: 'failed', reason: { code: 'core-moved' } });
  });
}
