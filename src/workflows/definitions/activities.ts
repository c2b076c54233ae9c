// The activities that workflows call, which src/activities implements. Histories store their names and payloads.
import type { Goal, Progress } from '../../rule/goal.js';
import type { Observation } from '../../rule/judge.js';
import type { ObservedState } from '../../rule/observed.js';
import type { Operation } from '../../rule/operation.js';
import type { Claim, ClusterAddress, ClusterSpec, Outcome, WebhookEvent } from './payloads.js';

/** The longest that an activity waits for one call to a core. */
export const CORE_CALL_TIMEOUT_MS = 60_000;

/** What a job holds besides the attempt's goal. */
export type JobInput = ClusterSpec & { attempt: number };

/** The attempt that an activity works on. */
export interface AttemptInput {
  cluster: ClusterAddress;
  goal: Goal;
  /** The progress that the operation shows now. */
  progress: Progress;
  /** What the operation last read. */
  observed?: ObservedState;
  /** Where absence decides something: what the activity needs to show that a 404 page is the core's own. */
  proof?: { job: JobInput; accepted: boolean };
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
  /** Milliseconds until the first of the unserved endpoints takes a post again. Absent if one of them does now. */
  retryAfter?: number;
}

export interface Activities {
  /** Offers the attempt to the core once. If the core accepts the attempt, `reading` is its first observation. */
  start(attempt: AttemptInput, job: JobInput): Promise<{ accepted: boolean; reading: TimedObservation }>;

  /** Fails, so that Temporal retries it, until none of the attempts runs. */
  stop(cluster: ClusterAddress, tokens: string[]): Promise<void>;

  /** Observes the cluster once. */
  look(attempt: AttemptInput, options: ObserveOptions): Promise<TimedObservation>;

  /**
   * After `pause`, observes the cluster every `pollInterval` until something changes or the window ends. For the first
   * `quiet` milliseconds, a new message alone is no change.
   */
  watch(
    attempt: AttemptInput,
    pacing: { pollInterval: number; window: number; pause: number; quiet?: number },
  ): Promise<TimedObservation>;

  /** Reads a cluster for its own workflow. `known` is what that workflow last read, and `limit` the timeout. */
  read(cluster: ClusterAddress, options: { known?: ObservedState; limit: number }): Promise<ObservedState>;

  /** Asks the cluster workflow whether the operation may be retried now. */
  claim(cluster: ClusterAddress, operation: Operation): Promise<Claim>;

  /**
   * Waits for an operation's workflow to close, and returns null if it was terminated. A cluster workflow that has
   * continued as new needs this, because Temporal reports a child's end only to the run that started the child.
   */
  awaitOutcome(workflowId: string): Promise<Outcome | null>;

  /** Posts the event once to each endpoint of its tenant that is not in `served`. */
  deliver(event: WebhookEvent, served: string[]): Promise<Delivery>;
}

/** The details of the sync's heartbeats, which anyone can read from Temporal at no cost to its history. */
export interface SyncStatus {
  /** The cores whose last poll failed. */
  failing: { core: string; since: string; message: string }[];
}

export interface SyncActivities {
  /** Migrates and reads every cluster, again and again. It ends only with its Temporal worker. */
  syncClusters(): Promise<never>;
}
