// A query that has waited for a Temporal worker is handed events that no workflow task has taken yet, and the SDK runs
// the workflow on them. The next workflow task then handles its events in two steps, and a replay in one, which can
// order the commands differently and so break the history for good. Failing that query instead evicts the workflow.
import type { ActivateInput, WorkflowInterceptors } from '@temporalio/workflow';
import { QUERY_TOO_EARLY } from './definitions/names.js';

type Job = NonNullable<ActivateInput['activation']['jobs']>[number];

export function interceptors(): WorkflowInterceptors {
  /** When the last workflow task started. Only a workflow task moves the clock. */
  let lastClock: string | undefined;
  return {
    internals: [
      {
        activate(input, next) {
          const { timestamp, isReplaying, jobs } = input.activation;
          const clock = `${String(timestamp?.seconds)}.${timestamp?.nanos}`;
          if (clock === lastClock && !isReplaying && jobs?.some(isEvent)) throw new Error(QUERY_TOO_EARLY);
          lastClock = clock;
          next(input);
        },
      },
    ],
  };
}

/** Within one workflow task, the SDK activates a workflow again only to confirm cancellations and to ask queries. */
function isEvent(job: Job): boolean {
  const { signalWorkflow, fireTimer, cancelWorkflow, resolveActivity, resolveChildWorkflowExecution } = job;
  const results = [resolveActivity?.result, resolveChildWorkflowExecution?.result];
  const started = job.resolveChildWorkflowExecutionStart;
  const signaled = job.resolveSignalExternalWorkflow;
  return (
    Boolean(signalWorkflow ?? fireTimer ?? cancelWorkflow) ||
    results.some((result) => result && !result.cancelled) ||
    Boolean(started && !started.cancelled) ||
    Boolean(signaled && !signaled.failure)
  );
}
