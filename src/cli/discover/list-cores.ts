// Asks each core for its list, once.
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../config/config.js';
import type { Listing } from '../../cores/core.js';
import { type NamedCore, openCore } from '../../cores/registry.js';
import { createLogger } from '../../process/logger.js';
import { LOOPBACK } from '../../process/ports.js';
import { messageOf } from '../../process/start-error.js';
import { type Sandbox, startSandbox } from '../../sandbox/server.js';

export interface CoreListing extends Listing {
  core: string;
  /** Why the list failed. It then has no items. */
  error?: string;
}

/** A core may create the data folder when it is opened, so an empty temporary folder stands in for a missing one. */
export async function listCores(config: Config, cores: NamedCore[], dataDir: string): Promise<CoreListing[]> {
  const standIn = existsSync(dataDir) ? undefined : await mkdtemp(join(tmpdir(), 'dogwatch-discover-'));
  try {
    return await Promise.all(cores.map((core) => listCore(config, core, standIn ?? dataDir)));
  } finally {
    if (standIn) await rm(standIn, { recursive: true, force: true });
  }
}

async function listCore(config: Config, [name, core]: NamedCore, dataDir: string): Promise<CoreListing> {
  let sandbox: Sandbox | undefined;
  try {
    if (core.type === 'sandbox') {
      const logger = createLogger('warn');
      sandbox = await startSandbox({ dataDir, speed: config.speed, host: LOOPBACK, port: 0, logger });
    }
    const opened = openCore(config, [name, core], { dataDir, sandboxUrl: sandbox?.url });
    // An opened core has its own timeout for a list.
    const listing = await opened.list?.({ signal: new AbortController().signal });
    if (!listing) throw new Error('It has no list.');
    return { core: name, ...listing };
  } catch (error) {
    return { core: name, items: [], problems: [], error: messageOf(error) };
  } finally {
    await sandbox?.close();
  }
}
