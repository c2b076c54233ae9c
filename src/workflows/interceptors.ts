// A query that has waited for a Temporal worker is handed events that no workflow task has taken yet, and the SDK would
// run the workflow on them. That step would have the clock of the task before, so a retry could get deadlines that have
// passed. It could also split one task's events into two steps, which a replay runs as one. So such events are held
// back, the query is answered without them, and the next workflow task fails, which makes the worker start it again
// from the history. The query itself must not fail, because a terminated workflow can end in such events.
import type { WorkflowInterceptors } from '@temporalio/workflow';
import { QUERY_RAN_AHEAD } from './definitions/names.js';

/**
 * If no further event joins the task, the SDK completes it without activating the workflow, so nothing can throw.
 * Temporal fails a task that sets a search attribute which is not defined, and names it in the history.
 */
const FAIL_NEXT_TASK = {
  upsertWorkflowSearchAttributes: { searchAttributes: { indexedFields: { AQueryRanAheadOfThisTask: {} } } },
};

export function interceptors(): WorkflowInterceptors {
  /** Only a workflow task moves the clock, so a longer history on the same clock holds events that no task has taken. */
  let last: { clock: string; length: number } | undefined;
  let heldBack = false;
  const commandsToAdd: (typeof FAIL_NEXT_TASK)[] = [];
  return {
    internals: [
      {
        activate(input, next) {
          const { timestamp, isReplaying, historyLength, jobs } = input.activation;
          const now = { clock: `${String(timestamp?.seconds)}.${timestamp?.nanos}`, length: historyLength ?? 0 };
          const noNewTask = now.clock === last?.clock;
          const ahead = noNewTask && !isReplaying && now.length > (last?.length ?? 0);
          last = now;
          if (heldBack && !noNewTask) throw new Error(QUERY_RAN_AHEAD);
          if (!ahead || jobs?.every((job) => job.queryWorkflow)) return next(input);
          heldBack = true;
          commandsToAdd.push(FAIL_NEXT_TASK);
        },
        concludeActivation: ({ commands }, next) => next({ commands: [...commands, ...commandsToAdd.splice(0)] }),
      },
    ],
  };
}
