import type { Client } from '@temporalio/client';

/** Temporal suggests continuing as new at 4 MiB of history, which this reaches in far fewer events than the count would. */
const PADDING = 'x'.repeat(40_000);

/** Lengthens a workflow's history with signals that mean nothing, until it continues as new. Returns the old run's id. */
export async function continueAsNew(client: Pick<Client, 'workflow'>, workflowId: string, padding = PADDING) {
  const handle = client.workflow.getHandle(workflowId);
  const { runId } = await handle.describe();
  while ((await handle.describe()).runId === runId) {
    // Temporal refuses a signal to a workflow that is just closing.
    await Promise.allSettled(Array.from({ length: 20 }, () => handle.signal('padding', padding)));
  }
  return runId;
}
