// The activities that workflows call, which src/activities implements. Histories store their names and payloads.
import type { Goal, Observation, Progress } from '../../rule/judge.js';
import type { ClusterAddress, ClusterSpec, Outcome, WebhookEvent } from './payloads.js';

/** The longest that an activity waits for one call to a core. */
export const CORE_CALL_TIMEOUT_MS = 60_000;

/** The attempt that an activity works on. */
export interface AttemptInput {
  cluster: ClusterAddress;
  goal: Goal;
  /** The progress that the operation shows now. */
  progress: Progress;
}

/** An observation, with the time at which the core answered. */
export type TimedObservation = Observation & { at?: number };

export interface ObserveOptions {
  resync: boolean;
  /** The timeout, in milliseconds. */
  limit: number;
}

export interface Delivery {
  /** The ids of the endpoints that have accepted the event. */
  served: string[];
  /** The error at each of the other endpoints. */
  faults: string[];
}

export interface Activities {
  /** Offers the attempt to the core once. If the core accepts the attempt, `reading` is its first observation. */
  start(
    attempt: AttemptInput,
    job: ClusterSpec & { attempt: number },
  ): Promise<{ accepted: boolean; reading: TimedObservation }>;

  /** Fails, so that Temporal retries it, until none of the attempts runs. */
  stop(cluster: ClusterAddress, tokens: string[]): Promise<void>;

  /** Observes the cluster once. */
  look(attempt: AttemptInput, options: ObserveOptions): Promise<TimedObservation>;

  /** After `pause`, observes the cluster every `pollInterval` until something changes or the window ends. */
  watch(
    attempt: AttemptInput,
    pacing: { pollInterval: number; window: number; pause: number },
  ): Promise<TimedObservation>;

  /**
   * Waits for an operation's workflow to close, and returns null if it was terminated. A cluster workflow that has
   * continued as new needs this, because Temporal reports a child's end only to the run that started the child.
   */
  awaitOutcome(workflowId: string): Promise<Outcome | null>;

  /** Posts the event once to each endpoint of its tenant that is not in `served`. */
  deliver(event: WebhookEvent, served: string[]): Promise<Delivery>;
}
