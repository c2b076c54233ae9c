// A query that has waited for a Temporal worker is handed events that no workflow task has taken yet, and the SDK runs
// the workflow on them. If more events join the same task, the workflow handles them in a second step, while a replay
// handles all in one. That can order the commands differently, and break the history for good. So the second step
// fails, which makes the worker start the task again from the history. The first step must run, because a terminated
// workflow can end in such events, and still has to answer queries.
import type { ActivateInput, WorkflowInterceptors } from '@temporalio/workflow';
import { TASK_WAS_SPLIT } from './definitions/names.js';

type Job = NonNullable<ActivateInput['activation']['jobs']>[number];

/** The events that one workflow task can add besides its jobs': its start, and one timeout of an earlier try. */
const TASK_EVENTS = 4;
const EVENTS_PER_JOB = 2;

export function interceptors(): WorkflowInterceptors {
  /** When the last workflow task started. Only a workflow task moves the clock. */
  let lastClock: string | undefined;
  /** The history's length when the workflow ran ahead of its task. */
  let ranAheadAt: number | undefined;
  return {
    internals: [
      {
        activate(input, next) {
          const { timestamp, isReplaying, historyLength, jobs } = input.activation;
          const [clock, length] = [`${String(timestamp?.seconds)}.${timestamp?.nanos}`, historyLength ?? 0];
          const events = (jobs ?? []).filter(isEvent).length;
          if (events > 0) {
            // The SDK does not say when a task has completed. A later task shows by all that the history has gained.
            const sameTask = ranAheadAt !== undefined && length - ranAheadAt <= TASK_EVENTS + EVENTS_PER_JOB * events;
            if (sameTask) throw new Error(TASK_WAS_SPLIT);
            ranAheadAt = clock === lastClock && !isReplaying ? length : undefined;
          }
          lastClock = clock;
          next(input);
        },
      },
    ],
  };
}

/** Within one workflow task, the SDK activates a workflow again only to confirm cancellations and to ask queries. */
function isEvent(job: Job): boolean {
  const { signalWorkflow, doUpdate, fireTimer, cancelWorkflow, resolveActivity, resolveChildWorkflowExecution } = job;
  const results = [resolveActivity?.result, resolveChildWorkflowExecution?.result];
  const started = job.resolveChildWorkflowExecutionStart;
  const signaled = job.resolveSignalExternalWorkflow;
  return (
    Boolean(signalWorkflow ?? doUpdate ?? fireTimer ?? cancelWorkflow) ||
    results.some((result) => result && !result.cancelled) ||
    Boolean(started && !started.cancelled) ||
    Boolean(signaled && !signaled.failure)
  );
}
