// The stories of record.ts that concern a restore. `dogwatch recover` refuses to run beside a Temporal worker, so they
// send its signals themselves.
import { ownTokens } from '../../src/rule/operation.js';
import { snapshotOf } from '../../src/rule/observed.js';
import { recoverOperationSignal, recoverSignal } from '../../src/workflows/definitions/messages.js';
import { clusterWorkflowId, DEFAULT_TENANT } from '../../src/workflows/definitions/names.js';
import { accepted } from '../support/api.js';
import { closed, type Story } from './group-stories.js';
import type { Recorder } from './recorder.js';

async function stalledScale(s: Recorder, name: string) {
  await s.api.provision({ name, workers: 3, core: 'scale-error' });
  const cluster = s.core.cluster(name, { hangs: true });
  const scale = await s.api.until(accepted(await s.api.scale(name, { workers: 4 })), 'error');
  const { id: clusterId } = await s.api.untilCluster(name, { status: 'error' });
  const [record, operation] = [clusterWorkflowId(DEFAULT_TENANT, name), scale.workflowId].map((id) =>
    s.workflow.getHandle(id),
  );
  return { cluster, scale, record, operation, recovery: { clusterId, attempts: [], policy: s.policy } };
}

export const RESTORE_STORIES: Record<string, Story> = {
  async 'restored-stall'(s, name) {
    const { cluster, scale, record, operation, recovery } = await stalledScale(s, name);
    const { runId } = await operation.describe();
    const attempts = ownTokens(scale).map((token) => ({ token, group: 'default' }));
    const catchUp = { snapshot: snapshotOf(cluster.facts, Date.now()), ended: [], changedParameters: [] };
    await record.signal(recoverSignal, { ...recovery, attempts, catchUp });
    await operation.signal(recoverOperationSignal, {});
    await s.keep(`${name}: scale, until the recovery`, scale.workflowId, {
      runId,
      once: (types) => types.at(-1) === 'WORKFLOW_EXECUTION_CONTINUED_AS_NEW',
    });
    accepted(await s.api.retry(scale));
    await s.api.until(scale, { reason: { code: 'restored' } });
    accepted(await s.api.cancel(scale));
    await s.keep(`${name}: scale, canceled`, scale.workflowId, closed);
    await s.keep(`${name}: cluster`, record.workflowId);
  },

  async 'restored-after-delete'(s, name) {
    const { scale, record, operation, recovery } = await stalledScale(s, name);
    await record.signal(recoverSignal, { ...recovery, gone: true });
    await operation.signal(recoverOperationSignal, { outdated: true });
    await s.keep(`${name}: scale, outdated`, scale.workflowId, closed);
    await s.keep(`${name}: cluster`, record.workflowId);
  },
};
