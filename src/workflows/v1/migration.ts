// The one way from 0.1's cluster workflow to the current one.
import {
  allHandlersFinished,
  ApplicationFailure,
  condition,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
} from '@temporalio/workflow';
import { operationsOf, withOperations } from '../../rule/cluster.js';
import { groupOf } from '../../rule/operation.js';
import { startingSizes } from '../../rule/orders.js';
import { boundsOf } from '../../rule/shape.js';
import { MIGRATE_FIRST, migrateOperationSignal } from '../definitions/messages.js';
import { type Child, type ClusterState, type ClusterStateV1, type Memo, VERSION } from '../definitions/payloads.js';
import type { ClusterManager } from './manager.js';

export function refuseUntilMigrated(): never {
  throw ApplicationFailure.nonRetryable('Migrate the cluster first.', MIGRATE_FIRST);
}

/** Migrates the open operation, and then continues as new with the current version's state. */
export async function migrate({ state }: ClusterManager): Promise<never> {
  let told: string | undefined;
  // A 0.1 API may open another operation while the signal is on its way.
  while (!allHandlersFinished() || (state.child && state.child.id !== told)) {
    const { child, record } = state;
    if (allHandlersFinished() && child && record) {
      const migration = { from: startingSizes(record, child.target), bounds: boundsOf(record.groups) };
      // The signal fails if the workflow has just closed, and then there is nothing to migrate.
      await getExternalWorkflowHandle(child.workflowId)
        .signal(migrateOperationSignal, migration)
        .catch(() => undefined);
      told = child.id;
    }
    await condition(allHandlersFinished);
  }
  const next = migrated(state);
  return makeContinueAsNewFunc({ memo: { cluster: next.record } satisfies Memo })(next);
}

/** 0.1 did not note which group an unstopped token works on, so each counts for the whole cluster. */
function migrated({ child, webhooks, record, spec, ...kept }: ClusterStateV1): ClusterState {
  const children: Child[] = [];
  if (child) {
    const { id, workflowId, attempt } = child;
    children.push({ id, workflowId, attempt, group: groupOf(child), inherited: kept.unstopped, webhooks });
  }
  return {
    ...kept,
    version: VERSION,
    record: record && withOperations({ ...record, version: spec.version }, operationsOf(record)),
    spec: { ...spec, bounds: boundsOf(record?.groups ?? []) },
    children,
    tokenGroups: {},
  };
}
