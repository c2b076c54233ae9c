// The activities that only read. A leftover one is harmless.
import { setImmediate, setTimeout } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import pLimit from 'p-limit';
import { CoreBusy } from '../cores/core.js';
import { decides, type Goal, judge, type Progress, type Reading, sameProgress } from '../rule/judge.js';
import { CALL_LIMIT, type ClusterAddress } from '../workflows/definitions/messages.js';
import { alive, type CallCore, causeOf } from './core-calls.js';

export interface Subject {
  cluster: ClusterAddress;
  goal: Goal;
  /** What the operation shows now. */
  progress: Progress;
}

/** With the time at which the core answered. */
export type Sighting = Reading & { at?: number };

interface Look {
  resync: boolean;
  limit: number;
}

export interface ReadActivities {
  /** Reads once. */
  look(subject: Subject, look: Look): Promise<Sighting>;
  /** After `pause`, reads every `pollInterval` until there is news or the window ends. */
  watch(subject: Subject, pacing: { pollInterval: number; window: number; pause: number }): Promise<Sighting>;
}

export const WATCHING: Look = { resync: false, limit: CALL_LIMIT };

export function readActivities(callCore: CallCore): ReadActivities {
  // Thousands of watches can fall due together. Only a few begin a read in each turn of the event loop, so that a
  // workflow's deadline does not wait behind them all, and the core does not get a connection from each.
  const turns = pLimit(10);
  return {
    look: (subject, look) => alive(() => read(callCore, subject, look)),

    watch: (subject, { pollInterval, window, pause: first }) =>
      alive(async () => {
        await sleep(first);
        const end = Date.now() + window;
        for (;;) {
          await turns(() => setImmediate());
          const reading = await read(callCore, subject, WATCHING);
          const pause = Math.max(pollInterval, reading.verdict === 'unknown' ? reading.retryAfter : 0);
          const news = decides(reading) || !sameProgress(reading.progress, subject.progress);
          if (news || Date.now() + pause > end) return reading;
          await sleep(pause);
        }
      }),
  };
}

/** The SDK's own sleep keeps each of its timers in memory until the activity ends, and a watch makes hundreds. */
async function sleep(milliseconds: number): Promise<void> {
  const signal = cancellationSignal();
  await setTimeout(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}

export async function read(callCore: CallCore, subject: Subject, { resync, limit }: Look): Promise<Sighting> {
  const { cluster, goal } = subject;
  try {
    const facts = await callCore(cluster, { name: 'observe', limit }, (core, signal) =>
      core.observe(cluster, { resync, signal }),
    );
    return { ...judge(facts, goal, resync), at: Date.now() };
  } catch (error) {
    return unknown(subject, error);
  }
}

export function unknown({ progress }: Subject, error: unknown): Reading {
  const message = `The core cannot be reached: ${causeOf(error)}`;
  const retryAfter = error instanceof CoreBusy ? error.retryAfter : 0;
  return { verdict: 'unknown', progress: { ...progress, message }, retryAfter };
}
