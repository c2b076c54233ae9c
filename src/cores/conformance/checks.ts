// Checks the contract of `Core` on one cluster, from provision to delete. Each check builds on the previous check.
import { randomUUID } from 'node:crypto';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { type Job, StartRefused } from '../core.js';
import { ContractViolation, type Trial } from './trial.js';

export interface Check {
  name: string;
  /** Throws if the check fails. It may return a remark to print with the result. */
  run(trial: Trial): Promise<string | void>;
}

export const MAX_WORKERS = 3;

const entries = z.array(z.unknown()).min(1);
const kubeconfigSchema = z.object({ clusters: entries, contexts: entries });

/** Returns a new list for each trial, because later checks repeat the jobs of earlier checks. */
export function contractChecks(): Check[] {
  let up: Job;
  let down: Job;

  const checks: Record<string, Check['run']> = {
    async 'a cluster that was never started is absent'(trial) {
      await trial.expectWorkers(null);
      await trial.expectWorkers(null, { resync: true });
    },

    async 'a stop of an unknown token succeeds, also when repeated, and creates nothing'(trial) {
      const job = trial.job('provision', 2);
      await trial.stop(job);
      await trial.stop(job);
      await trial.expectWorkers(null);
    },

    async 'a provision whose token was stopped first never starts'(trial) {
      await stopThenStart(trial, trial.job('provision', 2));
      await trial.expectWorkersToStay(null);
    },

    'a provision reaches its target': (trial) => trial.complete(trial.job('provision', 2)),

    'a resync observation shows the finished cluster': (trial) => trial.expectWorkers(2, { resync: true }),

    'another id with the same name is absent': (trial) =>
      trial.expectWorkers(null, { cluster: { ...trial.cluster, id: randomUUID() } }),

    async 'the kubeconfig, if there is one, names a cluster and a context'(trial) {
      const { core, cluster } = trial;
      const text = await trial.retryUntilTimeout('the kubeconfig', async (signal) =>
        core.kubeconfig?.(cluster, { signal }),
      );
      if (!text) return 'the core has no kubeconfig';
      // The text is a secret, and a parser's error would quote it.
      const document = parseDocument(text);
      if (document.errors.length > 0 || !kubeconfigSchema.safeParse(document.toJS()).success) {
        throw new ContractViolation('The kubeconfig is not YAML with a list of clusters and a list of contexts.');
      }
    },

    'a scale up reaches its target': (trial) => trial.complete((up = trial.job('scale', MAX_WORKERS))),

    'a scale down reaches its target': (trial) => trial.complete((down = trial.job('scale', 1))),

    async 'a repeated token is accepted and starts nothing'(trial) {
      await trial.start(down);
      await trial.start(up);
      await trial.expectWorkersToStay(1);
    },

    async 'a stop of a finished attempt rolls nothing back'(trial) {
      await trial.stop(down);
      await trial.expectWorkersToStay(1);
    },

    async 'a scale whose token was stopped first never starts'(trial) {
      await stopThenStart(trial, trial.job('scale', MAX_WORKERS));
      await trial.expectWorkersToStay(1);
    },

    async 'after an attempt is stopped, the next one reaches the target'(trial) {
      const first = trial.job('scale', 2);
      await trial.start(first);
      await trial.stop(first);
      await trial.complete(trial.job('scale', 2, 2));
    },

    async 'a delete makes the cluster absent'(trial) {
      await trial.complete(trial.job('delete'));
      await trial.expectWorkers(null, { resync: true });
    },

    async 'a delete of an absent cluster is accepted, and leaves it absent'(trial) {
      const job = trial.job('delete');
      await trial.complete(job);
      await trial.expectWorkersToStay(null);
      await trial.stop(job);
      trial.markCleanedUp();
    },
  };
  return Object.entries(checks).map(([name, run]) => ({ name, run }));
}

/** Nobody waits for a stopped attempt, so the core may refuse its start as well as ignore it. */
async function stopThenStart(trial: Trial, job: Job): Promise<void> {
  await trial.stop(job);
  await trial.start(job).catch((error: unknown) => {
    if (!(error instanceof StartRefused)) throw error;
  });
}
