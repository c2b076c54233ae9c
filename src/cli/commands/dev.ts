import { setTimeout as sleep } from 'node:timers/promises';
import { msToTs } from '@temporalio/common';
import { request } from 'undici';
import { startApi } from '../../api/serve.js';
import { hasSignIn, loadConfig } from '../../config/config.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import { checkFree, freePort, isPortTaken, LOOPBACK } from '../../process/ports.js';
import { connectClient } from '../../temporal/connect.js';
import { serveMetrics } from '../../worker/metrics-server.js';
import { installSdkRuntime } from '../../worker/sdk-runtime.js';
import { startWorkers } from '../../worker/worker.js';
import { accessFor } from '../access.js';
import { startCores } from '../cores.js';
import { lockDataDir, openDataDir } from '../data-dir.js';
import { banner } from '../dev/banner.js';
import { startDevServer } from '../dev/dev-server.js';
import { findTemporal } from '../dev/find-temporal.js';
import { endpointsFor } from '../endpoints.js';
import type { DevOptions } from '../options.js';
import { checkSecrets } from '../secrets.js';

const NAMESPACE = 'default';
const RETENTION = '30 days';

export async function dev(options: DevOptions): Promise<void> {
  const logger = createLogger('warn');
  const config = await loadConfig(options.config, { speed: options.speed });
  checkSecrets(config);
  // With the port 0, the address is known only once the API listens.
  let apiUrl = options.port === 0 ? undefined : `http://${LOOPBACK}:${options.port}`;
  const endpoints = endpointsFor(config, () => apiUrl);
  const address = { host: LOOPBACK, port: options.port };
  const access = await accessFor(config, address);
  await checkFree(address);
  const dataDir = await openDataDir(options.dataDir);
  installSdkRuntime(logger);
  const program = await findTemporal({ notify: console.log });

  await runUntilStopped(logger, async (lifecycle) => {
    await lockDataDir(lifecycle, dataDir);
    const sandboxPort = await freePort(address.port, 9000);
    const { cores, sandboxUrl } = await startCores(lifecycle, { config, dataDir, sandboxPort }).catch(
      (error: unknown) => {
        // Another program may bind the port after `freePort` has found it free.
        if (!isPortTaken(error)) throw error;
        return startCores(lifecycle, { config, dataDir });
      },
    );

    const temporal = await startDevServer(lifecycle, { program, dataDir, apiPort: address.port });
    const settings = { namespace: NAMESPACE, connectionOptions: { address: temporal.address } };
    const client = await connectClient(lifecycle, settings);
    await client.workflowService.updateNamespace({
      namespace: NAMESPACE,
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
    });

    const metrics = await startWorkers(lifecycle, { settings, client, cores, endpoints, config });
    const metricsOn = (port: number): Promise<string> =>
      serveMetrics(lifecycle, { address: { host: LOOPBACK, port }, client, metrics });
    const metricsUrl = await metricsOn(await freePort(address.port, 9464)).catch(() => metricsOn(0));
    apiUrl = await startApi(lifecycle, {
      address,
      access,
      config: { ...config, temporalUi: config.temporalUi ?? temporal.uiUrl },
      client,
      cores,
    });

    await waitUntilReady(apiUrl, lifecycle.signal);
    const hasTokens = hasSignIn(config);
    const [first] = Object.values(config.cores);
    const watchesFleet = Boolean(first?.discover) || Boolean(first?.readOnly);
    console.log(
      banner({ apiUrl, temporal, sandboxUrl, metricsUrl, dataDir, speed: config.speed, hasTokens, watchesFleet }),
    );
  });
}

async function waitUntilReady(apiUrl: string, signal: AbortSignal): Promise<void> {
  for (;;) {
    const { statusCode, body } = await request(`${apiUrl}/readyz`, { signal });
    await body.dump();
    if (statusCode === 200) return;
    await sleep(100, undefined, { signal });
  }
}
