import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import { checkFree } from '../../process/ports.js';
import { serveSandbox } from '../cores.js';
import type { SandboxOptions } from '../options.js';

export async function sandbox(options: SandboxOptions): Promise<void> {
  await checkFree(options);

  await runUntilStopped(createLogger('info'), async (lifecycle) => {
    const url = await serveSandbox(lifecycle, options);
    lifecycle.logger.info({ url }, 'The sandbox is listening. It simulates clusters, and makes no real one');
  });
}
