// Waits for the end of an operation's workflow.
import { setTimeout as sleep } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import { type Client, isGrpcDeadlineError } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import { longPoll } from '../temporal/calls.js';
import { isOverLimit, withoutLimitRetries } from '../temporal/limits.js';
import { nullIfNoWorkflow } from '../temporal/statuses.js';
import type { Activities } from '../workflows/definitions/activities.js';
import type { Outcome } from '../workflows/definitions/payloads.js';
import { withHeartbeat } from './core-calls.js';

/** The wait may last for months, so it is split into polls, and each poll frees its memory when it ends. */
const POLL_TIMEOUT_MS = 120_000;
/** The pause between two looks when Temporal does not hold a long poll. */
const PAUSE_MS = 1000;
const { HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT } = proto.temporal.api.enums.v1.HistoryEventFilterType;

type HistoryEvent = proto.temporal.api.history.v1.IHistoryEvent;

/**
 * The SDK's `result()` is not used. Temporal answers its long poll at once for a paused workflow, with an event that
 * closes nothing, and the SDK then asks again without a pause.
 */
export function outcomeActivity(client: Client): Activities['awaitOutcome'] {
  async function closeEvent(workflowId: string, waitNewEvent: boolean): Promise<HistoryEvent | undefined> {
    const via = waitNewEvent ? withoutLimitRetries(client) : client;
    const { history } = await longPoll(via, { timeoutMs: POLL_TIMEOUT_MS, signal: cancellationSignal() }, () =>
      via.workflowService.getWorkflowExecutionHistory({
        namespace: client.options.namespace,
        execution: { workflowId },
        historyEventFilterType: HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
        waitNewEvent,
        skipArchival: true,
      }),
    );
    return history?.events?.[0];
  }

  /** Undefined if the workflow is still open. */
  async function poll(workflowId: string): Promise<Outcome | null | undefined> {
    try {
      const event = await closeEvent(workflowId, true).catch((error: unknown) => {
        if (!isOverLimit(error)) throw error;
        return closeEvent(workflowId, false);
      });
      return event && outcomeIn(event);
    } catch (error) {
      return isGrpcDeadlineError(error) ? undefined : nullIfNoWorkflow(error);
    }
  }

  return (workflowId) =>
    withHeartbeat(async () => {
      for (;;) {
        const next = Date.now() + PAUSE_MS;
        const outcome = await poll(workflowId);
        if (outcome !== undefined) return outcome;
        await sleep(Math.max(0, next - Date.now()));
      }
    });
}

/** Null if the workflow ended without a result, and undefined if the event did not end it. */
function outcomeIn(event: HistoryEvent): Outcome | null | undefined {
  const result = event.workflowExecutionCompletedEventAttributes?.result?.payloads?.[0];
  if (result) return defaultPayloadConverter.fromPayload<Outcome>(result);
  const ended =
    event.workflowExecutionCompletedEventAttributes ??
    event.workflowExecutionTerminatedEventAttributes ??
    event.workflowExecutionFailedEventAttributes ??
    event.workflowExecutionCanceledEventAttributes ??
    event.workflowExecutionTimedOutEventAttributes;
  return ended ? null : undefined;
}
