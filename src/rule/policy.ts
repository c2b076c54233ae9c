import type { Timeouts } from './deadlines.js';
import { entryOf, type Feature } from './facts.js';

/** How an operation deals with its core. Durations are in milliseconds, after `speed`. */
export interface Pacing {
  pollInterval: number;
  /** How long one watch activity stays open while nothing changes. With 0 it observes once. */
  watchWindow: number;
  /** How long a retry waits for the old attempt to stop. */
  stopTimeout: number;
  /** With `autoResync`, the shortest and the longest pause between observations in `failed` and `error`. */
  autoResync?: { min: number; max: number };
  /** How long the facts must match before a watched attempt succeeds. */
  stableFor?: number;
  /** The longest that a change of the core's message alone waits to be published. */
  maxMessageDelay?: number;
}

/** Which changes at a core with `list` become operations. Those of an autoscaled group always do. */
export interface Following {
  /** Every other change does too. */
  discover: boolean;
  /** For how long the clock of an abandoned scale-up is kept, in milliseconds. */
  abandonedFor: number;
  /** The restart of an autoscale sends a job, because the core can replace the machines that never joined. */
  restartWrites: boolean;
}

/** Which optional search attributes Temporal has. Setting an attribute that it lacks would block a workflow. */
export interface Indexes {
  indexHealth?: boolean;
  indexCore?: boolean;
}

/** The part of the config that an operation takes with it, so that a later change of config cannot move its clock. */
export interface Policy extends Indexes {
  /** By core name. */
  timeouts: Record<string, Timeouts>;
  /** By core name, and then by group name: the timeouts that replace those of a scale. */
  groupTimeouts?: Record<string, Record<string, Timeouts['scale']>>;
  /** By core name. A 0.1 API sends none. */
  features?: Record<string, Feature[]>;
  /** By core name, for the cores with `list`. */
  following?: Record<string, Following>;
  /** The names of the cores that take no order. */
  readOnly?: string[];
  /** The names of the cores on which a cluster may lose its last group. */
  allowNoGroups?: string[];
  pacing: Pacing;
  /** Whether there are webhook endpoints. Each delivery takes the list of endpoints from its Temporal worker. */
  webhooks?: boolean;
}

/** Undefined if the policy does not say. */
export function hasFeature({ features }: Policy, core: string, feature: Feature): boolean | undefined {
  return features && Object.hasOwn(features, core) ? features[core]?.includes(feature) : undefined;
}

/** `group` is the group of a scale. Undefined if the core is not in the config. */
export function timeoutsOf(policy: Policy, core: string, group?: string): Timeouts | undefined {
  const timeouts = entryOf(policy.timeouts, core);
  const scale = group === undefined ? undefined : entryOf(entryOf(policy.groupTimeouts ?? {}, core) ?? {}, group);
  return timeouts && scale ? { ...timeouts, scale } : timeouts;
}

export function followingOf({ following = {} }: Policy, core: string): Following | undefined {
  return Object.hasOwn(following, core) ? following[core] : undefined;
}
