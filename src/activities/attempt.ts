// The activities that change something at a core. Both are idempotent.
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { CoreBusy, type Job, StartRefused } from '../cores/core.js';
import { reasonOf } from '../rule/judge.js';
import type { Activities } from '../workflows/definitions/activities.js';
import { NOT_STOPPED } from '../workflows/definitions/messages.js';
import { type CallCore, coreErrorMessage, withHeartbeat } from './core-calls.js';
import { failedObservation, observe } from './observe.js';

export function attemptActivities(callCore: CallCore): Pick<Activities, 'start' | 'stop'> {
  return {
    start: (attempt, spec) =>
      withHeartbeat(async () => {
        const { cluster, goal, progress } = attempt;
        const job: Job = { ...spec, cluster, token: goal.token, kind: goal.kind, groups: goal.target };
        try {
          await callCore(cluster, { name: 'start' }, (core, signal) => core.start(job, { signal }));
        } catch (error) {
          if (!(error instanceof StartRefused)) return { accepted: false, reading: failedObservation(attempt, error) };
          const reason = reasonOf(error);
          return { accepted: false, reading: { verdict: 'failed', progress: { ...progress, message: null }, reason } };
        }
        return { accepted: true, reading: await observe(callCore, attempt) };
      }),

    stop: (cluster, tokens) =>
      withHeartbeat(async () => {
        try {
          await callCore(cluster, { name: 'stop' }, async (core, signal) => {
            for (const token of tokens) await core.stop(cluster, token, { signal });
          });
        } catch (error) {
          throw ApplicationFailure.create({
            type: NOT_STOPPED,
            message: coreErrorMessage(error),
            category: ApplicationFailureCategory.BENIGN,
            nextRetryDelay: error instanceof CoreBusy && error.retryAfter > 0 ? error.retryAfter : undefined,
          });
        }
      }),
  };
}
