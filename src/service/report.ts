// Makes the report from Temporal's visibility store, within a bounded time and a bounded load.
import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { iso } from '../rule/time.js';
import { unavailable, withDeadline } from '../temporal/calls.js';
import type { Period, Report } from './cluster-service.js';
import type { Lists } from './lists.js';
import { Tally } from './report-tally.js';

/** Includes the wait for a turn. It leaves time for a last page before a client or a proxy gives up. */
export const SCAN_TIMEOUT_MS = 20_000;
const RETENTION_TIMEOUT_MS = 3000;
const MAX_CONCURRENT_SCANS = 2;
const MIN_TTL_MS = 1000;
/** A report is kept for this many times as long as it took, so that asking again and again costs Temporal little. */
const TTL_PER_SCAN_TIME = 3;

export class Reports {
  private readonly limiter = pLimit(MAX_CONCURRENT_SCANS);
  private readonly recent = new LRUCache<string, Report, Period & { tenant: string }>({
    max: 100,
    ttl: MIN_TTL_MS,
    ignoreFetchAbort: true,
    fetchMethod: async (_key, _expired, { context: { tenant, ...period }, options }) => {
      const began = Date.now();
      const [counted, retention] = await Promise.all([
        this.limiter(() => this.scan(tenant, period, began + SCAN_TIMEOUT_MS)),
        this.retention(),
      ]);
      options.ttl = Math.max(MIN_TTL_MS, TTL_PER_SCAN_TIME * (Date.now() - began));
      return {
        ...counted,
        generatedAt: iso(began),
        retention,
        retainedSince: retention ? iso(began - retention) : null,
      };
    },
  });

  constructor(
    private readonly client: Client,
    private readonly lists: Pick<Lists, 'allOperations'>,
  ) {}

  /** Callers who ask for the same report share one scan. */
  of(tenant: string, period: Period): Promise<Report> {
    return this.recent.forceFetch([tenant, period.since, period.until].join('/'), { context: { tenant, ...period } });
  }

  private async scan(tenant: string, period: Period, end: number): Promise<Pick<Report, 'items' | 'complete'>> {
    if (Date.now() >= end) throw unavailable('Other reports took all the time that this one had.');
    const { since, until = Infinity } = period;
    const tally = new Tally();
    // Temporal cannot filter by `until`. It is applied here, so that the operations that it leaves out cannot keep the
    // loop from seeing the time.
    for await (const operation of this.lists.allOperations(tenant, { since })) {
      if (Date.now() >= end) return { items: tally.items(), complete: false };
      if (Date.parse(operation.submittedAt) < until) tally.add(operation);
    }
    return { items: tally.items(), complete: true };
  }

  /** Null if Temporal does not say, as when this login may not describe its namespace. */
  private async retention(): Promise<number | null> {
    const { workflowService, options } = this.client;
    const described = await withDeadline(this.client, RETENTION_TIMEOUT_MS, () =>
      workflowService.describeNamespace({ namespace: options.namespace }),
    ).catch(() => null);
    return optionalTsToMs(described?.config?.workflowExecutionRetentionTtl) || null;
  }
}
