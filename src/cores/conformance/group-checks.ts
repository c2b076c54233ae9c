// Checks a cluster of two groups, and the features that concern groups.
import type { Feature } from '../../rule/facts.js';
import { StartRefused } from '../core.js';
import { shows } from './answers.js';
import { AttemptFailed, type Checks } from './trial.js';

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
const FEATURE_CHECKS: Record<Feature, Checks> = { list: {}, 'concurrent-groups': CONCURRENT_GROUPS_CHECKS };

export function groupChecks(features: readonly Feature[]): Checks {
  let declined = false;

  return {
    async 'a provision of two groups reaches both targets'(trial) {
      trial.nextCluster();
      try {
        await trial.complete(trial.job('provision', { default: 1, second: 1 }));
      } catch (error) {
        // A core may support only one group, as long as it says so and declares no feature that needs more.
        declined = error instanceof StartRefused || error instanceof AttemptFailed;
        if (!declined || features.includes('concurrent-groups')) throw error;
        return `not tested, because the core does not build this cluster: ${(error as Error).message}`;
      }
    },

    async 'a scale changes only its own group'(trial) {
      if (declined) return 'not tested, for the same reason';
      await trial.complete(trial.job('scale', { second: 2 }));
      await trial.expectToStay({ default: 1, second: 2 });
    },

    ...Object.fromEntries(features.flatMap((feature) => Object.entries(FEATURE_CHECKS[feature]))),

    'a delete removes a cluster of two groups': (trial) => trial.deleteCluster(),
  };
}
