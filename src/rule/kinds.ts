// How the kinds of operation differ. A kind that is added to KINDS does not compile until KIND_RULES has its row.
import type { Phase, Status } from './status.js';
import { MINUTE } from './time.js';

export const KINDS = ['provision', 'scale', 'upgrade', 'delete'] as const;
export type Kind = (typeof KINDS)[number];

/** Where a cluster's finished operations have left it. */
export type Stage = 'unprovisioned' | 'running' | 'canceled' | 'deleted';

/** The length of each phase, in milliseconds. */
export interface KindTimeouts extends Record<Phase, number> {
  /** How many workers an operation may add, or an upgrade replace, before its phases grow. */
  freeWorkers?: number;
  /** How much longer every phase is for each worker beyond the free ones. */
  perExtraWorker?: number;
}

export interface KindRule {
  /** The status until the first deadline. */
  firstStatus: Status;
  /** The defaults, which the config may override. */
  timeouts: KindTimeouts;
  /** What the operation waits for: its groups ready at their target sizes, its version, or the cluster's absence. */
  goal: 'ready' | 'version' | 'absent';
  /** Whether the operation takes one group, or the whole cluster. */
  scope: 'group' | 'cluster';
  /** Whether a larger size that the core wants for a group replaces the target. */
  followsAutoscaler: boolean;
  /** The cluster's stage after each end. Null leaves the stage as it was. */
  stageAfter: Record<'succeeded' | 'canceled', Stage | null>;
}

export const KIND_RULES = {
  provision: {
    firstStatus: 'provisioning',
    timeouts: { slowing: 20 * MINUTE, pending: 20 * MINUTE, error: 40 * MINUTE },
    goal: 'ready',
    scope: 'cluster',
    // An autoscaler need not wait for the provision to end, and then the first size is never reached.
    followsAutoscaler: true,
    stageAfter: { succeeded: 'running', canceled: 'canceled' },
  },
  scale: {
    firstStatus: 'processing',
    timeouts: {
      slowing: 10 * MINUTE,
      pending: 20 * MINUTE,
      error: 30 * MINUTE,
      freeWorkers: 5,
      perExtraWorker: 3 * MINUTE,
    },
    goal: 'ready',
    scope: 'group',
    followsAutoscaler: false,
    stageAfter: { succeeded: 'running', canceled: null },
  },
  upgrade: {
    firstStatus: 'processing',
    timeouts: {
      slowing: 20 * MINUTE,
      pending: 20 * MINUTE,
      error: 40 * MINUTE,
      freeWorkers: 5,
      perExtraWorker: 3 * MINUTE,
    },
    goal: 'version',
    scope: 'cluster',
    followsAutoscaler: false,
    stageAfter: { succeeded: 'running', canceled: null },
  },
  delete: {
    firstStatus: 'deleting',
    timeouts: { slowing: 10 * MINUTE, pending: 20 * MINUTE, error: 30 * MINUTE },
    goal: 'absent',
    scope: 'cluster',
    followsAutoscaler: false,
    stageAfter: { succeeded: 'deleted', canceled: 'canceled' },
  },
} satisfies Record<Kind, KindRule>;

export function removesCluster(kind: Kind): boolean {
  return KIND_RULES[kind].goal === 'absent';
}

/** Such an operation sets no size, so changes of size at the core are followed beside it. */
export function changesVersion(kind: Kind): boolean {
  return KIND_RULES[kind].goal === 'version';
}

/** Builds an object with one value for each kind. */
export function byKind<T>(valueOf: (kind: Kind) => T): Record<Kind, T> {
  return Object.fromEntries(KINDS.map((kind) => [kind, valueOf(kind)])) as Record<Kind, T>;
}
