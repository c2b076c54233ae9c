import { loadConfig } from '../../config/config.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import { connectClient, temporalSettings } from '../../temporal/connect.js';
import { serveMetrics } from '../../worker/metrics-server.js';
import { installSdkRuntime } from '../../worker/sdk-runtime.js';
import { startWorkers } from '../../worker/worker.js';
import { startCores } from '../cores.js';
import { endpointsFor } from '../endpoints.js';
import type { WorkerOptions } from '../options.js';

export async function worker(options: WorkerOptions): Promise<void> {
  const config = await loadConfig(options.config, { speed: options.speed });
  const endpoints = endpointsFor(config);
  const settings = temporalSettings();

  await runUntilStopped(createLogger('info'), async (lifecycle) => {
    installSdkRuntime(lifecycle.logger);
    const { cores } = await startCores(lifecycle, { config, dataDir: options.dataDir });
    const client = await connectClient(lifecycle, settings);
    const metrics = await startWorkers(lifecycle, { settings, client, cores, endpoints, config });
    const { metricsHost: host, metricsPort: port } = options;
    const url = port === undefined ? port : await serveMetrics(lifecycle, { address: { host, port }, client, metrics });
    lifecycle.logger.info({ namespace: settings.namespace, metrics: url }, 'The Temporal worker is running');
  });
}
