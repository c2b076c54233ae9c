// Checks a cluster of two groups.
import { StartRefused } from '../core.js';
import { featureChecks, type Scope } from './feature-checks.js';
import { AttemptFailed, type Checks } from './trial.js';

export function groupChecks(scope: Scope): Checks {
  const needsGroups = scope.features?.some((feature) => feature === 'concurrent-groups' || feature === 'groups');
  let declined = false;

  return {
    async 'a provision of two groups reaches both targets'(trial) {
      trial.nextCluster();
      try {
        await trial.complete(trial.job('provision', { default: 1, second: 1 }));
      } catch (error) {
        // A core may support only one group, as long as it says so and declares no feature that needs more.
        declined = error instanceof StartRefused || error instanceof AttemptFailed;
        if (!declined || needsGroups) throw error;
        return `not tested, because the core does not build this cluster: ${(error as Error).message}`;
      }
    },

    async 'a scale changes only its own group'(trial) {
      if (declined) return 'not tested, for the same reason';
      await trial.complete(trial.job('scale', { second: 2 }));
      await trial.expectToStay({ default: 1, second: 2 });
    },

    ...featureChecks(scope, 'twoGroups'),

    'a delete removes a cluster of two groups': (trial) => trial.deleteCluster(),
  };
}
