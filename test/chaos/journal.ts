// All that a chaos run writes down. The checker sees nothing else.

/** Milliseconds, the same for every kind of operation. */
export const PHASES = { slowing: 1500, pending: 1500, error: 2000 };

export type CallError = 'throttled' | 'hung' | 'dropped' | 'garbled' | 'bloated';
export type Victim = 'worker' | 'api' | 'temporal';

/** A line of the core's own log. `cluster` is the id of the cluster, which is new for each create. */
export type CoreEntry = { at: number; cluster: string } & (
  | { what: 'offered' | 'began'; token: string; job: any }
  | { what: 'finished' | 'stopped'; token: string }
  /** Facts that were sent whole and at once. */
  | { what: 'showed'; facts: any }
  | { what: CallError }
);

/** A create, scale or delete that got 202. */
export interface Order {
  key: string;
  name: string;
  cluster: string;
  kind: 'provision' | 'scale' | 'delete';
  target: Record<string, number>;
  /** The operation in each 202 that its key got. */
  answers: string[];
}

/** A retry or cancel that got 202 at this time. */
export interface Signal {
  verb: 'retry' | 'cancel';
  operation: string;
  /** The sequence of the last event that its sender had seen. */
  after: number;
  at: number;
}

export class Journal {
  core: CoreEntry[] = [];
  orders: Order[] = [];
  signals: Signal[] = [];
  /** Every operation in every answer of the API, in order of arrival. */
  reads: { at: number; operation: any }[] = [];
  /** The ids in the API's list of operations, after the run. */
  listed: string[] = [];
  /** Answers that the contract does not allow, and waits that never ended. */
  unexpected: string[] = [];
  /** `outage` is the time from the kill until the API was ready again. */
  kills: { at: number; victim: Victim; outage: number }[] = [];
  /** Requests that got 503 or no answer, and were sent again. */
  resent = 0;
}

/** The last read of each operation that was not stale. */
export function latest({ reads }: Journal): Map<string, any> {
  return new Map(reads.filter(({ operation }) => !operation.stale).map(({ operation }) => [operation.id, operation]));
}

export const isFinal = ({ status }) => status === 'succeeded' || status === 'canceled';
