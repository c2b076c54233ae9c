// Keeps every record in step with its core, and migrates the clusters that 0.1 created. The workflow `sync` holds this
// activity, so it runs on one Temporal worker at a time. A core with `list` has a poller, and every cluster that no
// list covers is read directly. A cluster that has not changed costs Temporal only its line in a list.
import { setTimeout } from 'node:timers/promises';
import { cancellationSignal, heartbeat } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import { coreCaller, withHeartbeat } from '../activities/core-calls.js';
import { withTimeout } from '../concurrency/timeout.js';
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { Discoverer } from '../discovery/discoverer.js';
import type { Metrics } from '../metrics/metrics.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { MINUTE } from '../rule/time.js';
import { Adoptions } from '../service/adoptions.js';
import { type ListedCluster, Lists } from '../service/lists.js';
import { WorkflowReader } from '../service/reader.js';
import { Submissions } from '../service/submissions.js';
import type { SyncActivities, SyncStatus } from '../workflows/definitions/activities.js';
import { Directory } from './directory.js';
import type { PhaseRelay } from './phase-relay.js';
import { Poller } from './poller.js';
import { Reporter } from './reporter.js';

const MAX_READS_PER_CORE = 10;
/** With the sync off, clusters are only migrated, at this pace. */
const MIGRATION_PAUSE_MS = 100;
/** `speed` makes neither a list nor Temporal any faster. */
const MIN_POLL_INTERVAL_MS = 250;
/** The pollers go through all records this often at least, for the steps that no change at the core sets off. */
const MAX_SCAN_INTERVAL_MS = 5 * MINUTE;

interface Dependencies {
  client: Client;
  cores: Cores;
  config: Config;
  metrics: Metrics;
  relay: PhaseRelay;
}

export function syncActivities({ logger, signal: stopping }: Lifecycle, dependencies: Dependencies): SyncActivities {
  return {
    // The activity fails as soon as this process stops, so that another Temporal worker takes over at once.
    syncClusters: () =>
      withTimeout({ signal: stopping }, (own) =>
        withTimeout({ signal: cancellationSignal() }, (canceled) => {
          const sync = new Sync(dependencies, logger, AbortSignal.any([own, canceled]));
          return withHeartbeat(
            () => sync.run(),
            () => sync.status,
          );
        }),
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
  private readonly reporter: Reporter;
  private readonly relay: PhaseRelay;
  private readonly pollers: Map<string, Poller>;
  private readonly interval: number | null;
  /** A core that hangs holds up only its own clusters. */
  private readonly limiters = new Map<string, LimitFunction>();
  /** The ids of the clusters whose read, perhaps of an earlier pass, has not ended. */
  private readonly reading = new Set<string>();

  constructor(
    { client, cores, config, metrics, relay }: Dependencies,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {
    const { policy, syncInterval, speed } = config;
    const reader = new WorkflowReader(client);
    const submissions = new Submissions(client, reader, policy);
    const adoptions = new Adoptions(client, reader, submissions);
    this.interval = syncInterval;
    this.relay = relay;
    this.lists = new Lists(client);
    this.reporter = new Reporter({ client, callCore: coreCaller(cores, metrics), submissions, policy, logger });

    const listing = [...cores].filter(([, core]) => core.list !== undefined);
    const scanInterval = Math.max(1000, Math.min(syncInterval ?? Infinity, MAX_SCAN_INTERVAL_MS / speed));
    const directory = new Directory(
      this.lists,
      listing.map(([name]) => name),
      scanInterval,
    );
    const interval = Math.max(MIN_POLL_INTERVAL_MS, policy.pacing.pollInterval);
    const shared = {
      interval,
      syncs: syncInterval !== null,
      directory,
      reporter: this.reporter,
      adoptions,
      metrics,
      logger,
    };
    this.pollers = new Map(
      listing.map(([name, core]) => {
        const discoverer = new Discoverer([name, core], { config, adoptions, logger });
        return [
          name,
          new Poller({ ...shared, name, core, discoverer, onChange: () => heartbeat(this.status) }, signal),
        ];
      }),
    );
  }

  get status(): SyncStatus {
    return { failing: [...this.pollers.values()].flatMap(({ failing }) => failing ?? []) };
  }

  async run(): Promise<never> {
    const { interval } = this;
    await this.reporter.checkAttributes();
    for (const poller of this.pollers.values()) void poller.run();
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
      if (await this.reporter.migrate(cluster)) await this.sleepUntil(Date.now() + MIGRATION_PAUSE_MS);
    }
    return withTimeout({ signal: this.signal }, () => new Promise(() => undefined));
  }

  /** Spreads the reads evenly over the interval. */
  private async pass(start: number, interval: number): Promise<void> {
    await this.reporter.checkAttributes();
    const step = interval / Math.max(1, await this.lists.countClusters());
    let turn = 0;
    for await (const cluster of this.lists.allClusters()) {
      await this.sleepUntil(start + Math.min(interval, step * turn++));
      this.relay.catchUp(cluster.tenant, cluster.record);
      const { id, core, name } = cluster.record;
      if (this.reading.has(id) || this.pollers.get(core)?.covers(cluster.record)) continue;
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
    const { reporter } = this;
    const observed = await reporter.read(cluster);
    if (reporter.needsReport(cluster, observed)) await reporter.report(cluster, observed);
    if (reporter.needsFollow(cluster, observed)) await reporter.follow(cluster);
  }

  private sleepUntil(time: number): Promise<void> {
    return setTimeout(Math.max(0, time - Date.now()), undefined, { signal: this.signal });
  }
}
