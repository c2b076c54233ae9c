// Every call to Temporal has a deadline, and an outage is told apart from a bug in Dogwatch.
import {
  type Client,
  isGrpcServiceError,
  ServiceError,
  WorkflowNotFoundError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { withTimeout } from '../concurrency/timeout.js';
import { Refused } from '../rule/refusal.js';
import { isCode } from './grpc.js';
import { isOverLimit } from './limits.js';

/** Makes the calls under one gRPC deadline. Throws `Refused` as unavailable when Temporal does not answer. */
export async function withDeadline<T>(client: Client, timeoutMs: number, call: () => Promise<T>): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + timeoutMs, call);
  } catch (error) {
    const outage =
      error instanceof ServiceError ||
      error instanceof WorkflowUpdateRPCTimeoutOrCancelledError ||
      isGrpcServiceError(error);
    if (!outage) throw error;
    const cause = isGrpcServiceError(error.cause) ? error.cause : error;
    throw Object.assign(unavailable(explain(cause)), { cause });
  }
}

function explain(cause: Error): string {
  if (isGrpcServiceError(cause)) {
    if (isOverLimit(cause)) return `Temporal is at one of its limits: ${cause.details.replace(/\.$/, '')}.`;
    // The details name addresses, which a tenant must not see.
    if (isCode(cause, 'UNAVAILABLE')) return 'Temporal or its database cannot be reached.';
    if (isCode(cause, 'FAILED_PRECONDITION')) return 'The workflow is paused in Temporal, or its task is failing.';
  }
  return 'Temporal or its workers did not answer.';
}

/** Makes a call that waits at the server, until its gRPC deadline passes or the signal aborts. */
export function longPoll<T>(
  client: Client,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal },
  call: () => Promise<T>,
): Promise<T> {
  // The SDK leaves a listener on the signal for every call, so it gets a signal that lives for this call only.
  return withTimeout({ signal }, (own) =>
    client.withAbortSignal(own, () => client.withDeadline(Date.now() + timeoutMs, call)),
  );
}

export function unavailable(message: string): Refused {
  return new Refused({ code: 'unavailable', message: `${message} Try again.` });
}

/** An error handler that turns a missing workflow into null. */
export function nullIfNotFound(error: unknown): null {
  if (error instanceof WorkflowNotFoundError) return null;
  throw error;
}
