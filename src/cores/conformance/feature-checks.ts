// The checks of each feature. They borrow the clusters of the other checks, so a feature builds none of its own.
import type { Feature } from '../../rule/facts.js';
import { shows } from './answers.js';
import { expectListed, expectUnlisted } from './listed.js';
import type { Checks } from './trial.js';

/** The first cluster has just been provisioned, scaled up or deleted, or the second has two groups. */
type Stage = 'provisioned' | 'scaled' | 'deleted' | 'twoGroups';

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
const FEATURE_CHECKS: Record<Feature, Partial<Record<Stage, Checks>>> = {
  list: {
    provisioned: { 'list: a provisioned cluster is listed under its id, as a read shows it': expectListed },
    scaled: { 'list: the scale shows': expectListed },
    deleted: { 'list: the deleted cluster is gone': expectUnlisted },
  },
  'concurrent-groups': { twoGroups: CONCURRENT_GROUPS_CHECKS },
  groups: {},
  upgrade: {},
};

export function featureChecks(features: readonly Feature[], stage: Stage): Checks {
  return Object.fromEntries(features.flatMap((feature) => Object.entries(FEATURE_CHECKS[feature][stage] ?? {})));
}
