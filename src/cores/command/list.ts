// Gives each listed cluster the status of its latest start, as an observation does.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Listing, ListItem } from '../core.js';
import { type StartStatus, startStatusAt, withStartStatus } from './observe.js';
import { lastPosition } from './queue.js';
import { clusterFolderName, ifErrorCode } from './records.js';

const MAX_FOLDERS_AT_ONCE = 16;

interface Entry {
  position: number;
  status: StartStatus;
}

/** Keeps each final status, so that an idle cluster costs a list one look at its queue. */
export class StartStatuses {
  /** By the name of the cluster's folder. */
  private latest = new Map<string, Entry | Error>();

  constructor(private readonly clustersDir: string) {}

  /** Reads the statuses before the list, so that no facts are older than a start program's exit. */
  async addTo(list: () => Promise<Listing>): Promise<Listing> {
    const entries = await this.readAll();
    const listing = await list();
    const [items, problems]: [ListItem[], string[]] = [[], [...listing.problems]];
    for (const item of listing.items) {
      const entry = entries.get(clusterFolderName(item.id));
      if (entry instanceof Error) problems.push(`The cluster "${item.id}" is left out. ${entry.message}`);
      else items.push({ ...item, facts: withStartStatus(item.facts, entry?.status ?? {}) });
    }
    return { items, problems };
  }

  private async readAll(): Promise<Map<string, Entry | Error>> {
    const folders = await readdir(this.clustersDir).catch(ifErrorCode<string[]>('ENOENT', []));
    const limit = pLimit(MAX_FOLDERS_AT_ONCE);
    const entries = folders.map(
      async (folder) => [folder, await limit(() => this.read(folder)).catch((error: Error) => error)] as const,
    );
    return (this.latest = new Map(await Promise.all(entries)));
  }

  private async read(folder: string): Promise<Entry> {
    const clusterDir = join(this.clustersDir, folder);
    const position = await lastPosition(clusterDir);
    const known = this.latest.get(folder);
    if (known && !(known instanceof Error) && known.position === position && known.status.final) return known;
    return { position, status: await startStatusAt(clusterDir, position) };
  }
}
