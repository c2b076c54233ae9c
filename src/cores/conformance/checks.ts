// Checks the contract of `Core`. Each check builds on the previous check.
import { failureChecks } from './failure-checks.js';
import type { Scope } from './feature-checks.js';
import { groupChecks } from './group-checks.js';
import { lifecycleChecks } from './lifecycle-checks.js';
import type { Checks } from './trial.js';

export type { Scope };

export interface Check {
  name: string;
  run: Checks[string];
}

/** The most worker nodes that the checks have at one time, besides a core's surge nodes. */
export const MAX_WORKERS = 5;

/** Returns a new list for each trial, because later checks repeat the jobs of earlier checks. */
export function contractChecks(scope: Scope = {}): Check[] {
  const { failingParameters } = scope;
  const checks = {
    ...lifecycleChecks(scope),
    ...groupChecks(scope),
    ...(failingParameters && failureChecks(failingParameters)),
  };
  return Object.entries(checks).map(([name, run]) => ({ name, run }));
}
