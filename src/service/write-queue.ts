// Writes wait here for their turn. Inside Temporal they would all slow each other down, until every one timed out.
import { Refused } from '../rule/refusal.js';

export const WRITE_LIMITS = {
  /** Writes that Temporal and its workers are busy with. */
  slots: 12,
  /** Those, and the writes that have given up their slot to wait for a core. */
  running: 200,
  /** Temporal allows a workflow 10 updates in flight, from all processes together, and an 11th aborts the others. */
  runningPerWorkflow: 2,
  /** A tenant gets a place only while it has fewer than are free, so one tenant alone gets half of them. */
  waiting: 200,
  waitingPerWorkflow: 80,
  /** Together with a write's own 8 s, this is well within the client's 40 s and a proxy's usual 30 s. */
  waitMs: 15_000,
  /** A write that fails after this long, with no other write answered meanwhile, shows an outage. */
  outageMs: 3000,
};

/** An accepted update needs about this many more tasks. If it takes longer than those would, it waits for its core. */
const TASKS_AFTER_ACCEPTANCE = 3;
const STOPPING = 'This API process is stopping. Try again.';

export interface Target {
  tenant: string;
  workflowId: string;
  /** Aborts when nobody waits for the answer any more. A write that has begun is carried through. */
  signal?: AbortSignal;
}

/** What a running write tells the queue. */
export interface Turn {
  /** To be set before a change is sent, and cleared only when Temporal has said that it was not made. */
  mayHaveApplied: boolean;
  /** A Temporal worker has taken the update, and may now wait for a core. */
  onAccepted(): void;
}

interface Entry extends Target {
  hasSlot?: boolean;
  begin(): void;
  refuse(message: string): void;
}

export class WriteQueue {
  /** In order of arrival. */
  private readonly waiting = new Set<Entry>();
  private readonly running = new Set<Entry>();
  private lastAnswerAt = -Infinity;
  private stopping = false;

  constructor(private readonly limits = WRITE_LIMITS) {}

  /** Runs the write in its turn. A `Refused` that it throws says whether the write may have been applied. */
  async run<T>(target: Target, write: (turn: Turn) => Promise<T>): Promise<T> {
    const entry = await this.waitForTurn(target);
    const began = performance.now();
    let release: NodeJS.Timeout | undefined;
    const releaseSlot = (): void => {
      entry.hasSlot = false;
      this.dispatch();
    };
    const turn: Turn = {
      mayHaveApplied: false,
      onAccepted: () => {
        this.lastAnswerAt = performance.now();
        release ??= setTimeout(releaseSlot, (this.lastAnswerAt - began) * TASKS_AFTER_ACCEPTANCE);
      },
    };
    try {
      const result = await write(turn);
      this.lastAnswerAt = performance.now();
      return result;
    } catch (error) {
      if (!(error instanceof Refused) || error.refusal.code !== 'unavailable') throw error;
      // In an outage, each waiting write would only time out in its turn.
      const outage = this.lastAnswerAt < began && performance.now() - began >= this.limits.outageMs;
      if (outage) this.refuseWaiting(error.message);
      throw turn.mayHaveApplied ? inDoubt(error) : error;
    } finally {
      clearTimeout(release);
      this.running.delete(entry);
      this.dispatch();
    }
  }

  /** Refuses every write that waits, now and from now on, so that the process can stop. */
  endWaits(): void {
    this.stopping = true;
    this.refuseWaiting(STOPPING);
  }

  private waitForTurn(target: Target): Promise<Entry> {
    const { signal } = target;
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiting.delete(entry);
        clearTimeout(timer);
        signal?.removeEventListener('abort', onAbort);
      };
      const entry: Entry = {
        ...target,
        begin: () => {
          leave();
          this.running.add(Object.assign(entry, { hasSlot: true }));
          resolve(entry);
        },
        refuse(message) {
          leave();
          reject(new Refused({ code: 'unavailable', message }));
        },
      };
      const onAbort = (): void => entry.refuse('The client has gone.');
      const { waitMs } = this.limits;
      const onTimeout = (): void => entry.refuse(`The write waited ${waitMs / 1000} s for its turn. Try again.`);
      const timer = setTimeout(onTimeout, waitMs);
      if (signal?.aborted) return onAbort();
      signal?.addEventListener('abort', onAbort);
      const noRoom = this.whyNoRoom(target);
      this.waiting.add(entry);
      this.dispatch();
      if (noRoom && this.waiting.has(entry)) entry.refuse(noRoom);
    });
  }

  private whyNoRoom({ tenant, workflowId }: Target): string | undefined {
    if (this.stopping) return STOPPING;
    const ofTenant = [...this.waiting].filter((entry) => entry.tenant === tenant);
    if (ofTenant.filter((entry) => entry.workflowId === workflowId).length >= this.limits.waitingPerWorkflow) {
      return 'Too many writes are waiting for this cluster. Try again.';
    }
    const full = ofTenant.length >= this.limits.waiting - this.waiting.size;
    return full ? 'Too many writes are waiting for Temporal. Try again.' : undefined;
  }

  private dispatch(): void {
    for (let entry = this.next(); entry; entry = this.next()) entry.begin();
  }

  /** The oldest write of the tenant that has the fewest slots, among those whose workflow has room. */
  private next(): Entry | undefined {
    const { slots, running, runningPerWorkflow } = this.limits;
    const holders = [...this.running].filter(({ hasSlot }) => hasSlot);
    if (holders.length >= slots || this.running.size >= running) return undefined;
    const [byTenant, byWorkflow] = [countBy(holders, 'tenant'), countBy(this.running, 'workflowId')];
    return [...this.waiting]
      .filter((entry) => byWorkflow(entry) < runningPerWorkflow)
      .sort((a, b) => byTenant(a) - byTenant(b))[0];
  }

  private refuseWaiting(message: string): void {
    for (const entry of this.waiting) entry.refuse(message);
  }
}

/** Marks an error as that of a write which may have been applied. */
export function inDoubt(error: unknown): unknown {
  return error instanceof Refused ? Object.assign(new Refused(error.refusal, true), { cause: error.cause }) : error;
}

function countBy(entries: Iterable<Entry>, key: 'tenant' | 'workflowId'): (entry: Entry) => number {
  const counts = new Map<string, number>();
  for (const entry of entries) counts.set(entry[key], (counts.get(entry[key]) ?? 0) + 1);
  return (entry) => counts.get(entry[key]) ?? 0;
}
