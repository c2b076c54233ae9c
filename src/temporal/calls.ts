// How the fleet calls Temporal: always with a deadline, and with an outage told apart from a fault of ours.
import {
  type Client,
  isGrpcServiceError,
  ServiceError,
  WorkflowNotFoundError,
  WorkflowUpdateRPCTimeoutOrCancelledError,
} from '@temporalio/client';
import { Refused } from '../service/cluster-service.js';

export async function within<T>(client: Client, limit: number, call: () => Promise<T>): Promise<T> {
  try {
    return await client.withDeadline(Date.now() + limit, call);
  } catch (error) {
    const outage =
      error instanceof ServiceError ||
      error instanceof WorkflowUpdateRPCTimeoutOrCancelledError ||
      isGrpcServiceError(error);
    if (!outage) throw error;
    const cause = isGrpcServiceError(error.cause) ? error.cause : error;
    throw Object.assign(unavailable('Temporal or its workers did not answer.'), { cause });
  }
}

export function unavailable(message: string): Refused {
  return new Refused({ code: 'unavailable', message: `${message} Try again.` });
}

export function unlessMissing(error: unknown): null {
  if (error instanceof WorkflowNotFoundError) return null;
  throw error;
}
