// Reading one operation: as it was a moment ago, or as soon as it has changed.
import type { Client } from '@temporalio/client';
import type { Operation } from '../rule/operation.js';
import { isFinal } from '../rule/status.js';
import { Changes } from './history-watcher.js';
import type { Crowd } from '../fleet/crowd.js';
import type { Known, Waiting } from './cluster-service.js';
import { SharedReads } from '../fleet/shared-reads.js';

export type Found = Known<Operation> | null;

export class Operations {
  readonly shared: SharedReads<Found>;
  private readonly changes: Changes;
  private readonly waits = new Set<() => void>();
  private released = false;

  constructor(
    client: Client,
    private readonly crowd: Crowd,
    maxAge: number,
  ) {
    this.shared = new SharedReads(maxAge);
    this.changes = new Changes(client, (workflowId) => this.shared.forget(workflowId));
  }

  recent(workflowId: string): Promise<Found> {
    return this.shared.take(workflowId, () => this.crowd.operation(workflowId));
  }

  async next(workflowId: string, { after, limit }: Waiting): Promise<Found> {
    const end = performance.now() + limit;
    const waitsOn = (found: Found): boolean =>
      found !== null && found.revision <= after && !isFinal(found.status) && !this.released && performance.now() < end;
    let found = await this.recent(workflowId);
    if (!waitsOn(found)) return found;

    let wake = (): void => undefined;
    const listener = (): void => wake();
    const stopListening = this.changes.listen(workflowId, listener);
    const timer = setInterval(listener, Math.max(1, end - performance.now()) + 2);
    this.waits.add(listener);
    try {
      for (;;) {
        // Made before the read, so that a change during the read is not missed.
        const woken = new Promise<void>((resolve) => (wake = resolve));
        found = await this.recent(workflowId);
        if (!waitsOn(found)) return found;
        await woken;
      }
    } finally {
      this.waits.delete(listener);
      clearInterval(timer);
      stopListening();
    }
  }

  /** Ends every wait, now and from now on. */
  release(): void {
    this.released = true;
    for (const wake of this.waits) wake();
  }
}
