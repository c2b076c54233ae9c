// The core's side of the race: starting an attempt, watching it, and looking at the cluster.
import { condition, sleep } from '@temporalio/workflow';
import type { Subject } from '../../activities/observe.js';
import { decides, type Reading } from '../../rule/judge.js';
import { goalOf } from '../../rule/operation.js';
import { CALL_LIMIT } from '../definitions/messages.js';
import { WATCH_QUEUE } from '../definitions/names.js';
import { activities, backoff, heartbeatTimeout } from './proxies.js';
import { stopInherited } from './fencing.js';
import type { Tracker } from './manager.js';

const LAST_LOOK_LIMIT = 5000;
const RESYNC_LIMIT = 30_000;

/** Returns only when the facts decide the attempt. */
export async function runAttempt(op: Tracker): Promise<Reading> {
  await stopInherited(op);
  let reading = op.state.started ? await watch(op, 0) : await start(op);
  while (!decides(reading)) {
    const { pollInterval, watchWindow } = op.state.pacing;
    const wait = pauseAfter(op, reading, pollInterval);
    // A timer costs a workflow task, so the activity makes the pause itself if that fits into its window.
    const fits = Math.max(pollInterval, askedFor(reading)) < watchWindow;
    if (!fits) await sleep(wait, { summary: 'next read' });
    reading = await watch(op, fits ? wait : 0);
  }
  return reading;
}

/** Null while an earlier operation's attempt may run: until that has stopped, a match could be undone. */
export async function lastLook(op: Tracker): Promise<Reading | null> {
  if (op.state.inherited.length > 0) return null;
  const core = activities(op.state.pacing, 'one last time before error');
  return op.note(await core.look(subjectOf(op), { resync: false, limit: LAST_LOOK_LIMIT }));
}

export async function resyncLook(op: Tracker): Promise<Reading> {
  const core = activities(op.state.pacing, 'at the real cluster');
  return op.note(await core.look(subjectOf(op), { resync: true, limit: RESYNC_LIMIT }));
}

/** Never returns without `autoResync`. Each pause is as long as the wait so far, within the configured bounds. */
export async function untilItMatches(op: Tracker): Promise<void> {
  const { autoResync } = op.state.pacing;
  if (!autoResync) return condition(() => false);
  await stopInherited(op);
  const since = Date.parse(op.operation.events.at(-1)?.at ?? op.operation.submittedAt);
  do {
    await sleep(Math.min(autoResync.max, Math.max(autoResync.min, Date.now() - since)), { summary: 'look again' });
  } while ((await resyncLook(op)).verdict !== 'matches');
}

/** Offers the same token until the core accepts it or refuses it for good. */
async function start(op: Tracker): Promise<Reading> {
  const { pacing, spec } = op.state;
  const { attempt } = op.operation;
  const { initialInterval, maximumInterval } = backoff(pacing);
  for (let interval = initialInterval; ; interval = Math.min(2 * interval, maximumInterval)) {
    const core = activities(pacing, `attempt ${attempt}`);
    const { accepted, reading } = await core.start(subjectOf(op), { ...spec, attempt });
    op.state.started = accepted;
    op.note(reading);
    if (accepted || decides(reading)) return reading;
    await sleep(pauseAfter(op, reading, interval), { summary: 'offer the start again' });
  }
}

async function watch(op: Tracker, pause: number): Promise<Reading> {
  const { pacing } = op.state;
  const window = Math.max(0, Math.min(pacing.watchWindow, op.deadline('error') - Date.now() - pause));
  const core = activities(pacing, `attempt ${op.operation.attempt}`, {
    taskQueue: WATCH_QUEUE,
    startToCloseTimeout: Math.round(pause + window) + 2 * CALL_LIMIT,
    // Heartbeats are most of what a watch costs Temporal. While one is lost, the timers and the last look still work.
    heartbeatTimeout: heartbeatTimeout(pacing, 24),
    cancellationType: 'ABANDON',
  });
  return op.note(await core.watch(subjectOf(op), { pollInterval: pacing.pollInterval, window, pause }));
}

/** Honours a core's request for a longer pause, though not past the attempt's end. */
function pauseAfter(op: Tracker, reading: Reading, interval: number): number {
  const left = op.deadline('error') - Date.now() + LAST_LOOK_LIMIT;
  return Math.ceil(Math.max(interval, Math.min(askedFor(reading), left)));
}

function askedFor(reading: Reading): number {
  return reading.verdict === 'unknown' ? reading.retryAfter : 0;
}

function subjectOf({ state, operation }: Tracker): Subject {
  return { cluster: state.cluster, goal: goalOf(operation), progress: operation.progress };
}
