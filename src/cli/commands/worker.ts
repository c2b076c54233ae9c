import { loadConfig } from '../../config/config.js';
import { openEndpoints } from '../../activities/webhook-endpoint.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import type { WorkerOptions } from '../options.js';
import { startCores } from '../cores.js';
import { serveMetrics } from '../../worker/metrics-server.js';
import { installSdkRuntime } from '../../worker/sdk-runtime.js';
import { connectClient, temporalSettings } from '../../temporal/connect.js';
import { startWorkers } from '../../worker/worker.js';

export async function worker(options: WorkerOptions): Promise<void> {
  const config = await loadConfig(options.config, { speed: options.speed });
  const endpoints = openEndpoints(config.webhooks);
  const settings = temporalSettings();

  await runUntilStopped(createLogger('info'), async (life) => {
    installSdkRuntime(life.logger);
    const { cores } = await startCores(life, { config, dataDir: options.dataDir });
    const client = await connectClient(life, settings);
    const meter = await startWorkers(life, { settings, client, cores, endpoints, config });
    const { metricsHost: host, metricsPort: port } = options;
    const metrics = port === undefined ? port : await serveMetrics(life, { address: { host, port }, client, meter });
    life.logger.info({ namespace: settings.namespace, metrics }, 'The Temporal worker is running');
  });
}
