// The records on the cores with `list`, as the pollers last saw them. With it, a cluster that has not changed costs
// Temporal nothing between two scans.
import { idAtCore } from '../rule/cluster.js';
import type { ListedCluster, Lists } from '../service/lists.js';

/** A scan that somebody asks for waits this many times as long as the last scan took. */
const SCAN_PAUSE_FACTOR = 10;

export class Directory {
  /** Counts the scans that have ended. */
  scans = 0;
  /** By core, and then by the id at that core. */
  private readonly records: Map<string, Map<string, ListedCluster>>;
  private last = { began: 0, ended: 0, count: 0 };
  /** The records that the last scan did not show. */
  private missed = new Set<ListedCluster>();
  private wanted = false;
  private scanning?: Promise<void>;

  constructor(
    private readonly lists: Pick<Lists, 'allClusters' | 'countClusters'>,
    cores: string[],
    private readonly interval: number,
  ) {
    this.records = new Map(cores.map((core) => [core, new Map<string, ListedCluster>()]));
  }

  on(core: string): Map<string, ListedCluster> {
    return this.records.get(core) ?? new Map<string, ListedCluster>();
  }

  requestScan(): void {
    this.wanted = true;
  }

  /** For a poller that lists nothing, and so cannot see its core's first cluster appear. */
  async requestScanIfCountChanged(): Promise<void> {
    if ((await this.lists.countClusters()) !== this.last.count) this.requestScan();
  }

  /** Scans if that is due. Only the first scan is waited for, because until then no cluster is known to have a record. */
  async refresh(onError: (error: unknown) => void): Promise<void> {
    const { began, ended } = this.last;
    const now = Date.now();
    const due = now >= began + this.interval || (this.wanted && now >= ended + SCAN_PAUSE_FACTOR * (ended - began));
    if (due) this.scanning ??= this.scan().finally(() => (this.scanning = undefined));
    if (this.scans === 0) await this.scanning;
    else void this.scanning?.catch(onError);
  }

  /** A scan can miss a workflow that continues as new meanwhile, so a record goes only once two scans have missed it. */
  private async scan(): Promise<void> {
    const began = Date.now();
    this.wanted = false;
    const found = new Set<ListedCluster>();
    for await (const cluster of this.lists.allClusters()) {
      found.add(cluster);
      this.records.get(cluster.record.core)?.set(idAtCore(cluster.record), cluster);
    }
    const missed = [...this.records.values()]
      .flatMap((records) => [...records.values()])
      .filter((each) => !found.has(each));
    for (const { record } of missed.filter((each) => this.missed.has(each)))
      this.on(record.core).delete(idAtCore(record));
    this.missed = new Set(missed);
    this.last = { began, ended: Date.now(), count: found.size };
    this.scans += 1;
  }
}
