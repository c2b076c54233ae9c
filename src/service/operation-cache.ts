// A TTL cache of operations, and waiting for an operation to change.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import type { Operation } from '../rule/operation.js';
import { isFinal } from '../rule/status.js';
import type { MaybeStale, WaitOptions } from './cluster-service.js';
import { HistoryWatcher } from './history-watcher.js';

/** Null when there is no such operation. */
export type Found = MaybeStale<Operation> | null;

export class OperationCache {
  /** It holds promises, so the TTL counts from the start of a read. */
  private readonly reads: LRUCache<string, Promise<Found>>;
  private readonly histories: HistoryWatcher;
  private readonly waiters = new Set<() => void>();
  private stopping = false;

  constructor(
    client: Client,
    read: (workflowId: string) => Promise<Found>,
    private readonly ttlMs: number,
    pollIntervalMs: number,
  ) {
    this.reads = new LRUCache({ max: 2000, ttl: ttlMs, ttlResolution: 0, memoMethod: (id) => read(id) });
    this.histories = new HistoryWatcher(client, (workflowId) => this.reads.delete(workflowId), pollIntervalMs);
  }

  get(workflowId: string): Promise<Found> {
    return this.reads.memo(workflowId);
  }

  /** Resolves when the operation is past the revision `after` or is final, or else at the timeout. */
  async waitForChange(workflowId: string, { after, timeoutMs }: WaitOptions): Promise<Found> {
    const end = performance.now() + timeoutMs;
    const keepWaiting = (found: Found): boolean =>
      found !== null && found.revision <= after && !isFinal(found.status) && !this.stopping && performance.now() < end;
    let found = await this.get(workflowId);
    if (!keepWaiting(found)) return found;

    let wake = (): void => undefined;
    const waiter = (): void => wake();
    const unsubscribe = this.histories.subscribe(workflowId, waiter);
    const timer = setInterval(waiter, Math.max(1, end - performance.now()) + 2);
    this.waiters.add(waiter);
    try {
      for (;;) {
        // The promise is made before the read, so that a change during the read is not missed.
        const woken = new Promise<void>((resolve) => (wake = resolve));
        found = await this.get(workflowId);
        if (!keepWaiting(found)) return found;
        await woken;
      }
    } finally {
      this.waiters.delete(waiter);
      clearInterval(timer);
      unsubscribe();
    }
  }

  /**
   * Resolves when every read that began before now has expired, in this API process and in any other. A write waits
   * for this before it answers, so its client sees the write whichever process serves the next read.
   */
  waitForExpiry(): Promise<void> {
    return sleep(this.ttlMs + 2);
  }

  /** Answers every waiting request at once, now and from now on. */
  endWaits(): void {
    this.stopping = true;
    for (const wake of this.waiters) wake();
  }
}
