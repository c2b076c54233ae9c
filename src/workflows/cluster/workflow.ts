// One workflow per cluster name. It holds the cluster's record, and admits one operation for each group.
import { allHandlersFinished, CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { MINUTE } from '../../rule/time.js';
import {
  adoptUpdate,
  claimUpdate,
  clusterQuery,
  followUpdate,
  forgetUpdate,
  migrateSignal,
  observedSignal,
  recoverSignal,
  refreshUpdate,
  reportSignal,
  submitUpdate,
} from '../definitions/messages.js';
import type { AdoptRequest, ClusterState, ForgetRequest, SubmitRequest } from '../definitions/payloads.js';
import { historyIsLong, isSlowToReplay } from '../scopes.js';
import { adopt, forget, validateAdopt, validateForget } from './adopt.js';
import { Children } from './children.js';
import { follow } from './follow.js';
import { ClusterManager } from './manager.js';
import type { Parts } from './open.js';
import { recover } from './recover.js';
import { refresh, submit, validateSubmit } from './submit.js';

/** How long the workflow of a deleted cluster stays open, so that its idempotency keys still hold. */
const TOMBSTONE_MS = 24 * 60 * MINUTE;

export function runCluster(input: ClusterState): Promise<void> {
  // A cancellation from Temporal is ignored, because it would lose the record and leave the real cluster running.
  return CancellationScope.nonCancellable(async () => {
    const manager = new ClusterManager(input);
    const children = new Children(input, manager);
    setHandlers({ manager, children });

    const idle = (): boolean => allHandlersFinished() && !manager.reading;
    const vacant = (): boolean => !children.anyOpen && !manager.exists;
    // Continuing as new is cheapest between operations.
    const shouldContinueAsNew = (): boolean =>
      children.anyOpen ? isSlowToReplay({ unpatched: 2000 }) : historyIsLong(300);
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

function setHandlers(parts: Parts): void {
  const { manager, children } = parts;
  const sentBy = (sender: string): { description: string } => ({
    description: `Sent by ${sender}. Do not send it by hand.`,
  });
  setHandler(clusterQuery, () => manager.state.record, { description: "The cluster's record." });
  setHandler(submitUpdate, (request) => submit(parts, request), {
    validator: (request: SubmitRequest) => validateSubmit(manager.state, request),
    ...sentBy('the HTTP API with each order'),
  });
  setHandler(adoptUpdate, (request) => adopt(parts, request), {
    validator: (request: AdoptRequest) => validateAdopt(manager, request),
    ...sentBy('the HTTP API and by discovery, to make a record of a cluster that exists'),
  });
  setHandler(forgetUpdate, (request) => forget(parts, request), {
    validator: (request: ForgetRequest) => validateForget(manager, request),
    ...sentBy('the HTTP API to drop the record'),
  });
  setHandler(followUpdate, (request) => follow(parts, request), sentBy('the sync when a change needs an operation'));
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
  setHandler(recoverSignal, (recovery) => recover(parts, recovery), sentBy('`dogwatch recover` after a restore'));
  setHandler(migrateSignal, () => undefined, { description: 'Does nothing. This cluster runs the current rule.' });
}
