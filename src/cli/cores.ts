import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { openCores, usesSandbox } from '../cores/registry.js';
import type { Lifetime } from '../process/lifecycle.js';
import { LOOPBACK } from './options.js';
import { serveSandbox } from './parts/sandbox.js';

/** Opens the config's cores, and serves a sandbox on loopback if one of them is the sandbox. */
export async function startCores(
  life: Lifetime,
  { config, dataDir, sandboxPort = 0 }: { config: Config; dataDir: string; sandboxPort?: number },
): Promise<{ cores: Cores; sandboxUrl?: string }> {
  const sandboxUrl = usesSandbox(config)
    ? await serveSandbox(life, { dataDir, speed: config.speed, host: LOOPBACK, port: sandboxPort })
    : undefined;
  return { cores: openCores(config, { dataDir, sandboxUrl }), sandboxUrl };
}
