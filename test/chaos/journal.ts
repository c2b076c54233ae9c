// All that a chaos run writes down. The checker sees nothing else.

/** Milliseconds, the same for every kind of operation. */
export const PHASES = { slowing: 1500, pending: 1500, error: 2000 };
/** Each phase grows by `perExtraWorker` milliseconds for every added or upgraded worker node beyond the free ones. */
export const GROWTH = { freeWorkers: 5, perExtraWorker: 10 };
/** How long Dogwatch waits for one call. A hung call is obeyed later than that, so it can arrive after a stop. */
export const CALL_TIMEOUT_MS = 1000;

/** "serial" does not report its groups' settings, and "old" gives only the facts of 0.1. */
export const FEATURES = {
  concurrent: ['concurrent-groups', 'groups', 'upgrade'],
  serial: ['groups', 'upgrade'],
  old: [] as string[],
};
export type CoreName = keyof typeof FEATURES;
export const CORES = Object.keys(FEATURES) as CoreName[];

export const CALL_ERRORS = ['throttled', 'hung', 'dropped', 'garbled', 'bloated', '404 page', 'sign-in page'] as const;
export type CallError = (typeof CALL_ERRORS)[number];
export type Victim = 'worker' | 'api' | 'temporal' | 'postgres';

/** A line of the core's own log. `cluster` is the id of the cluster, which is new for each create. */
export type CoreEntry = { at: number; cluster: string } & (
  | { what: 'offered'; token: string; job: any }
  /** `before` is what was really there, or null. */
  | { what: 'began'; token: string; job: any; before: any }
  /** An attempt runs until it has ended or is stopped. "matched" means that it runs on with its counts reached. */
  | { what: 'ended' | 'stopped' | 'matched'; token: string }
  | { what: 'failed'; token: string; code: string }
  /** Facts that were sent whole and at once. Null says that the cluster is absent. `real` is what was really there. */
  | { what: 'showed'; facts: any; real: any }
  /** A change that Dogwatch did not order. Without `groups`, it concerns the whole cluster. */
  | { what: 'changed'; groups?: string[] }
  | { what: CallError }
);

/** A request that got 202 and an operation. */
export interface Order {
  key: string;
  name: string;
  cluster: string;
  core: CoreName;
  /** A "resize" is a scale of a provision that is stuck, and opens a new provision. */
  kind: 'provision' | 'scale' | 'resize' | 'set-group' | 'remove-group' | 'upgrade' | 'delete';
  /** Null stands for a `workers` that is left out. */
  target: Record<string, number | null>;
  /** What a provision or a "set-group" gives each group of its target. */
  settings?: { max?: number; parameters?: object };
  version?: string;
  trigger?: 'manual' | 'autoscale';
  supersede?: boolean;
  /** The `observedAt` that the cluster showed just before. */
  knownAt: number;
  /** When the first copy was sent, and when the first 202 came. */
  sentAt: number;
  answeredAt: number;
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

/** A read or a refresh of a cluster. `cluster` is null for a 404. */
export interface View {
  name: string;
  refresh: boolean;
  sentAt: number;
  at: number;
  cluster: any;
}

export class Journal {
  core: CoreEntry[] = [];
  orders: Order[] = [];
  /** The orders that got 400, because their core lacks the feature. */
  refusals: Order[] = [];
  signals: Signal[] = [];
  /** The operations for which a cancel was sent, whatever the answer. */
  cancels: string[] = [];
  /** Every answer of the API that is an operation, in order of arrival. */
  reads: { at: number; operation: any }[] = [];
  views: View[] = [];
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
export const awaitsRetry = ({ status }) => status === 'failed' || status === 'error';
