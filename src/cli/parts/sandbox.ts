import { startSandbox } from '../../sandbox/server.js';
import { openDataDir } from '../data-dir.js';
import type { Lifetime } from '../../process/lifecycle.js';
import type { SandboxOptions } from '../options.js';

/** Resolves with the sandbox's URL. */
export async function serveSandbox(life: Lifetime, options: SandboxOptions): Promise<string> {
  const { host, port, speed = 1 } = options;
  const dataDir = await openDataDir(options.dataDir);
  const sandbox = await startSandbox({ dataDir, speed, host, port, logger: life.logger });
  life.onStop('The sandbox', () => sandbox.close());
  return sandbox.url;
}
