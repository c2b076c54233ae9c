// Lists one core in each interval, and has the clusters that changed looked into. It runs inside the sync, so each core
// has one poller however many Temporal workers there are.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { type Core, CoreBusy, type ListItem } from '../cores/core.js';
import { placeOf } from '../cores/inspect.js';
import type { Discoverer } from '../discovery/discoverer.js';
import type { Metrics } from '../metrics/metrics.js';
import { messageOf } from '../process/start-error.js';
import { type ClusterRecord, idAtCore, isWatched } from '../rule/cluster.js';
import { truncate } from '../rule/limits.js';
import { healthOf, type ObservedState, sameObserved, snapshotOf } from '../rule/observed.js';
import { iso } from '../rule/time.js';
import type { Adoptions } from '../service/adoptions.js';
import type { ListedCluster } from '../service/lists.js';
import type { SyncStatus } from '../workflows/definitions/activities.js';
import type { Directory } from './directory.js';
import type { Reporter } from './reporter.js';

const MAX_CONCURRENT_CLUSTERS = 8;
/** Each failure in a row doubles the pause before the next try, up to this many intervals. */
const MAX_BACKOFF = 32;
/** How often a cluster is looked at again after a change, while its record is in flux. */
const MAX_RECHECKS = 4;

export interface PollerOptions {
  name: string;
  core: Core;
  interval: number;
  /** With the sync off, changes are followed and no reading is reported. */
  syncs: boolean;
  directory: Directory;
  reporter: Reporter;
  adoptions: Pick<Adoptions, 'named'>;
  discoverer: Pick<Discoverer, 'discovers' | 'onListing' | 'recordOf'>;
  metrics: Pick<Metrics, 'countCoreCall'>;
  logger: Logger;
  /** Called after the first poll, and whenever polls begin or cease to fail. */
  onChange: () => void;
}

/** What the poller knows of one id. `item` and `observed` are absent if the last list did not have the cluster. */
interface Entry {
  item?: ListItem;
  observed?: ObservedState;
  /** The poll in which to look into the cluster. */
  due: number;
  /** The looks since its last change. */
  tries: number;
  /** The looks that have failed in a row. */
  failures: number;
  /** A scan has found that its record lacks something. */
  behind?: boolean;
  busy?: boolean;
  recorded?: boolean;
}

export class Poller {
  private readonly entries = new Map<string, Entry>();
  /** A fleet that is being adopted must not hold up the clusters that have records. */
  private readonly limiters = { known: pLimit(MAX_CONCURRENT_CLUSTERS), unknown: pLimit(MAX_CONCURRENT_CLUSTERS) };
  /** Why the last poll failed, if it did. */
  failing?: SyncStatus['failing'][number];
  private polls = 0;
  private failures = 0;
  private scansSeen = 0;

  constructor(
    private readonly options: PollerOptions,
    private readonly signal: AbortSignal,
  ) {}

  /** Whether the last list succeeded and had this cluster. The sync reads any other cluster directly. */
  covers(record: ClusterRecord): boolean {
    return this.failures === 0 && this.entries.get(idAtCore(record))?.item !== undefined;
  }

  async run(): Promise<void> {
    const { interval, directory, onChange } = this.options;
    for (let first = true; !this.signal.aborted; first = false) {
      const [began, failedBefore] = [Date.now(), this.failures > 0];
      let retryAfter = 0;
      try {
        await this.poll();
        // The sync's direct reads may have failed meanwhile too.
        if (failedBefore) directory.requestScan();
        [this.failures, this.failing] = [0, undefined];
      } catch (error) {
        if (this.signal.aborted) return;
        this.recordFailure(error, began);
        if (error instanceof CoreBusy) ({ retryAfter } = error);
      }
      if (first || failedBefore !== this.failures > 0) onChange();
      const pause = Math.max(retryAfter, began + interval * backoff(this.failures) - Date.now(), 0);
      await sleep(pause, undefined, { signal: this.signal }).catch(() => undefined);
    }
  }

  private recordFailure(error: unknown, at: number): void {
    const { name: core, logger } = this.options;
    const message = truncate(messageOf(error));
    if (this.failures++ === 0) logger.warn({ core, error: message }, 'Cannot poll a core');
    this.failing = { core, since: this.failing?.since ?? iso(at), message };
  }

  private async poll(): Promise<void> {
    const { name, directory, discoverer, syncs, logger } = this.options;
    await directory.refresh((err) => logger.warn({ err }, 'The sync could not list the clusters'));
    const records = directory.on(name);
    const needed = ({ record }: ListedCluster): boolean => syncs || record.groups.some((group) => group.autoscaled);
    if (!discoverer.discovers && ![...records.values()].some(needed)) {
      this.entries.clear();
      return directory.requestScanIfCountChanged();
    }
    const listed = await this.list();
    const scanned = this.scansSeen !== directory.scans;
    this.scansSeen = directory.scans;
    this.polls += 1;
    for (const id of new Set([...listed.keys(), ...records.keys(), ...this.entries.keys()])) {
      if (listed.has(id) || records.has(id)) this.update(id, listed.get(id) ?? {}, scanned);
      else this.entries.delete(id);
    }
    const due = [...this.entries].filter(([, entry]) => entry.due <= this.polls && !entry.busy);
    // In a large fleet, the clusters that need a person are the first to show.
    const rank = ({ observed }: Entry): number => Number(healthOf(observed) === 'ok');
    for (const [id, entry] of due.sort(([, a], [, b]) => rank(a) - rank(b))) this.enqueue(id, entry);
  }

  private async list(): Promise<Map<string, Pick<Entry, 'item' | 'observed'>>> {
    const { name, core, metrics, discoverer } = this.options;
    const at = Date.now();
    const listing = await core.list?.({ signal: this.signal }).catch((error: unknown) => {
      metrics.countCoreCall(name, 'list', false);
      throw error;
    });
    if (!listing) throw new Error('This core has no list.');
    metrics.countCoreCall(name, 'list', true);
    discoverer.onListing(listing);
    const place = await placeOf(core);
    return new Map(
      listing.items.map((item) => [item.id, { item, observed: { snapshot: snapshotOf(item.facts, at, place) } }]),
    );
  }

  private update(id: string, { item, observed }: Pick<Entry, 'item' | 'observed'>, scanned: boolean): void {
    const { name, directory, discoverer } = this.options;
    const cluster = directory.on(name).get(id);
    const known = this.entries.get(id);
    const entry: Entry = known ?? { due: Infinity, tries: 0, failures: 0 };
    // At the start, the scan has just shown every record, so only discovery has any use for an id without one.
    const changed = known ? !sameObserved(known.observed, observed) : !cluster && (discoverer.discovers || !scanned);
    if (changed || (entry.recorded && !cluster)) Object.assign(entry, { due: this.polls, tries: 0 });
    if (cluster && (scanned || !known) && this.isBehind(cluster, observed)) {
      Object.assign(entry, { due: this.polls, behind: true });
    }
    this.entries.set(id, Object.assign(entry, { item, observed, recorded: cluster !== undefined }));
  }

  /** A cluster that the list lacks needs a direct read, unless its record knows that it is absent. */
  private isBehind(cluster: ListedCluster, observed?: ObservedState): boolean {
    const { reporter, syncs } = this.options;
    if (!observed) return syncs && cluster.record.observed?.snapshot?.exists !== false;
    return (syncs && reporter.needsReport(cluster, observed)) || reporter.needsFollow(cluster, observed);
  }

  private enqueue(id: string, entry: Entry): void {
    const { name, directory, logger } = this.options;
    entry.busy = true;
    void this.limiters[directory.on(name).has(id) ? 'known' : 'unknown'](async () => {
      if (this.signal.aborted) return;
      entry.due = Infinity;
      let again = true;
      try {
        again = (await this.lookInto(id, entry)) && entry.tries < MAX_RECHECKS;
        entry.failures = 0;
      } catch (err) {
        // One failure is usual, as when a cluster is deleted between the list and the direct read.
        if (++entry.failures === 2 && !this.signal.aborted)
          logger.warn({ err, core: name, id }, 'Could not sync a cluster');
      }
      if (again) entry.due = Math.min(entry.due, this.polls + backoff(entry.tries++));
      entry.busy = false;
    });
  }

  /** Resolves with whether the cluster needs another look, even if it does not change. */
  private async lookInto(id: string, entry: Entry): Promise<boolean> {
    const { reporter, syncs } = this.options;
    const cluster = await this.currentRecord(id, entry.item);
    if (!cluster || !(entry.observed || syncs)) return false;
    // Absence from a list proves nothing.
    const observed = entry.observed ?? (await reporter.read(cluster));
    const news = syncs && reporter.needsReport(cluster, observed);
    const watched = news && !entry.behind && isWatched(cluster.record, observed);
    const follows = reporter.needsFollow(cluster, observed);
    if (follows) await reporter.follow(cluster);
    else if (news && !watched) await reporter.report(cluster, observed);
    entry.behind = false;
    return watched || follows || isInFlux(cluster);
  }

  private async currentRecord(id: string, item?: ListItem): Promise<ListedCluster | undefined> {
    const { name, directory, adoptions, discoverer } = this.options;
    const records = directory.on(name);
    const last = records.get(id);
    const named = last && (await adoptions.named(last.tenant, last.record.name));
    const stands = named?.record.core === name && idAtCore(named.record) === id;
    if (!stands) records.delete(id);
    const cluster = stands ? named : item && (await discoverer.recordOf(item));
    if (cluster) records.set(id, cluster);
    return cluster;
  }
}

/** Whether the record is about to change, so that a reading which is no news now may be news then. */
function isInFlux({ record, taskPending }: ListedCluster): boolean {
  return taskPending === true || Boolean(record.accounts?.holds.length);
}

function backoff(tries: number): number {
  return Math.min(MAX_BACKOFF, 2 ** tries);
}
