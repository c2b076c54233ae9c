// How workflows reach the Temporal worker's metrics and its relay. Sinks are not stored, and are silent during a replay.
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

/** An operation has become `slowing` or `pending` in this revision. */
export interface PhaseChange {
  /** The id of its cluster's workflow. */
  cluster: string;
  workflowId: string;
  revision: number;
}

export interface WorkerSinks extends Sinks {
  metrics: { countEvent(event: CountedEvent): void };
  relay: { send(change: PhaseChange): void };
}
