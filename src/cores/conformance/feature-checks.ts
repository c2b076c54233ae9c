// The checks of each feature. They borrow the clusters of the other checks, so a feature builds none of its own.
import { type Feature, FEATURES } from '../../rule/facts.js';
import { shows } from './answers.js';
import { changeChecks } from './change-checks.js';
import { expectListed, expectUnlisted } from './listed.js';
import { LOG_CHECKS } from './log-checks.js';
import type { Checks } from './trial.js';
import { upgradeChecks } from './upgrade-checks.js';

export interface Scope {
  /** What the core declares. Without a feature, the checks ask only what Dogwatch asks of every core. */
  features?: readonly Feature[];
  /** Parameters with which the core cannot provision a cluster. Nothing else can make an unknown core fail. */
  failingParameters?: Record<string, unknown>;
  /** For the feature `groups`: parameters that the core accepts for a group, and that differ from its defaults. */
  groupParameters?: Record<string, unknown>;
  /** The feature `upgrade` needs this: a version to which the core can upgrade the trial's cluster. */
  upgradeTo?: string;
}

/** The first cluster has just been provisioned or scaled up, is about to be deleted or has been, or the second has two groups. */
type Stage = 'provisioned' | 'scaled' | 'beforeDelete' | 'deleted' | 'twoGroups';

/** These begin with 1 worker node in "default" and 2 in "second". */
const CONCURRENT_GROUPS_CHECKS: Checks = {
  async 'concurrent-groups: two groups scale at once, and neither undoes the other'(trial) {
    // Each job's spec has the other group's old size, as when two orders arrive together.
    const [first, second] = [trial.job('scale', { second: 3 }), trial.job('scale', { default: 2 })];
    await trial.start(first);
    await trial.start(second);
    const overlapped = !shows(await trial.observe(), first.groups);
    await trial.waitFor(first);
    await trial.waitFor(second);
    await trial.expectToStay({ default: 2, second: 3 });
    if (!overlapped) return 'the first scale had finished when the second was accepted, so they may have run in turn';
  },

  async "concurrent-groups: a stop of one group's attempt leaves the other's running"(trial) {
    const [stopped, other] = [trial.job('scale', { default: 1 }), trial.job('scale', { second: 1 })];
    await trial.start(stopped);
    await trial.start(other);
    await trial.stop(stopped);
    const overlapped = !shows(await trial.observe(), other.groups);
    await trial.waitFor(other);
    await trial.complete(trial.job('scale', stopped.groups, 2));
    await trial.expect({ default: 1, second: 1 });
    if (!overlapped) return 'the other scale had finished when the stop returned, so the stop may have come too late';
  },
};

/** A new feature does not compile until it has checks. */
const FEATURE_CHECKS: Record<Feature, (scope: Scope) => Partial<Record<Stage, Checks>>> = {
  logs: () => ({ provisioned: LOG_CHECKS }),
  list: () => ({
    provisioned: { 'list: a provisioned cluster is listed under its id, as a read shows it': expectListed },
    scaled: { 'list: the scale shows': expectListed },
    deleted: { 'list: the deleted cluster is gone': expectUnlisted },
  }),
  'concurrent-groups': () => ({ twoGroups: CONCURRENT_GROUPS_CHECKS }),
  groups: ({ groupParameters }) => ({ twoGroups: changeChecks(groupParameters) }),
  upgrade: ({ upgradeTo }) => ({ beforeDelete: upgradeChecks(upgradeTo) }),
};

/** Checks build on each other, so their order is not the config's. */
export function featureChecks(scope: Scope, stage: Stage): Checks {
  const declared = FEATURES.filter((feature) => scope.features?.includes(feature));
  return Object.fromEntries(declared.flatMap((feature) => Object.entries(FEATURE_CHECKS[feature](scope)[stage] ?? {})));
}
