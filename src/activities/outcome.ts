import { cancellationSignal } from '@temporalio/activity';
import { type Client, isGrpcDeadlineError, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { longPoll } from '../temporal/calls.js';
import type { Activities } from '../workflows/definitions/activities.js';
import type { Outcome } from '../workflows/definitions/payloads.js';
import { withHeartbeat } from './core-calls.js';

/** The wait may last for months, so it is split into polls, and each poll frees its memory when it ends. */
const POLL_TIMEOUT_MS = 120_000;

export function outcomeActivity(client: Client): Activities['awaitOutcome'] {
  return (workflowId) =>
    withHeartbeat(async () => {
      const handle = client.workflow.getHandle<() => Promise<Outcome>>(workflowId);
      for (;;) {
        try {
          return await longPoll(client, { timeoutMs: POLL_TIMEOUT_MS, signal: cancellationSignal() }, () =>
            handle.result(),
          );
        } catch (error) {
          if (error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError) return null;
          if (!isGrpcDeadlineError(error)) throw error;
        }
      }
    });
}
