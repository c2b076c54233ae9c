// The activities that observe a cluster once. One that outlives its workflow does no harm.
import { log } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { CoreBusy, FailedWithoutFacts, StartRefused } from '../cores/core.js';
import { type Reason, reasonOf } from '../rule/facts.js';
import { judge, type Observation } from '../rule/judge.js';
import { changesVersion, removesCluster } from '../rule/kinds.js';
import type { ObservedState } from '../rule/observed.js';
import { groupOf } from '../rule/operation.js';
import { iso } from '../rule/time.js';
import type {
  Activities,
  AttemptInput,
  ObserveOptions,
  TimedObservation,
} from '../workflows/definitions/activities.js';
import { withLastPlace } from './cluster-calls.js';
import { type CallCore, coreErrorMessage, refOf, withHeartbeat } from './core-calls.js';
import { jobOf } from './job.js';
import { CoreMoved, readCluster, readForRecord, type ReadOptions } from './read.js';

export function observeActivities(callCore: CallCore, client: Client): Pick<Activities, 'read' | 'look'> {
  return {
    async read(cluster, { known, limit }) {
      const { observed, error } = await readForRecord(callCore, cluster, { known, timeoutMs: limit, urgent: true });
      if (error)
        log.warn('a cluster could not be read from its core', { cluster: cluster.name, core: cluster.core, error });
      return observed;
    },

    look: (attempt, options) =>
      withHeartbeat(async () =>
        observe(callCore, options.resync ? await withLastPlace(client, attempt) : attempt, {
          ...options,
          direct: true,
        }),
      ),
  };
}

export async function observe(
  callCore: CallCore,
  attempt: AttemptInput,
  {
    resync = false,
    limit: timeoutMs,
    direct,
    since,
  }: Partial<ObserveOptions> & Pick<ReadOptions, 'direct' | 'since'> = {},
): Promise<TimedObservation> {
  const { cluster, goal, observed: known } = attempt;
  const failedAt = iso(Date.now());
  const mayBeAbsent = !resync && !removesCluster(goal.kind) && !known?.snapshot?.exists;
  try {
    const options = { known, timeoutMs, resync, direct, since, mayBeAbsent, prove: proofOf(attempt, resync) };
    const { answer, observed } = await readCluster(callCore, cluster, options);
    return { ...judge(answer, goal, resync, known?.snapshot), observed, at: Date.now() };
  } catch (error) {
    // A resync may restart, so it cannot do without facts.
    const failed = error instanceof FailedWithoutFacts && error.failure.token === goal.token && !resync;
    if (failed) return refusedObservation(attempt, error.failure, { failedAt });
    const observation = failedObservation(attempt, error, { failedAt });
    // A 0.1 Temporal worker may still run an operation that is not migrated, and looks for the error in the progress.
    return resync && goal.from ? withLastMessage(attempt, observation) : observation;
  }
}

/** Nothing watches an operation whose retry was refused, so the error would replace the cause of its stall for good. */
function withLastMessage({ progress }: AttemptInput, observation: Observation): Observation {
  if (observation.verdict !== 'unknown') return observation;
  return { ...observation, progress, error: observation.progress.message ?? undefined };
}

/** Repeating an accepted start changes nothing. A resync may instead stop a token that the core never accepted. */
function proofOf(attempt: AttemptInput, resync: boolean): ReadOptions['prove'] {
  const { cluster, goal, proof, observed } = attempt;
  if (proof?.accepted) {
    // A core that has forgotten the token would obey the job, so it never asks for a size that was not read.
    const lastSeen = observed?.snapshot?.exists ? observed.snapshot : null;
    if (!lastSeen && (groupOf(goal) || changesVersion(goal.kind))) return undefined;
    return (core, signal) => core.start(jobOf(attempt, proof.job, lastSeen), { signal });
  }
  return proof && resync ? (core, signal) => core.stop(refOf(cluster), goal.token, { signal }) : undefined;
}

/** A call that failed keeps the last counts, and says why in the message. Only two errors decide the attempt. */
export function failedObservation(attempt: AttemptInput, error: unknown, observed?: ObservedState): Observation {
  if (error instanceof StartRefused) return refusedObservation(attempt, error, observed);
  if (error instanceof CoreMoved) return { ...refusedObservation(attempt, error, observed), harm: reasonOf(error) };
  const retryAfter = error instanceof CoreBusy ? error.retryAfter : 0;
  const cause = retryAfter > 0 ? 'Waiting, as the core asked' : 'The core cannot be reached';
  const progress = { ...attempt.progress, message: `${cause}: ${coreErrorMessage(error)}` };
  return { verdict: 'unknown', progress, retryAfter, observed };
}

export function refusedObservation({ progress }: AttemptInput, reason: Reason, observed?: ObservedState): Observation {
  return { verdict: 'failed', progress: { ...progress, message: null }, reason: reasonOf(reason), observed };
}
