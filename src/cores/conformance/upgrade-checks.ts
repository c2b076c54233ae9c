// The checks of the feature `upgrade`. They begin with 2 worker nodes in "default", the only group.
import { isLater } from '../../rule/version.js';
import { type Checks, ContractViolation } from './trial.js';
import { completeKeeping, type Kept, nodesOf, ofGroups, readFacts, settingsOf } from './untouched.js';

const VERSIONS: Kept = ({ version, desiredVersion }) => ({ '"version"': version, '"desiredVersion"': desiredVersion });

export function upgradeChecks(version?: string): Checks {
  if (!version) throw new Error('The checks of the feature "upgrade" need upgradeTo.');

  return {
    async 'upgrade: the cluster reaches the version, and keeps its size'(trial) {
      const before = (await readFacts(trial)).version;
      if (!before) throw new ContractViolation('The core declares "upgrade", and its facts have no "version".');
      if (!isLater(version, before)) {
        throw new ContractViolation(`The cluster runs ${before}. Choose a later version than that for --upgrade-to.`);
      }
      // Surge nodes come and go, so only `desired` must stay as it is all the way.
      const size = ofGroups(['default'], ({ desired }) => ({ desired }));
      await completeKeeping(trial, trial.job('upgrade', {}, 1, { version }), size, settingsOf('default'));
    },

    'upgrade: a repeated upgrade does no harm': (trial) =>
      completeKeeping(trial, trial.job('upgrade', {}, 2), VERSIONS, nodesOf('default')),

    'upgrade: a later scale keeps the version': (trial) =>
      completeKeeping(trial, trial.job('scale', { default: 3 }), VERSIONS),
  };
}
