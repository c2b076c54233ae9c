// What can be learned of a namespace without changing it.
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { pingQuery } from '../workflows/definitions/messages.js';
import { ATTRIBUTES, PROBE_WORKFLOW_ID, TASK_QUEUE } from '../workflows/definitions/names.js';
import { unlessMissing, within } from '../temporal/calls.js';

const INVALID_ARGUMENT = 3;

export const ATTRIBUTE_NAMES = Object.values(ATTRIBUTES).map(({ name }) => name);

/** Like `ping`, but it starts nothing. */
export async function isPolled(client: Client, limit: number): Promise<boolean> {
  const probe = client.workflow.getHandle(PROBE_WORKFLOW_ID);
  const answer = await within(client, limit, () => probe.query(pingQuery).catch(unlessMissing)).catch(() => false);
  if (answer !== null) return answer;
  // Second best, since Temporal lists a poller for minutes after it has gone.
  const request = { namespace: client.options.namespace, taskQueue: { name: TASK_QUEUE } };
  const { pollers } = await within(client, limit, () => client.workflowService.describeTaskQueue(request));
  return pollers.length > 0;
}

/** Asks by using them, because Temporal Cloud lets only its own tools list or register attributes. */
export async function hasAttributes(client: Client): Promise<boolean> {
  try {
    const query = ATTRIBUTE_NAMES.map((name) => `${name} = '-'`).join(' AND ');
    await client.workflowService.countWorkflowExecutions({ namespace: client.options.namespace, query });
    return true;
  } catch (error) {
    if (!isGrpcServiceError(error) || Number(error.code) !== INVALID_ARGUMENT) throw error;
    return false;
  }
}
