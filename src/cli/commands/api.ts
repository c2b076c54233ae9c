import { startApi } from '../../api/serve.js';
import { loadConfig } from '../../config/config.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import { checkFree } from '../../process/ports.js';
import { connectClient, temporalSettings } from '../../temporal/connect.js';
import { accessFor } from '../access.js';
import { startCores } from '../cores.js';
import type { ApiOptions } from '../options.js';

export async function api(options: ApiOptions): Promise<void> {
  const config = await loadConfig(options.config, { speed: options.speed });
  const access = await accessFor(config, options);
  const settings = temporalSettings();
  await checkFree(options);

  await runUntilStopped(createLogger('info'), async (lifecycle) => {
    const { cores } = await startCores(lifecycle, { config, dataDir: options.dataDir });
    const client = await connectClient(lifecycle, settings);
    const url = await startApi(lifecycle, { address: options, access, config, client, cores });
    lifecycle.logger.info({ url }, 'The API is listening');
  });
}
