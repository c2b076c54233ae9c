import { statSync } from 'node:fs';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { EMPTY_STATE, type State } from './state.js';

/** A file per cluster. Several processes may share the folder. Ids must be plain file names. */
export interface Store {
  /** Sorted. */
  ids(): Promise<string[]>;
  read(id: string): Promise<State>;
  /** Runs `change` under the cluster's lock. If `change` throws, the state stays as it is. */
  update(id: string, change: (state: State) => State): Promise<State>;
}

/** The retries last long enough for the lock of a killed process to go stale. */
const LOCK_OPTIONS = {
  realpath: false,
  stale: 5000,
  retries: { retries: 100, minTimeout: 5, maxTimeout: 100, randomize: true },
};

export async function openStore(folder: string, logger: Logger): Promise<Store> {
  await mkdir(folder, { recursive: true });
  const fileOf = (id: string): string => join(folder, `${id}.json`);
  const cache = new Map<string, { version: string; state: State }>();

  /** Parses a file only if it has changed. Every update makes the file longer, so a coarse clock hides none. */
  async function read(id: string): Promise<State> {
    try {
      // A list calls this for every cluster, and the asynchronous stat costs several times as much.
      const { ino, mtimeMs, size } = statSync(fileOf(id));
      const version = `${ino} ${mtimeMs} ${size}`;
      const cached = cache.get(id);
      if (cached?.version === version) return cached.state;
      const state = JSON.parse(await readFile(fileOf(id), 'utf8')) as State;
      cache.set(id, { version, state });
      return state;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return EMPTY_STATE;
      throw new Error(`The sandbox cannot read its file ${id}.json.`, { cause: error });
    }
  }

  return {
    read,
    async ids() {
      const names = await readdir(folder);
      return names
        .filter((name) => /^[^.].*\.json$/.test(name))
        .map((name) => basename(name, '.json'))
        .sort();
    },
    async update(id, change) {
      const onCompromised = (err: Error): void => logger.warn({ err, id }, 'the sandbox lost a lock');
      const release = await lock(fileOf(id), { ...LOCK_OPTIONS, onCompromised });
      try {
        const before = await read(id);
        const after = change(before);
        if (after !== before) await writeFileAtomic(fileOf(id), JSON.stringify(after));
        return after;
      } finally {
        await release();
      }
    },
  };
}
