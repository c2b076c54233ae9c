import { access, constants, mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import type { Lifecycle } from '../process/lifecycle.js';
import { messageOf, StartError } from '../process/start-error.js';

/** Creates the folder if it is missing, and resolves with its real path. */
export async function openDataDir(path: string): Promise<string> {
  try {
    await mkdir(path, { recursive: true });
    await access(path, constants.W_OK);
    return await realpath(path);
  } catch (error) {
    throw new StartError(`Cannot use ${path} as the data folder: ${messageOf(error)}`);
  }
}

/**
 * A process that was suspended keeps its lock, unless another process acquired it in the meantime. The retries last
 * longer than `stale`, so the lock of a killed process can always be acquired.
 */
export async function lockDataDir(lifecycle: Lifecycle, dataDir: string): Promise<void> {
  try {
    const release = await lock(dataDir, {
      lockfilePath: join(dataDir, 'dev.lock'),
      stale: 4000,
      update: 1000,
      retries: { retries: 22, factor: 1, minTimeout: 250 },
      onCompromised: () => lifecycle.fail(new StartError(`The data folder ${dataDir} was removed or taken over.`)),
    });
    lifecycle.onStop('The data folder lock', release);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
    throw new StartError(`Another dogwatch dev is using ${dataDir}. Stop it, or choose another --data-dir.`);
  }
}
