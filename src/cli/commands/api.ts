import { loadConfig } from '../../config/config.js';
import { accessFor } from '../access.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import type { ApiOptions } from '../options.js';
import { startApi } from '../../api/serve.js';
import { startCores } from '../cores.js';
import { connectClient, temporalSettings } from '../../temporal/connect.js';
import { checkFree } from '../../process/ports.js';

export async function api(options: ApiOptions): Promise<void> {
  const config = await loadConfig(options.config, { speed: options.speed });
  const access = await accessFor(config, options);
  const settings = temporalSettings();
  await checkFree(options);

  await runUntilStopped(createLogger('info'), async (life) => {
    const { cores } = await startCores(life, { config, dataDir: options.dataDir });
    const client = await connectClient(life, settings);
    const url = await startApi(life, { address: options, access, config, client, cores });
    life.logger.info({ url }, 'The API is listening');
  });
}
