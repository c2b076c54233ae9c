// Which workflows are open. "Not running" does not mean closed: a paused workflow goes on when someone unpauses it.
import { isGrpcServiceError } from '@temporalio/client';
import proto from '@temporalio/proto';
import { isCode } from './grpc.js';

type Status = proto.temporal.api.enums.v1.WorkflowExecutionStatus | null | undefined;

const {
  WORKFLOW_EXECUTION_STATUS_RUNNING: RUNNING,
  WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW: CONTINUED_AS_NEW,
  WORKFLOW_EXECUTION_STATUS_PAUSED: PAUSED,
} = proto.temporal.api.enums.v1.WorkflowExecutionStatus;

/** A visibility query's term for open runs. It names the closed statuses, because older servers reject `Paused`. */
export const OPEN =
  "ExecutionStatus NOT IN ('Completed', 'Failed', 'Canceled', 'Terminated', 'ContinuedAsNew', 'TimedOut')";

/** A workflow whose run has continued as new is open too. */
export function isOpen(status: Status): boolean {
  return status === RUNNING || status === CONTINUED_AS_NEW || isPaused(status);
}

/** Like `nullIfNotFound`, for a call on `workflowService`. A missing namespace has the same code, and stays an error. */
export function nullIfNoWorkflow(error: unknown): null {
  if (isGrpcServiceError(error) && isCode(error, 'NOT_FOUND') && !error.details.startsWith('Namespace')) return null;
  throw error;
}

export function isPaused(status: Status): boolean {
  return status === PAUSED;
}
