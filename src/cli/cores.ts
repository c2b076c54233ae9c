// Opens the config's cores for a command, and serves the sandbox when a command needs it.
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { openCores, usesSandbox } from '../cores/registry.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { LOOPBACK } from '../process/ports.js';
import { startSandbox } from '../sandbox/server.js';
import { openDataDir } from './data-dir.js';
import type { SandboxOptions } from './options.js';

/** Logs the config's warning, and serves a sandbox on loopback if one of the cores is the sandbox. */
export async function startCores(
  lifecycle: Lifecycle,
  { config, dataDir, sandboxPort = 0 }: { config: Config; dataDir: string; sandboxPort?: number },
): Promise<{ cores: Cores; sandboxUrl?: string }> {
  if (config.warning) lifecycle.logger.warn(config.warning);
  const sandboxUrl = usesSandbox(config)
    ? await serveSandbox(lifecycle, { dataDir, speed: config.speed, host: LOOPBACK, port: sandboxPort })
    : undefined;
  return { cores: openCores(config, { dataDir, sandboxUrl }), sandboxUrl };
}

/** Resolves with the sandbox's URL. */
export async function serveSandbox(lifecycle: Lifecycle, options: SandboxOptions): Promise<string> {
  const { host, port, speed = 1 } = options;
  const dataDir = await openDataDir(options.dataDir);
  const sandbox = await startSandbox({ dataDir, speed, host, port, logger: lifecycle.logger });
  lifecycle.onStop('The sandbox', () => sandbox.close());
  return sandbox.url;
}
