// Checks how a core reports a provision that fails.
import type { Answer } from '../../rule/facts.js';
import { type Job, StartRefused } from '../core.js';
import { failedTokens } from './answers.js';
import { AttemptFailed, type Checks, ContractViolation } from './trial.js';

export function failureChecks(failingParameters: Record<string, unknown>): Checks {
  return {
    async 'a provision that cannot succeed is refused, or fails under its own token'(trial) {
      trial.nextCluster(failingParameters);
      const job = trial.job('provision', { default: 2 });
      try {
        await trial.start(job);
        await trial.waitFor(job, (answer) => rejectOtherTokens(answer, job));
      } catch (error) {
        if (error instanceof AttemptFailed) return error.message;
        if (error instanceof StartRefused) return `The start was refused with ${error.code}: ${error.message}`;
        throw error;
      }
      throw new ContractViolation('The provision succeeded. Choose parameters that make it fail.');
    },

    'an old failure is not pinned on the next attempt, which deletes the cluster': (trial) => trial.deleteCluster(),
  };
}

/** The cluster has had only this attempt, and Dogwatch would ignore a failure under any other token. */
function rejectOtherTokens(answer: Answer, { token }: Job): void {
  const tokens = failedTokens(answer);
  if (tokens.length === 0 || tokens.includes(token)) return;
  throw new ContractViolation(`The core reports a failure under the token "${tokens[0]}", and not "${token}".`);
}
