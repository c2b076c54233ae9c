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
export async function lateness(client: Client, deadlines: Deadline[], passed = 0) {
  const times = await concurrently(deadlines.length, 4, async (index) => {
    const { workflowId, at } = deadlines[index];
    const events = await eventsOf(client, workflowId);
    const result = events.filter(
      (event) =>
        event.upsertWorkflowSearchAttributesEventAttributes?.searchAttributes?.indexedFields?.[
          ATTRIBUTES.status.name
        ] ?? event.workflowExecutionCompletedEventAttributes,
    )[passed];
    if (!result) throw new Error(`${workflowId} has not met its deadline.`);
    const stored = tsToMs(result.eventTime);
    if (stored < at) throw new Error(`${workflowId} changed before its deadline.`);
    const timer = events.slice(0, events.indexOf(result)).findLast((event) => event.timerFiredEventAttributes);
    return { at, fired: tsToMs(timer?.eventTime), stored };
  });
  const between = (from: 'at' | 'fired', to: 'fired' | 'stored') => {
    const values = times.map((each) => each[to] - each[from]);
    return { p50: percentile(values, 0.5), p99: percentile(values, 0.99) };
  };
  return {
    latenessMs: {
      ...between('at', 'stored'),
      untilTheTimerFires: between('at', 'fired'),
      afterTheTimerFires: between('fired', 'stored'),
    },
    lastAt: Math.max(...times.map(({ stored }) => stored)),
  };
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
