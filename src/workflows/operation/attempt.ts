// The core's side of the race: starting an attempt, watching it, and observing the cluster.
import { condition, patched, sleep } from '@temporalio/workflow';
import { isDecisive, type Observation, retryAfterOf } from '../../rule/judge.js';
import { removesCluster } from '../../rule/kinds.js';
import { goalOf } from '../../rule/operation.js';
import { formatDuration } from '../../rule/time.js';
import {
  type AttemptInput,
  CORE_CALL_TIMEOUT_MS,
  type ObserveOptions,
  type TimedObservation,
} from '../definitions/activities.js';
import { WATCH_QUEUE } from '../definitions/names.js';
import type { Claim } from '../definitions/payloads.js';
import type { OperationManager } from './manager.js';
import { activities, backoff, heartbeatTimeout } from './proxies.js';

const OBSERVE_BEFORE_ERROR_TIMEOUT_MS = 5000;
const RESYNC_TIMEOUT_MS = 30_000;
/** The wait for a stable match starts over when the workflow continues as new, so it has to fit into one history. */
const MAX_STABILITY_READS = 30;

/** Returns only when an observation decides the attempt. */
export async function runAttempt(op: OperationManager): Promise<Observation> {
  await stopInherited(op);
  let observation = op.fencing.state.started || op.operation.readOnly ? await watch(op, 0) : await start(op);
  for (;;) {
    const { pollInterval, watchWindow } = op.settings.pacing;
    if (op.stableFor) observation = await untilStable(op, observation, CORE_CALL_TIMEOUT_MS);
    if (isDecisive(observation)) return observation;
    const pause = pauseAfter(op, observation, pollInterval);
    // A timer costs a workflow task, so the activity makes the pause itself if the pause fits into its window.
    const fits = Math.max(pollInterval, retryAfterOf(observation)) < watchWindow;
    if (!fits) await sleep(pause, { summary: 'next observation' });
    observation = await watch(op, fits ? pause : 0);
  }
}

/** Returns null while an earlier operation's attempt may run, because that attempt could undo a match. */
export async function observeBeforeError(op: OperationManager): Promise<Observation | null> {
  if (op.fencing.blocked) return null;
  const limit = OBSERVE_BEFORE_ERROR_TIMEOUT_MS;
  const last = await look(op, 'one last time before error', { resync: false, limit });
  // Why the core has not accepted the start says more than what the core has not built.
  const { progress, readOnly } = op.operation;
  const unstarted = !op.fencing.state.started && !readOnly && last.verdict === 'unfinished' && progress.message;
  const keep = unstarted && op.settings.version && patched('keep-start-error');
  const observation = op.recordObservation(
    keep ? { ...last, progress: { ...last.progress, message: progress.message } } : last,
  );
  return op.stableFor ? untilStable(op, observation, limit) : observation;
}

export async function observeForResync(op: OperationManager, { repeats = false } = {}): Promise<Observation> {
  const observation = await look(op, 'at the real cluster', { resync: true, limit: RESYNC_TIMEOUT_MS });
  // An error may stand in place of the core's message only if a later read will bring that message back.
  const message = repeats && observation.verdict === 'unknown' && observation.error;
  const progress = message ? { ...observation.progress, message } : observation.progress;
  return op.recordObservation({ ...observation, progress });
}

/** Only the cluster workflow knows whether another group's attempt is in the way of a retry. */
export function claimCluster({ settings, operation }: OperationManager): Promise<Claim> {
  return activities(settings.pacing, 'is the way free?').claim(settings.cluster, operation);
}

/**
 * Returns when the cluster matches, and never if `autoResync` is off. Each pause is as long as the wait so far, within
 * the configured bounds.
 */
export async function autoResync(op: OperationManager): Promise<void> {
  const bounds = op.settings.pacing.autoResync;
  if (!bounds) return condition(() => false);
  await stopInherited(op);
  const since = Date.parse(op.operation.events.at(-1)?.at ?? op.operation.submittedAt);
  do {
    await sleep(Math.min(bounds.max, Math.max(bounds.min, Date.now() - since)), { summary: 'next observation' });
  } while ((await observeForResync(op, { repeats: true })).verdict !== 'matches');
}

/** Returns a match once it has held for `stableFor`, and any other observation at once. */
async function untilStable(op: OperationManager, first: TimedObservation, limit: number): Promise<Observation> {
  const { pacing } = op.settings;
  const { stableFor } = op;
  const interval = Math.max(pacing.pollInterval, Math.ceil(stableFor / MAX_STABILITY_READS));
  const message = `Waiting for the cluster to stay as ordered for ${formatDuration(stableFor)}.`;
  let observation = first;
  for (let held = 0; observation.verdict === 'matches' && held < stableFor;) {
    op.recordObservation({ ...observation, progress: { ...observation.progress, message } });
    const pause = Math.min(interval, stableFor - held);
    await sleep(pause, { summary: 'does the match hold?' });
    const next = await look(op, 'does the match hold?', { resync: false, limit });
    held += Math.max(pause, (next.at ?? 0) - (observation.at ?? Infinity));
    observation = next;
  }
  return op.recordObservation(observation);
}

/** The core may accept the start meanwhile. A read from before that cannot show that the attempt has ended. */
async function look(op: OperationManager, summary: string, options: ObserveOptions): Promise<TimedObservation> {
  const { started } = op.fencing.state;
  const observation = await activities(op.settings.pacing, summary).look(inputOf(op, options.resync), options);
  return started ? observation : { ...observation, running: true };
}

function stopInherited(op: OperationManager): Promise<void> {
  const message = "Waiting for the core to stop an earlier operation's attempt.";
  if (op.fencing.blocked) op.setProgress({ ...op.operation.progress, message });
  return op.fencing.stopInherited();
}

/** Offers the same token until the core accepts it or refuses it for good. */
async function start(op: OperationManager): Promise<Observation> {
  const { pacing, spec } = op.settings;
  const { attempt } = op.operation;
  const { initialInterval, maximumInterval } = backoff(pacing);
  for (let interval = initialInterval; ; interval = Math.min(2 * interval, maximumInterval)) {
    const core = activities(pacing, `attempt ${attempt}`);
    const { accepted, reading: observation } = await core.start(inputOf(op), { ...spec, attempt });
    op.fencing.recordStart(accepted);
    op.recordObservation(observation);
    if (accepted || isDecisive(observation)) return observation;
    await sleep(pauseAfter(op, observation, interval), { summary: 'offer the start again' });
  }
}

async function watch(op: OperationManager, pause: number): Promise<Observation> {
  const { pacing } = op.settings;
  const window = Math.max(0, Math.min(pacing.watchWindow, op.deadline('error') - Date.now() - pause));
  const core = activities(pacing, `attempt ${op.operation.attempt}`, {
    taskQueue: WATCH_QUEUE,
    startToCloseTimeout: Math.round(pause + window) + 2 * CORE_CALL_TIMEOUT_MS,
    // Heartbeats are most of what a watch costs Temporal, so they are rare. While a watch is lost, the timers and the
    // observation before error still work.
    heartbeatTimeout: heartbeatTimeout(pacing, 24),
    cancellationType: 'ABANDON',
  });
  const options = { pollInterval: pacing.pollInterval, window, pause, quiet: op.quietFor };
  return op.recordObservation(await core.watch(inputOf(op), options));
}

/** Honours a core's request for a longer pause, but not past the attempt's last deadline. */
function pauseAfter(op: OperationManager, observation: Observation, interval: number): number {
  const remaining = op.deadline('error') - Date.now() + OBSERVE_BEFORE_ERROR_TIMEOUT_MS;
  return Math.ceil(Math.max(interval, Math.min(retryAfterOf(observation), remaining)));
}

function inputOf(op: OperationManager, resync = false): AttemptInput {
  const { settings, operation, observed, fencing } = op;
  const { cluster, spec } = settings;
  const proof = { job: { ...spec, attempt: operation.attempt }, accepted: fencing.state.started === true };
  // A proof is a start or a stop, and an operation that only follows makes neither.
  const proves = (resync || removesCluster(operation.kind)) && !operation.readOnly;
  const readOnly = resync ? !op.restartWrites : operation.readOnly;
  const unsent = operation.change && !proof.accepted && { unsent: true };
  const goal = { ...goalOf(operation, settings), ...unsent, ...(readOnly && { readOnly }) };
  return { cluster, goal, progress: operation.progress, observed, ...(proves && { proof }) };
}
