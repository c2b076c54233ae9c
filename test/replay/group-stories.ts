// The stories of record.ts that concern several groups, changes made at the core, and the migration from 0.1.
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import {
  ABSENT,
  attributes,
  clusterWorkflowId,
  DEFAULT_TENANT,
  TASK_QUEUE,
} from '../../src/workflows/definitions/names.js';
import { accepted, eventually } from '../support/api.js';
import { provisionOrder } from '../support/orders.js';
import type { Recorder } from './recorder.js';

export type Story = (s: Recorder, name: string) => Promise<void>;

export const closed = { once: (types: string[]) => types.at(-1) === 'WORKFLOW_EXECUTION_COMPLETED' };
const continued = { once: (types: string[]) => types.at(-1) === 'WORKFLOW_EXECUTION_CONTINUED_AS_NEW' };

/** A cluster of two groups, on which every scale hangs. */
async function twoGroups(s: Recorder, name: string, core: string) {
  await s.api.provision({ name, core, groups: ['web', 'gpu'].map((group) => ({ name: group, workers: 2 })) });
  const cluster = s.core.cluster(name, { hangs: true, reports: ['desired', 'running', 'failures'] });
  async function scale(group: string, fields = {}) {
    const operation = accepted(await s.api.scale(name, { group, workers: 4, ...fields }));
    await eventually(() => expect(cluster.begun.at(-1)?.token).toContain(operation.id));
    return operation;
  }
  return {
    cluster,
    scale,
    keepCluster: (moment: string) => s.keep(`${name}: cluster, ${moment}`, clusterWorkflowId(DEFAULT_TENANT, name)),
  };
}

export const GROUP_STORIES: Record<string, Story> = {
  async 'side-by-side'(s, name) {
    const { cluster, scale, keepCluster } = await twoGroups(s, name, 'concurrent');
    const [web, gpu] = [await scale('web'), await scale('gpu')];
    cluster.fail();
    await s.api.until(gpu, 'failed');
    cluster.resize('gpu', 9, { ready: 5 });
    accepted(await s.api.retry(gpu));
    await s.api.until(gpu, { reason: { code: 'overtaken' } });
    await s.keep(`${name}: overtaken`, gpu.workflowId);
    cluster.finish({ token: cluster.tokenOn('web'), lingers: true });
    await s.api.until(web, 'succeeded');
    await s.keep(`${name}: succeeded while still running`, web.workflowId, closed);
    await keepCluster('one group stalled');
    await scale('web', { workers: 5 });
    cluster.hangs = false;
    await s.api.until(accepted(await s.api.delete(name)), 'succeeded');
    await keepCluster('deleted');
  },

  async displaced(s, name) {
    const { cluster, scale, keepCluster } = await twoGroups(s, name, 'main');
    const gpu = await scale('gpu', { trigger: 'autoscale' });
    const { runId } = await s.workflow.getHandle(gpu.workflowId).describe();
    const web = await scale('web', { trigger: 'autoscale', supersede: true });
    await s.keep(`${name}: gives way`, gpu.workflowId, { runId, ...continued });
    await s.workflow.getHandle(gpu.workflowId).signal('retry');
    await s.api.until(gpu, { reason: { code: 'blocked' } });
    cluster.fail();
    await s.api.until(web, 'failed');
    accepted(await s.api.retry(gpu));
    await eventually(() => expect(cluster.begun.at(-1)?.token).toBe(`${gpu.id}-2`));
    await s.keep(`${name}: blocked, then restarted`, gpu.workflowId);
    await keepCluster('both stand');
  },

  async drifted(s, name) {
    const { cluster, keepCluster } = await twoGroups(s, name, 'main');
    cluster.change({ cluster: null });
    await eventually(async () => expect((await s.api.cluster(name)).health).toBe('missing'));
    await s.workflow.getHandle(clusterWorkflowId(DEFAULT_TENANT, name)).executeUpdate('refresh');
    await keepCluster('synced and refreshed');
  },

  async talkative(s, name) {
    let reads = 0;
    const facts = () => ({ ready: false, groups: {}, message: `Read ${++reads}` });
    s.core.cluster(name, {
      intercept: ({ verb }) => (verb === 'observe' ? { status: 200, body: facts() } : undefined),
    });
    const operation = accepted(await s.api.create({ name, workers: 3 }));
    await eventually(async () => expect((await s.api.operation(operation)).revision).toBeGreaterThan(4));
    accepted(await s.api.cancel(operation));
    await s.keep(`${name}: canceled`, operation.workflowId, closed);
  },

  /** Sends what a 0.1 API sends, and leaves the rest to the sync. */
  async migrated(s, name) {
    const cluster = s.core.cluster(name, { hangs: true });
    const [tenant, at] = [DEFAULT_TENANT, Date.now()];
    const spec = { version: null, parameters: {} };
    const handle = await s.workflow.start('cluster', {
      workflowId: clusterWorkflowId(tenant, name),
      taskQueue: TASK_QUEUE,
      args: [{ tenant, name, record: null, spec, child: null, unstopped: [], receipts: [], recent: [] }],
      typedSearchAttributes: attributes({ tenant, cluster: name, kind: 'cluster', status: ABSENT }),
    });
    const request = { id: randomUUID(), order: provisionOrder(3, name), at, expiresAt: at + 60_000, policy: s.policy };
    const { opened } = await handle.executeUpdate<any, [object]>('submit', { args: [request] });
    await s.api.until(opened, { clusterId: request.order.clusterId });
    await s.keep(`${name}: cluster, leaves 0.1`, handle.workflowId, {
      runId: handle.firstExecutionRunId,
      ...continued,
    });
    await eventually(async () => {
      const { events } = await s.workflow.getHandle(opened.workflowId).fetchHistory();
      const runId = events![0].workflowExecutionStartedEventAttributes!.continuedExecutionRunId!;
      expect(runId && cluster.begun).toHaveLength(1);
      await s.keep(`${name}: provision, leaves 0.1`, opened.workflowId, { runId, ...continued });
    });
    cluster.finish();
    await s.keep(`${name}: provision, succeeded`, opened.workflowId, closed);
    await eventually(async () => expect(await handle.query('status')).toMatchObject({ stage: 'running' }));
    await s.keep(`${name}: cluster, running`, handle.workflowId);
  },
};
