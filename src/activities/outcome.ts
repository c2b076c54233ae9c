import { cancellationSignal } from '@temporalio/activity';
import { type Client, isGrpcDeadlineError, WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { abortable } from '../temporal/abortable.js';
import type { Outcome } from '../workflows/definitions/messages.js';
import { alive } from './core-calls.js';

/** The wait may last for months, and each round has a signal of its own. */
const ROUND = 120_000;

export interface OutcomeActivities {
  /**
   * Waits for an operation's workflow to close; null if it was ended from outside. A cluster workflow that has
   * continued as new needs this, because Temporal tells only the run that started a child.
   */
  awaitOutcome(workflowId: string): Promise<Outcome | null>;
}

export function outcomeActivities(client: Client): OutcomeActivities {
  return {
    awaitOutcome: (workflowId) =>
      alive(async () => {
        const handle = client.workflow.getHandle<() => Promise<Outcome>>(workflowId);
        for (;;) {
          try {
            const result = (): Promise<Outcome> => client.withDeadline(Date.now() + ROUND, () => handle.result());
            return await abortable(client, cancellationSignal(), result);
          } catch (error) {
            if (error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError) return null;
            if (!isGrpcDeadlineError(error)) throw error;
          }
        }
      }),
  };
}
