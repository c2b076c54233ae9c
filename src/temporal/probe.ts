// Whether a Temporal worker is running. Only a worker can answer a query of the probe workflow.
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { attributes, PROBE_WORKFLOW_ID, TASK_QUEUE } from '../workflows/definitions/names.js';
import { nullIfNotFound, withDeadline } from './calls.js';

const PING_TIMEOUT_MS = 3000;
/** Every workflow answers this query, and it is the only one that Temporal does not count as an action. */
const METADATA_QUERY = '__temporal_workflow_metadata';

/** Resolves if both Temporal and a Temporal worker answer. */
export function ping(client: Client): Promise<void> {
  return withDeadline(client, PING_TIMEOUT_MS, async () => {
    if (await query(client).catch(nullIfNotFound)) return;
    // Retention has removed the probe workflow.
    await startProbe(client);
    await query(client);
  });
}

/** Like `ping`, but it never starts a workflow. */
export async function isPolled(client: Client, timeoutMs: number): Promise<boolean> {
  const answer = await withDeadline(client, timeoutMs, () => query(client).catch(nullIfNotFound)).catch(() => false);
  if (answer !== null) return answer;
  // There is no probe workflow. The list of pollers is less exact, because a poller stays on it for minutes.
  const request = { namespace: client.options.namespace, taskQueue: { name: TASK_QUEUE } };
  const { pollers } = await withDeadline(client, timeoutMs, () => client.workflowService.describeTaskQueue(request));
  return pollers.length > 0;
}

async function query(client: Client): Promise<true> {
  await client.workflow.getHandle(PROBE_WORKFLOW_ID).query(METADATA_QUERY);
  return true;
}

export async function startProbe(client: Client): Promise<void> {
  try {
    await client.workflow.start('probe', {
      workflowId: PROBE_WORKFLOW_ID,
      taskQueue: TASK_QUEUE,
      workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
      typedSearchAttributes: attributes({ tenant: '-', cluster: '-', kind: 'probe', status: '-' }),
      staticSummary: "Answers Dogwatch's readiness checks",
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
