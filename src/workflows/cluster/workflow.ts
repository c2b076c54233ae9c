// One workflow per cluster name. It is the cluster's record, and admits one operation at a time.
import { allHandlersFinished, CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { MINUTE } from '../../rule/deadlines.js';
import {
  clusterQuery,
  type ClusterState,
  reportSignal,
  type SubmitRequest,
  submitUpdate,
} from '../definitions/messages.js';
import { Keeper } from './manager.js';
import { historyIsLong } from '../scopes.js';
import { screen, submit } from './submit.js';

/** A deleted cluster's idempotency keys still hold for this long. */
const TOMBSTONE = 24 * 60 * MINUTE;

export async function cluster(state: ClusterState): Promise<void> {
  // A cancellation from Temporal is ignored: it would lose the record, and leave the cluster itself standing.
  return CancellationScope.nonCancellable(async () => {
    const keeper = new Keeper(state);
    setHandler(clusterQuery, () => keeper.published, { description: "The cluster's record." });
    setHandler(reportSignal, (news) => keeper.hear(news), {
      description: 'Sent by an operation when its status changes. Do not send it by hand.',
    });
    setHandler(submitUpdate, (request) => keeper.inTurn(() => submit(keeper, request)), {
      validator: (request: SubmitRequest) => screen(state, request),
      description: 'Sent by the HTTP API to provision, scale or delete.',
    });

    // Continuing as new is cheapest between operations.
    const renew = (): boolean => historyIsLong(state.child ? 2000 : 300);
    for (;;) {
      await condition(() => allHandlersFinished() && (keeper.vacant || renew()));
      if (!allHandlersFinished()) continue;
      if (renew()) return keeper.continueAsNew();
      const wanted = (): boolean => !keeper.vacant || !allHandlersFinished();
      await condition(wanted, state.record ? TOMBSTONE : MINUTE, { summary: 'close, unless the name is used again' });
      if (!wanted()) return;
    }
  });
}
