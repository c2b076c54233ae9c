// The contract of `Core`, as one life of one cluster. Each check begins where the one before it ended.
import { randomUUID } from 'node:crypto';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { type Job, StartRefused } from '../core.js';
import { Breach, type Trial } from './trial.js';

export interface Check {
  name: string;
  /** Throws what is wrong. It may resolve with a remark. */
  run(trial: Trial): Promise<string | void>;
}

export const MOST_WORKERS = 3;

const entries = z.array(z.unknown()).min(1);
const kubeconfigSchema = z.object({ clusters: entries, contexts: entries });

/** A new list for each trial: later checks repeat the jobs of earlier ones. */
export function contractChecks(): Check[] {
  let up: Job;
  let down: Job;

  const checks: Record<string, Check['run']> = {
    async 'a cluster that was never started is absent'(trial) {
      await trial.shows(null);
      await trial.shows(null, { resync: true });
    },

    async 'a stop of an unknown token succeeds, also when repeated, and creates nothing'(trial) {
      const job = trial.job('provision', 2);
      await trial.stop(job);
      await trial.stop(job);
      await trial.shows(null);
    },

    async 'a provision whose token was stopped first never starts'(trial) {
      await startStopped(trial, trial.job('provision', 2));
      await trial.stays(null);
    },

    'a provision reaches its target': (trial) => trial.complete(trial.job('provision', 2)),

    'a resync read shows the finished cluster': (trial) => trial.shows(2, { resync: true }),

    'another id with the same name is absent': (trial) =>
      trial.shows(null, { cluster: { ...trial.cluster, id: randomUUID() } }),

    async 'the kubeconfig, if there is one, names a cluster and a context'(trial) {
      const { core, cluster } = trial;
      const text = await trial.persist('the kubeconfig', async (signal) => core.kubeconfig?.(cluster, { signal }));
      if (!text) return 'the core has none';
      // The text is a secret, and a parser's error would quote it.
      const document = parseDocument(text);
      if (document.errors.length > 0 || !kubeconfigSchema.safeParse(document.toJS()).success) {
        throw new Breach('The kubeconfig is not YAML with a list of clusters and a list of contexts.');
      }
    },

    'a scale up reaches its target': (trial) => trial.complete((up = trial.job('scale', MOST_WORKERS))),

    'a scale down reaches its target': (trial) => trial.complete((down = trial.job('scale', 1))),

    async 'a repeated token is accepted and starts nothing'(trial) {
      await trial.start(down);
      await trial.start(up);
      await trial.stays(1);
    },

    async 'a stop of a finished attempt rolls nothing back'(trial) {
      await trial.stop(down);
      await trial.stays(1);
    },

    async 'a scale whose token was stopped first never starts'(trial) {
      await startStopped(trial, trial.job('scale', MOST_WORKERS));
      await trial.stays(1);
    },

    async 'after an attempt is stopped, the next one reaches the target'(trial) {
      const first = trial.job('scale', 2);
      await trial.start(first);
      await trial.stop(first);
      await trial.complete(trial.job('scale', 2, 2));
    },

    async 'a delete makes the cluster absent'(trial) {
      await trial.complete(trial.job('delete'));
      await trial.shows(null, { resync: true });
    },

    async 'a delete of an absent cluster is accepted, and leaves it absent'(trial) {
      const job = trial.job('delete');
      await trial.complete(job);
      await trial.stays(null);
      await trial.stop(job);
      trial.forget();
    },
  };
  return Object.entries(checks).map(([name, run]) => ({ name, run }));
}

/** Nobody waits for a stopped attempt, so the core may refuse its start as well as ignore it. */
async function startStopped(trial: Trial, job: Job): Promise<void> {
  await trial.stop(job);
  await trial.start(job).catch((error: unknown) => {
    if (!(error instanceof StartRefused)) throw error;
  });
}
