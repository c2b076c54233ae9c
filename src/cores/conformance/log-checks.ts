// The checks of the feature `logs`.
import type { Job } from '../core.js';
import { type Checks, ContractViolation, type Trial } from './trial.js';

export const LOG_CHECKS: Checks = {
  async 'logs: the provision has a log'(trial) {
    if (await logOf(trial, trial.lastJob, true)) return;
    throw new ContractViolation('The core has no log for the token of a provision that it has carried out.');
  },

  async 'logs: a token that was never started has no log'(trial) {
    if (!(await logOf(trial, trial.job('scale', { default: 3 }), false))) return;
    throw new ContractViolation("The core gave a log for an unknown token. A log must hold one attempt's output only.");
  },
};

function logOf(
  trial: Trial,
  { cluster, token, kind, groups }: Job,
  current: boolean,
): Promise<string | null | undefined> {
  const attempt = { token, kind, groups: Object.keys(groups), current };
  return trial.retryUntilTimeout('the read of the log', async (signal) =>
    trial.core.logs?.(cluster, attempt, { signal }),
  );
}
