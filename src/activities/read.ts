// How every activity reads a cluster, and what it takes to believe that the cluster is absent.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Core, UnprovenAbsence } from '../cores/core.js';
import { placeOf } from '../cores/inspect.js';
import { type Answer, factsIn, type Reason } from '../rule/facts.js';
import { type ObservedState, snapshotOf } from '../rule/observed.js';
import { iso } from '../rule/time.js';
import type { ClusterAddress } from '../workflows/definitions/payloads.js';
import { type CallCore, coreErrorMessage, refOf } from './core-calls.js';

const PAUSE_BETWEEN_ABSENCES_MS = 250;

/** The cluster is absent where the config points now, which is not where it was last seen. */
export class CoreMoved extends Error implements Reason {
  readonly code = 'core-moved';

  constructor(core: string) {
    super(
      `The config of core "${core}" points elsewhere than where this cluster was last seen, and the cluster is not ` +
        'there. It may still be running. Point the core back, and retry.',
    );
  }
}

export interface ReadOptions {
  /** What the last read found. */
  known?: ObservedState;
  timeoutMs?: number;
  resync?: boolean;
  direct?: boolean;
  /** Whether the read goes before those of the watches and the sync. By default, a direct read does. */
  urgent?: boolean;
  /** A shared list that began at or after this time will do, and the read is dated to this time. */
  since?: number;
  /** Absence is expected and decides nothing, so one read is enough. */
  mayBeAbsent?: boolean;
  /** Makes a call that only the core itself can answer, and throws if something else answers. */
  prove?: (core: Core, signal: AbortSignal) => Promise<void>;
}

export interface Read {
  answer: Answer;
  observed: ObservedState;
}

/** Throws if the read proves nothing. */
export async function readCluster(callCore: CallCore, cluster: ClusterAddress, options: ReadOptions): Promise<Read> {
  const at = options.since ?? Date.now();
  const { answer, place } = await callCore(
    cluster,
    { name: 'observe', timeoutMs: options.timeoutMs },
    async (core, signal) => ({
      answer: await confirmedAnswer(core, cluster, options, signal),
      place: await placeOf(core),
    }),
  );
  const facts = factsIn(answer);
  const lastPlace = options.known?.snapshot?.place;
  if (!facts && lastPlace !== undefined && lastPlace !== place) throw new CoreMoved(cluster.core);
  return { answer, observed: { snapshot: snapshotOf(facts, at, place, lastPlace) } };
}

/** Reads a cluster for its record, outside any attempt. `error` says why the read failed, if it did. */
export async function readForRecord(
  callCore: CallCore,
  cluster: ClusterAddress,
  options: Pick<ReadOptions, 'known' | 'timeoutMs' | 'urgent'>,
): Promise<{ observed: ObservedState; error?: string }> {
  const failedAt = iso(Date.now());
  try {
    const mayBeAbsent = options.known?.snapshot?.exists === false;
    const read = await readCluster(callCore, cluster, { urgent: false, ...options, direct: true, mayBeAbsent });
    return { observed: read.observed };
  } catch (error) {
    return { observed: { failedAt }, error: coreErrorMessage(error) };
  }
}

/** A cluster is absent only in two direct reads in a row. */
async function confirmedAnswer(
  core: Core,
  cluster: ClusterAddress,
  { resync = false, direct = resync, urgent = direct, since, mayBeAbsent, prove }: ReadOptions,
  signal: AbortSignal,
): Promise<Answer> {
  async function readOnce(directly: boolean): Promise<Answer> {
    const observe = (): Promise<Answer> =>
      core.observe(refOf(cluster), { resync, direct: directly, urgent, since, signal });
    try {
      return await observe();
    } catch (error) {
      if (!(error instanceof UnprovenAbsence) || !prove) throw error;
      await prove(core, signal).catch(() => Promise.reject(error));
    }
    // A gateway may have sent that page just before it recovered, so only the answer after the proof counts.
    return observe().catch((error: Error) => (error instanceof UnprovenAbsence ? null : Promise.reject(error)));
  }

  const answer = await readOnce(direct);
  if (factsIn(answer) || mayBeAbsent) return answer;
  await sleep(PAUSE_BETWEEN_ABSENCES_MS, undefined, { signal });
  return readOnce(true);
}
