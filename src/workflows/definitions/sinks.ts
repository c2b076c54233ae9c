// How workflows reach the Temporal worker's metrics. Sinks are not stored, and are silent during a replay.
import type { Sinks } from '@temporalio/workflow';
import type { Kind } from '../../rule/kinds.js';
import type { OperationEvent } from '../../rule/operation.js';

export interface CountedEvent {
  core: string;
  kind: Kind;
  submittedAt: string;
  event: OperationEvent;
  /** When the workflow started. A deadline that had passed by then is not late. */
  supervisedSince: number;
}

export interface MetricsSinks extends Sinks {
  metrics: { countEvent(event: CountedEvent): void };
}
