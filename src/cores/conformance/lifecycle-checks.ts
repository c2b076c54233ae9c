// Checks a cluster of one group, from provision to delete.
import { randomUUID } from 'node:crypto';
import { load } from 'js-yaml';
import { z } from 'zod';
import { factsIn } from '../../rule/facts.js';
import type { Job } from '../core.js';
import { featureChecks, type Scope } from './feature-checks.js';
import { type Checks, ContractViolation, type Trial } from './trial.js';

const entries = z.array(z.unknown()).min(1);
const kubeconfigSchema = z.object({ clusters: entries, contexts: entries });

/** The text is a secret, so the parser's error, which quotes it, is dropped. */
function isKubeconfig(text: string): boolean {
  try {
    return kubeconfigSchema.safeParse(load(text)).success;
  } catch {
    return false;
  }
}

export function lifecycleChecks(scope: Scope): Checks {
  let up: Job;
  let down: Job;

  return {
    async 'a cluster that was never started is absent'(trial) {
      await trial.expect(null);
      await trial.expect(null, { resync: true });
    },

    async 'a stop of an unknown token succeeds, also when repeated, and creates nothing'(trial) {
      const job = trial.job('provision', { default: 2 });
      await trial.stop(job);
      await trial.stop(job);
      await trial.expect(null);
    },

    async 'a provision whose token was stopped first never starts'(trial) {
      await stopThenStart(trial, trial.job('provision', { default: 2 }));
      await trial.expectToStay(null);
    },

    'a provision reaches its target': (trial) => trial.complete(trial.job('provision', { default: 2 })),

    ...featureChecks(scope, 'provisioned'),

    'a resync observation shows the finished cluster': (trial) => trial.expect({ default: 2 }, { resync: true }),

    'another id with the same name is absent': (trial) =>
      trial.expect(null, { cluster: { ...trial.cluster, id: randomUUID() } }),

    async 'the kubeconfig, if there is one, names a cluster and a context'(trial) {
      const { core, cluster } = trial;
      const text = await trial.retryUntilTimeout('the kubeconfig', async (signal) =>
        core.kubeconfig?.(cluster, { signal }),
      );
      if (!text) return 'the core has no kubeconfig';
      if (!isKubeconfig(text)) {
        throw new ContractViolation('The kubeconfig is not YAML with a list of clusters and a list of contexts.');
      }
    },

    'a scale up reaches its target': (trial) => trial.complete((up = trial.job('scale', { default: 3 }))),

    ...featureChecks(scope, 'scaled'),

    'a scale down reaches its target': (trial) => trial.complete((down = trial.job('scale', { default: 1 }))),

    async 'a repeated token is accepted and starts nothing'(trial) {
      await trial.start(down);
      await trial.start(up);
      await trial.expectToStay({ default: 1 });
    },

    async 'a stop of a finished attempt rolls nothing back'(trial) {
      await trial.stop(down);
      await trial.expectToStay({ default: 1 });
    },

    async 'a scale whose token was stopped first never starts'(trial) {
      await stopThenStart(trial, trial.job('scale', { default: 3 }));
      await trial.expectToStay({ default: 1 });
    },

    async 'a stopped attempt is not listed as running'(trial) {
      const job = trial.job('scale', { default: 2 });
      await trial.start(job);
      await trial.stop(job);
      const running = factsIn(await trial.observe({ resync: true }))?.running;
      if (!running) return 'the core lists no running attempts';
      if (running.includes(job.token)) throw new ContractViolation('The stop succeeded, but "running" has its token.');
    },

    'after an attempt is stopped, the next one reaches the target': (trial) =>
      trial.complete(trial.job('scale', { default: 2 }, 2)),

    ...featureChecks(scope, 'beforeDelete'),

    async 'a delete makes the cluster absent'(trial) {
      await trial.complete(trial.job('delete'));
      await trial.expect(null, { resync: true });
    },

    ...featureChecks(scope, 'deleted'),

    async 'a delete of an absent cluster is accepted, and leaves it absent'(trial) {
      const job = trial.job('delete');
      await trial.complete(job);
      await trial.expectToStay(null);
      await trial.stop(job);
      trial.markCleanedUp();
    },
  };
}

async function stopThenStart(trial: Trial, job: Job): Promise<void> {
  await trial.stop(job);
  await trial.start(job);
}
