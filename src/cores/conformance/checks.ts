// Checks the contract of `Core`. Each check builds on the previous check.
import type { Feature } from '../../rule/facts.js';
import { failureChecks } from './failure-checks.js';
import { groupChecks } from './group-checks.js';
import { lifecycleChecks } from './lifecycle-checks.js';
import type { Checks } from './trial.js';

export interface Check {
  name: string;
  run: Checks[string];
}

export interface Scope {
  /** What the core declares. Without a feature, the checks ask only what Dogwatch asks of every core. */
  features?: readonly Feature[];
  /** Parameters with which the core cannot provision a cluster. Nothing else can make an unknown core fail. */
  failingParameters?: Record<string, unknown>;
}

/** The most worker nodes that the checks have at one time. */
export const MAX_WORKERS = 5;

/** Returns a new list for each trial, because later checks repeat the jobs of earlier checks. */
export function contractChecks({ features = [], failingParameters }: Scope = {}): Check[] {
  const checks = {
    ...lifecycleChecks(features),
    ...groupChecks(features),
    ...(failingParameters && failureChecks(failingParameters)),
  };
  return Object.entries(checks).map(([name, run]) => ({ name, run }));
}
