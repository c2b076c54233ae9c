// The activities that change something at a core. Both may be repeated freely.
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { CoreBusy, type Job, StartRefused } from '../cores/core.js';
import { reasonOf } from '../rule/judge.js';
import { CALL_LIMIT, type ClusterAddress, type ClusterSpec } from '../workflows/definitions/messages.js';
import { alive, type CallCore, causeOf } from './core-calls.js';
import { read, type Sighting, type Subject, unknown, WATCHING } from './observe.js';

export interface AttemptActivities {
  /** Offers the attempt to the core once. If the core accepts it, the reading is a first look. */
  start(subject: Subject, work: ClusterSpec & { attempt: number }): Promise<{ accepted: boolean; reading: Sighting }>;
  /** Fails, to be tried again, until the attempts no longer run. */
  stop(cluster: ClusterAddress, tokens: string[]): Promise<void>;
}

export function attemptActivities(callCore: CallCore): AttemptActivities {
  return {
    start: (subject, work) =>
      alive(async () => {
        const { cluster, goal, progress } = subject;
        const job: Job = { ...work, cluster, token: goal.token, kind: goal.kind, groups: goal.target };
        try {
          await callCore(cluster, { name: 'start', limit: CALL_LIMIT }, (core, signal) => core.start(job, { signal }));
        } catch (error) {
          if (!(error instanceof StartRefused)) return { accepted: false, reading: unknown(subject, error) };
          const reason = reasonOf(error);
          return { accepted: false, reading: { verdict: 'failed', progress: { ...progress, message: null }, reason } };
        }
        return { accepted: true, reading: await read(callCore, subject, WATCHING) };
      }),

    stop: (cluster, tokens) =>
      alive(async () => {
        try {
          await callCore(cluster, { name: 'stop', limit: CALL_LIMIT }, async (core, signal) => {
            for (const token of tokens) await core.stop(cluster, token, { signal });
          });
        } catch (error) {
          throw ApplicationFailure.create({
            type: 'NotStopped',
            message: causeOf(error),
            category: ApplicationFailureCategory.BENIGN,
            nextRetryDelay: error instanceof CoreBusy && error.retryAfter > 0 ? error.retryAfter : undefined,
          });
        }
      }),
  };
}
