// The body of a standard webhook. The sender builds it here, so that it cannot differ from the exported type.
import type { Operation, OperationEvent } from './types.js';

export interface WebhookMessage {
  type: `operation.${Operation['status']}`;
  /** The event's `at`. */
  timestamp: string;
  data: {
    tenant: string;
    /** Counts the operation's events from 1. */
    sequence: number;
    cause: OperationEvent['cause'];
    /** The operation just after the event. */
    operation: Operation;
  };
}

/** An event, and the operation just after it. */
export interface PostedEvent {
  tenant: string;
  event: OperationEvent;
  operation: Operation;
}

export function webhookMessage({ tenant, event, operation }: PostedEvent): WebhookMessage {
  const { status, at, sequence, cause } = event;
  return { type: `operation.${status}`, timestamp: at, data: { tenant, sequence, cause, operation } };
}
