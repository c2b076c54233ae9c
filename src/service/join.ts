// What an API process sets up in Temporal. The API starts the sync, and no Temporal worker does: in a rolling upgrade
// the API comes last, so nothing is migrated while a 0.1 worker could still meet it.
import type { Client } from '@temporalio/client';
import type { Lifecycle } from '../process/lifecycle.js';
import type { Indexes, Policy } from '../rule/policy.js';
import { MINUTE } from '../rule/time.js';
import { withDeadline } from '../temporal/calls.js';
import { OPTIONAL_ATTRIBUTES, prepareAttribute } from '../temporal/namespace.js';
import { SYNC_WORKFLOW_ID, TASK_QUEUE } from '../workflows/definitions/names.js';

/** Resolves with the policy, completed by what the namespace allows. */
export async function joinTemporal(lifecycle: Lifecycle, client: Client, policy: Policy): Promise<Policy> {
  const { logger } = lifecycle;
  const indexes: Indexes = {};
  for (const { index, name, loss } of OPTIONAL_ATTRIBUTES) {
    indexes[index] = await prepareAttribute(client, name).catch(() => false);
    if (!indexes[index]) logger.warn(`Temporal lacks the search attribute ${name}, so ${loss}. Add it as Keyword.`);
  }
  const ensureSync = (): Promise<unknown> =>
    startSync(client).catch((err: unknown) => logger.warn({ err }, 'Could not make sure that the sync runs'));
  await ensureSync();
  // Someone may terminate the sync's workflow.
  const timer = setInterval(() => void ensureSync(), MINUTE);
  lifecycle.onStop("The sync's starter", () => clearInterval(timer));
  return { ...policy, ...indexes };
}

/** Does nothing if the sync runs already. */
function startSync(client: Client): Promise<unknown> {
  return withDeadline(client, 10_000, () =>
    client.workflow.start('sync', {
      workflowId: SYNC_WORKFLOW_ID,
      taskQueue: TASK_QUEUE,
      workflowIdConflictPolicy: 'USE_EXISTING',
      staticSummary: 'Reads every cluster from its core, once in each syncInterval',
    }),
  );
}
