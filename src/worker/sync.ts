// Keeps every record in step with its core, and migrates the clusters that 0.1 created. The workflow `sync` holds this
// activity, so it runs on one Temporal worker at a time. A cluster that has not changed costs Temporal only its line
// in a list.
import { setTimeout } from 'node:timers/promises';
import { cancellationSignal } from '@temporalio/activity';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { type CallCore, withHeartbeat } from '../activities/core-calls.js';
import { readForRecord } from '../activities/read.js';
import { withTimeout } from '../concurrency/timeout.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { isNews } from '../rule/cluster.js';
import { type ListedCluster, Lists } from '../service/lists.js';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import { hasAttributes } from '../temporal/namespace.js';
import type { SyncActivities } from '../workflows/definitions/activities.js';
import { clusterQuery, migrateSignal, observedSignal } from '../workflows/definitions/messages.js';
import { clusterWorkflowId, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';

const READ_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 10_000;
const MAX_READS_PER_CORE = 10;
/** With the sync off, clusters are only migrated, at this pace. */
const MIGRATION_PAUSE_MS = 100;

interface Dependencies {
  client: Client;
  callCore: CallCore;
  interval: number | null;
}

export function syncActivities({ logger, signal: stopping }: Lifecycle, dependencies: Dependencies): SyncActivities {
  return {
    // The activity fails as soon as this process stops, so that another Temporal worker takes over at once.
    syncClusters: () =>
      withHeartbeat(() =>
        withTimeout({ signal: stopping }, (own) =>
          withTimeout({ signal: cancellationSignal() }, (canceled) =>
            new Sync(dependencies, logger, AbortSignal.any([own, canceled])).run(),
          ),
        ),
      ).catch((error: unknown) => {
        if (!stopping.aborted) throw error;
        // The SDK logs any other failure as a warning, with its stack.
        const category = ApplicationFailureCategory.BENIGN;
        throw ApplicationFailure.create({ message: 'This Temporal worker is stopping.', category });
      }),
  };
}

class Sync {
  private readonly lists: Lists;
  /** A core that hangs holds up only its own clusters. */
  private readonly limiters = new Map<string, LimitFunction>();
  /** The ids of the clusters whose read, perhaps of an earlier pass, has not ended. */
  private readonly reading = new Set<string>();
  private indexHealth = false;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {
    this.lists = new Lists(dependencies.client);
  }

  async run(): Promise<never> {
    const { interval } = this.dependencies;
    if (interval === null) return this.onlyMigrate();
    for (;;) {
      const start = Date.now();
      await this.pass(start, interval).catch((err: unknown) => {
        if (!this.signal.aborted) this.logger.warn({ err }, 'The sync could not list the clusters');
      });
      await this.sleepUntil(start + interval);
    }
  }

  private async onlyMigrate(): Promise<never> {
    for await (const cluster of this.lists.allClusters()) {
      if (await this.migrate(cluster)) await this.sleepUntil(Date.now() + MIGRATION_PAUSE_MS);
    }
    return new Promise(() => undefined);
  }

  /** Spreads the reads evenly over the interval. */
  private async pass(start: number, interval: number): Promise<void> {
    const { client } = this.dependencies;
    this.indexHealth ||= await withDeadline(client, CALL_TIMEOUT_MS, () =>
      hasAttributes(client, [HEALTH_ATTRIBUTE.name]),
    );
    const step = interval / Math.max(1, await this.lists.countClusters());
    let turn = 0;
    for await (const cluster of this.lists.allClusters()) {
      await this.sleepUntil(start + Math.min(interval, step * turn++));
      const { id, core, name } = cluster.record;
      if (this.reading.has(id)) continue;
      this.reading.add(id);
      const limiter = this.limiters.get(core) ?? pLimit(MAX_READS_PER_CORE);
      this.limiters.set(core, limiter);
      void limiter(() => this.syncCluster(cluster))
        .catch(
          (err: unknown) => this.signal.aborted || this.logger.warn({ err, cluster: name }, 'Could not sync a cluster'),
        )
        .finally(() => this.reading.delete(id));
    }
  }

  private async syncCluster(cluster: ListedCluster): Promise<void> {
    this.signal.throwIfAborted();
    const { tenant, record, healthIndexed } = cluster;
    const { id, name, core, observed: known } = record;
    if ((await this.migrate(cluster)) && !(await this.isMigrated(cluster))) return;
    const { callCore } = this.dependencies;
    const { observed, error } = await readForRecord(
      callCore,
      { id, tenant, name, core },
      { known, timeoutMs: READ_TIMEOUT_MS },
    );
    const { indexHealth } = this;
    if (!isNews(record, observed) && (healthIndexed || !indexHealth)) return;
    if (error) this.logger.warn({ tenant, cluster: name, core, error }, 'A cluster could not be read from its core');
    await this.call(cluster, (handle) => handle.signal(observedSignal, { clusterId: id, observed, indexHealth }));
  }

  /** Resolves with whether the cluster needed it. */
  private async migrate(cluster: ListedCluster): Promise<boolean> {
    if (cluster.record.operations) return false;
    await this.call(cluster, (handle) => handle.signal(migrateSignal));
    return true;
  }

  /** 0.1's workflow would drop a reading. A migration that takes longer than this is followed up by the next pass. */
  private async isMigrated(cluster: ListedCluster): Promise<boolean> {
    await this.sleepUntil(Date.now() + 5 * MIGRATION_PAUSE_MS);
    return Boolean((await this.call(cluster, (handle) => handle.query(clusterQuery)))?.operations);
  }

  private call<T>({ tenant, record }: ListedCluster, work: (handle: WorkflowHandle) => Promise<T>): Promise<T | null> {
    const { client } = this.dependencies;
    const handle = client.workflow.getHandle(clusterWorkflowId(tenant, record.name));
    return withDeadline(client, CALL_TIMEOUT_MS, () => work(handle)).catch(nullIfNotFound);
  }

  private sleepUntil(time: number): Promise<void> {
    return setTimeout(Math.max(0, time - Date.now()), undefined, { signal: this.signal });
  }
}
