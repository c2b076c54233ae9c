// Reads for those who only look, of whom there may be thousands.
import pLimit from 'p-limit';
import pTimeout from 'p-timeout';
import type { ClusterRecord } from '../rule/cluster.js';
import type { Operation } from '../rule/operation.js';
import { unavailable } from '../temporal/calls.js';
import type { Known } from '../service/cluster-service.js';
import { PATIENCE, type Reads } from '../service/reader.js';
import { operationIn, recordIn, type Stored } from '../service/memo.js';

const QUERIES_A_SECOND = 10;
const CALLS_AT_ONCE = 4;
const LONGEST_WAIT = 3000;

/**
 * A query may make a Temporal worker replay the workflow, and deadlines and retries wait in the same queue. So reads
 * are queries only while they are few. A crowd takes the memo, which says the same unless the workflow has work waiting.
 */
export class Crowd {
  private tally = { since: -Infinity, reads: 0, before: 0 };
  private readonly calls = pLimit(CALLS_AT_ONCE);

  /** `ready` resolves if a Temporal worker answers. */
  constructor(
    private readonly reads: Reads,
    private readonly ready: () => Promise<void>,
  ) {}

  operation(workflowId: string): Promise<Known<Operation> | null> {
    return this.read(workflowId, operationIn, () => this.reads.operation(workflowId));
  }

  record(workflowId: string): Promise<Known<ClusterRecord> | null> {
    return this.read(workflowId, recordIn, () => this.reads.record(workflowId));
  }

  private async read<T extends object>(
    workflowId: string,
    fromMemo: (stored: Stored) => T | null,
    query: () => Promise<Known<T> | null>,
  ): Promise<Known<T> | null> {
    if (this.mayQuery()) return query();
    const served = this.served();
    const stored = await this.inTurn(() => this.reads.stored(workflowId));
    const value = stored && fromMemo(stored);
    if (!stored?.open) return value;
    if (!(await served)) return value && { ...value, stale: true };
    return stored.busy ? this.inTurn(query) : value;
  }

  /** The queue is kept here, where it holds up only readers, and not in Temporal. */
  private inTurn<T>(call: () => Promise<T>): Promise<T> {
    const end = performance.now() + LONGEST_WAIT;
    return this.calls(() => {
      if (performance.now() > end) throw unavailable('Too many reads are waiting for Temporal.');
      return call();
    });
  }

  /** Neither this second nor the one before has had too many reads. */
  private mayQuery(): boolean {
    const now = performance.now();
    const { since, reads } = this.tally;
    if (now - since >= 1000) this.tally = { since: now, reads: 0, before: now - since < 2000 ? reads : 0 };
    this.tally.reads += 1;
    return Math.max(this.tally.reads, this.tally.before) <= QUERIES_A_SECOND;
  }

  private served(): Promise<boolean> {
    return pTimeout(this.ready(), { milliseconds: PATIENCE }).then(
      () => true,
      () => false,
    );
  }
}
