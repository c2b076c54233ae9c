// Whether a Temporal worker is running. Only a worker can answer the probe workflow's query.
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { pingQuery } from '../workflows/definitions/messages.js';
import { attributes, PROBE_WORKFLOW_ID, TASK_QUEUE } from '../workflows/definitions/names.js';
import { nullIfNotFound, withDeadline } from './calls.js';

const PING_TIMEOUT_MS = 3000;

/** Resolves if both Temporal and a Temporal worker answer. */
export function ping(client: Client): Promise<void> {
  return withDeadline(client, PING_TIMEOUT_MS, async () => {
    const probe = client.workflow.getHandle(PROBE_WORKFLOW_ID);
    if (await probe.query(pingQuery).catch(nullIfNotFound)) return;
    // Retention has removed the probe workflow.
    await startProbe(client);
    await probe.query(pingQuery);
  });
}

/** Like `ping`, but it never starts a workflow. */
export async function isPolled(client: Client, timeoutMs: number): Promise<boolean> {
  const probe = client.workflow.getHandle(PROBE_WORKFLOW_ID);
  const query = (): Promise<true | null> => probe.query(pingQuery).catch(nullIfNotFound);
  const answer = await withDeadline(client, timeoutMs, query).catch(() => false);
  if (answer !== null) return answer;
  // There is no probe workflow. The list of pollers is less exact, because a poller stays on it for minutes.
  const request = { namespace: client.options.namespace, taskQueue: { name: TASK_QUEUE } };
  const { pollers } = await withDeadline(client, timeoutMs, () => client.workflowService.describeTaskQueue(request));
  return pollers.length > 0;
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
