// What Temporal itself has recorded.
import type { Client } from '@temporalio/client';
import { tsToMs } from '@temporalio/common';
import { ATTRIBUTES } from '../src/workflows/definitions/names.js';
import { concurrently, type Figures, percentile } from './measure.js';

export interface Deadline {
  workflowId: string;
  at: number;
}

/**
 * From each deadline to when Temporal stored its result: a new status, or for a baseline the workflow's end. `passed` is
 * how many deadlines each workflow had before this one.
 */
export async function lateness(
  client: Client,
  deadlines: Deadline[],
  passed = 0,
): Promise<{ p50: number; p99: number; lastAt: number }> {
  const values = await concurrently(deadlines.length, 4, async (index) => {
    const { workflowId, at } = deadlines[index];
    const stored = (await eventsOf(client, workflowId)).filter(
      (event) =>
        event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields?.[
          ATTRIBUTES.status.name
        ] ?? event.workflowExecutionCompletedEventAttributes,
    )[passed];
    if (!stored) throw new Error(`${workflowId} has not met its deadline.`);
    if (tsToMs(stored.eventTime) < at) throw new Error(`${workflowId} changed before its deadline.`);
    return tsToMs(stored.eventTime) - at;
  });
  const lastAt = Math.max(...values.map((late, index) => deadlines[index].at + late));
  return { p50: percentile(values, 0.5), p99: percentile(values, 0.99), lastAt };
}

export async function sizeOf(client: Client, ...workflowIds: string[]): Promise<Figures> {
  const events = (await Promise.all(workflowIds.map((id) => eventsOf(client, id)))).flat();
  return {
    events: events.length,
    workflowTasks: events.filter((event) => event.workflowTaskCompletedEventAttributes).length,
    activities: events.filter((event) => event.activityTaskScheduledEventAttributes).length,
  };
}

async function eventsOf(client: Client, workflowId: string) {
  return (await client.workflow.getHandle(workflowId).fetchHistory()).events ?? [];
}
