// One workflow per cluster name. It holds the cluster's record, and admits one operation for each group.
import { allHandlersFinished, CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { MINUTE } from '../../rule/time.js';
import {
  claimUpdate,
  clusterQuery,
  migrateSignal,
  observedSignal,
  refreshUpdate,
  reportSignal,
  submitUpdate,
} from '../definitions/messages.js';
import type { ClusterState, SubmitRequest } from '../definitions/payloads.js';
import { historyIsLong } from '../scopes.js';
import { Children } from './children.js';
import { ClusterManager } from './manager.js';
import { refresh, submit, validateSubmit } from './submit.js';

/** How long the workflow of a deleted cluster stays open, so that its idempotency keys still hold. */
const TOMBSTONE_MS = 24 * 60 * MINUTE;

export function runCluster(input: ClusterState): Promise<void> {
  // A cancellation from Temporal is ignored, because it would lose the record and leave the real cluster running.
  return CancellationScope.nonCancellable(async () => {
    const manager = new ClusterManager(input);
    const children = new Children(input, manager);
    setHandlers(manager, children);

    const idle = (): boolean => allHandlersFinished() && !manager.reading;
    const vacant = (): boolean => !children.anyOpen && !manager.exists;
    // Continuing as new is cheapest between operations.
    const shouldContinueAsNew = (): boolean => historyIsLong(children.anyOpen ? 2000 : 300);
    for (;;) {
      await condition(() => idle() && (vacant() || shouldContinueAsNew()));
      if (!idle()) continue;
      if (shouldContinueAsNew()) return manager.continueAsNew(children.state);
      const inUse = (): boolean => !vacant() || !idle();
      const wait = manager.state.record ? TOMBSTONE_MS : MINUTE;
      // A handler that wakes this wait may have finished by the next line, so only the timer closes the workflow.
      const woken = await condition(inUse, wait, { summary: 'close, unless the name is used again' });
      if (!woken && !inUse()) return;
    }
  });
}

function setHandlers(manager: ClusterManager, children: Children): void {
  const sentBy = (sender: string): { description: string } => ({
    description: `Sent by ${sender}. Do not send it by hand.`,
  });
  setHandler(clusterQuery, () => manager.state.record, { description: "The cluster's record." });
  setHandler(submitUpdate, (request) => submit(manager, children, request), {
    validator: (request: SubmitRequest) => validateSubmit(manager.state, request),
    ...sentBy('the HTTP API to provision, scale or delete'),
  });
  setHandler(refreshUpdate, () => refresh(manager), {
    description: 'Reads the cluster from its core now. Needs no input.',
  });
  setHandler(reportSignal, (operation) => children.onReport(operation), sentBy('an operation at each event'));
  setHandler(
    claimUpdate,
    (operation) => manager.runExclusive(() => children.claim(operation)),
    sentBy('a scale before its retry'),
  );
  setHandler(observedSignal, (report) => manager.onSync(report), sentBy('the sync when the cluster has changed'));
  setHandler(migrateSignal, () => undefined, { description: 'Does nothing. This cluster runs the current rule.' });
}
