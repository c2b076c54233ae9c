import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import type { SandboxOptions } from '../options.js';
import { serveSandbox } from '../parts/sandbox.js';
import { checkFree } from '../../process/ports.js';

export async function sandbox(options: SandboxOptions): Promise<void> {
  await checkFree(options);

  await runUntilStopped(createLogger('info'), async (life) => {
    const url = await serveSandbox(life, options);
    life.logger.info({ url }, 'The sandbox is listening. It simulates clusters, and makes no real one');
  });
}
