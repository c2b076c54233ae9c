// The cluster workflow of 0.1, which admits one operation at a time. This folder is frozen, so that its histories
// replay. A cluster leaves it through `migrate`.
import { allHandlersFinished, CancellationScope, condition, defineUpdate, setHandler } from '@temporalio/workflow';
import { MINUTE } from '../../rule/time.js';
import {
  adoptUpdate,
  clusterQuery,
  followUpdate,
  forgetUpdate,
  migrateSignal,
  refreshUpdate,
  reportSignal,
  submitUpdate,
} from '../definitions/messages.js';
import type { ClusterStateV1, SubmitRequest } from '../definitions/payloads.js';
import { historyIsLong } from '../scopes.js';
import { ClusterManager } from './manager.js';
import { migrate, refuseUntilMigrated } from './migration.js';
import { submit, validateSubmit } from './submit.js';

/** How long the workflow of a deleted cluster stays open, so that its idempotency keys still hold. */
const TOMBSTONE_MS = 24 * 60 * MINUTE;

export async function clusterV1(input: ClusterStateV1): Promise<void> {
  // A cancellation from Temporal is ignored, because it would lose the record and leave the real cluster running.
  return CancellationScope.nonCancellable(async () => {
    const manager = new ClusterManager(input);
    const { state } = manager;
    setHandler(clusterQuery, () => manager.published, { description: "The cluster's record." });
    setHandler(reportSignal, (operation) => manager.onOperationUpdate(operation), {
      description: 'Sent by an operation when its status changes. Do not send it by hand.',
    });
    setHandler(submitUpdate, (request) => manager.runExclusive(() => submit(manager, request)), {
      validator: (request: SubmitRequest) => validateSubmit(state, request),
      description: 'Sent by the HTTP API to provision, scale or delete.',
    });
    let migrating = false;
    setHandler(migrateSignal, () => void (migrating = true), {
      description: 'Sent by Dogwatch to move this cluster to the current rule. Do not send it by hand.',
    });
    for (const { name } of [refreshUpdate, adoptUpdate, forgetUpdate, followUpdate]) {
      setHandler(defineUpdate(name), () => undefined, { validator: refuseUntilMigrated });
    }

    // Continuing as new is cheapest between operations.
    const shouldContinueAsNew = (): boolean => historyIsLong(state.child ? 2000 : 300);
    for (;;) {
      await condition(() => allHandlersFinished() && (migrating || manager.vacant || shouldContinueAsNew()));
      if (!allHandlersFinished()) continue;
      if (migrating) return migrate(manager);
      if (shouldContinueAsNew()) return manager.continueAsNew();
      const inUse = (): boolean => migrating || !manager.vacant || !allHandlersFinished();
      await condition(inUse, state.record ? TOMBSTONE_MS : MINUTE, { summary: 'close, unless the name is used again' });
      if (!inUse()) return;
    }
  });
}
