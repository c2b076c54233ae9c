import { mkdir, readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Logger } from 'pino';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { EMPTY_STATE, type State } from './state.js';

/** A file per cluster. Several processes may share the folder, so nothing is cached. Ids must be plain file names. */
export interface Store {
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

  async function read(id: string): Promise<State> {
    try {
      return JSON.parse(await readFile(fileOf(id), 'utf8')) as State;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return EMPTY_STATE;
      throw new Error(`The sandbox cannot read its file ${id}.json.`, { cause: error });
    }
  }

  return {
    read,
    async ids() {
      const names = await readdir(folder);
      return names.filter((name) => /^[^.].*\.json$/.test(name)).map((name) => basename(name, '.json'));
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
