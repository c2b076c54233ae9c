// The activities that change something at a core. Both are idempotent.
import type { Client } from '@temporalio/client';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { CoreBusy, UnprovenAbsence } from '../cores/core.js';
import { type Facts, factsIn, type Reason } from '../rule/facts.js';
import type { Goal } from '../rule/goal.js';
import { harmOfBlindOrder, harmOfRestart, harmToVersion } from '../rule/harm.js';
import { removesCluster } from '../rule/kinds.js';
import { mergeObserved } from '../rule/observed.js';
import { iso } from '../rule/time.js';
import type { Activities, AttemptInput, JobInput } from '../workflows/definitions/activities.js';
import { NOT_STOPPED } from '../workflows/definitions/messages.js';
import { recordOf, withLastPlace } from './cluster-calls.js';
import { type CallCore, coreErrorMessage, refOf, withHeartbeat } from './core-calls.js';
import { jobOf } from './job.js';
import { failedObservation, observe, refusedObservation } from './observe.js';
import { CoreMoved, type Read, readCluster } from './read.js';

/** A delete does not need its read, so it does not wait long for it. */
const READ_BEFORE_DELETE_TIMEOUT_MS = 5000;

const CLUSTER_MISSING: Reason = {
  code: 'cluster-missing',
  message:
    'The core no longer has this cluster, and this operation does not build it again. Find out why before you delete it.',
};

export function attemptActivities(callCore: CallCore, client: Client): Pick<Activities, 'start' | 'stop'> {
  /** Null where the job needs no facts. Throws where it does, and the core gives none. */
  async function readBeforeStart(
    { cluster, goal, observed: known }: AttemptInput,
    { attempt }: JobInput,
  ): Promise<Read | null> {
    const provision = goal.kind === 'provision';
    if (provision && attempt === 1 && !known) return null;
    const timeoutMs = removesCluster(goal.kind) ? READ_BEFORE_DELETE_TIMEOUT_MS : undefined;
    try {
      return await readCluster(callCore, cluster, { known, timeoutMs, direct: true });
    } catch (error) {
      const optional =
        removesCluster(goal.kind) || (provision && error instanceof UnprovenAbsence && !known?.snapshot?.exists);
      if (error instanceof CoreMoved || !optional) throw error;
      return null;
    }
  }

  return {
    start: (given, input) =>
      withHeartbeat(async () => {
        const attempt = input.attempt > 1 ? await withLastPlace(client, given) : given;
        const { cluster } = attempt;
        let read: Read | null;
        try {
          read = await readBeforeStart(attempt, input);
        } catch (error) {
          return { accepted: false, reading: failedObservation(attempt, error, { failedAt: iso(Date.now()) }) };
        }
        const facts = factsIn(read?.answer ?? null);
        const harm = harmOfStart(attempt, input, facts);
        if (harm) return { accepted: false, reading: refusedObservation(attempt, harm, read?.observed) };
        const record = needsRecord(attempt, input, facts) ? await recordOf(client, cluster) : null;
        const job = jobOf(attempt, input, facts, record);
        try {
          await callCore(cluster, { name: 'start' }, (core, signal) => core.start(job, { signal }));
        } catch (error) {
          return { accepted: false, reading: failedObservation(attempt, error, read?.observed) };
        }
        const observed = mergeObserved(attempt.observed, read?.observed);
        const proof = attempt.proof && { ...attempt.proof, accepted: true };
        const goal = { ...attempt.goal, unsent: undefined };
        const reading = await observe(callCore, { ...attempt, goal, observed, proof }, { direct: true });
        return { accepted: true, reading: { ...reading, observed: mergeObserved(read?.observed, reading.observed) } };
      }),

    stop: (cluster, tokens) =>
      withHeartbeat(async () => {
        try {
          await callCore(cluster, { name: 'stop' }, async (core, signal) => {
            for (const token of tokens) await core.stop(refOf(cluster), token, { signal });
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

/** The cluster can change between the last observation and the start, which may be offered for a long time. */
function harmOfStart({ goal, observed }: AttemptInput, { attempt }: JobInput, facts: Facts | null): Reason | null {
  if (!facts && needsCluster(goal)) return CLUSTER_MISSING;
  if (attempt > 1) return harmOfRestart(facts, goal);
  return harmToVersion(facts, goal) ?? (observed?.failedAt ? harmOfBlindOrder(facts, goal) : null);
}

function needsCluster({ kind }: Goal): boolean {
  return kind !== 'provision' && !removesCluster(kind);
}

/** Whether another operation may have changed a group since this one opened, or the input is one of 0.1. */
function needsRecord({ goal }: AttemptInput, { bounds, attempt }: JobInput, facts: Facts | null): boolean {
  if (!bounds) return !removesCluster(goal.kind);
  const groups = Object.keys({ ...bounds, ...facts?.groups });
  return needsCluster(goal) && (groups.length > 1 || attempt > 1);
}
