// Every export is a workflow type.
import { condition, setHandler } from '@temporalio/workflow';
import { type OperationState, type Outcome, pingQuery } from './definitions/messages.js';
import { supervise } from './operation/supervise.js';

export { cluster } from './cluster/workflow.js';
export { webhook } from './webhook.js';

export const provision = (state: OperationState): Promise<Outcome> => supervise(state);
export const scale = (state: OperationState): Promise<Outcome> => supervise(state);
const deleteCluster = (state: OperationState): Promise<Outcome> => supervise(state);
export { deleteCluster as delete };

/** Does nothing. Its id and memo tie a create's idempotency key to one cluster name. */
export async function idempotencyKey(): Promise<void> {}

/** Stays open, so that retention never removes its memo, which names a core's state folder. */
export const coreHome = (): Promise<void> => condition(() => false);

/** Only a polling Temporal worker can answer a query, which makes this one a readiness check that writes nothing. */
export function probe(): Promise<void> {
  setHandler(pingQuery, () => true);
  return Promise.resolve();
}
