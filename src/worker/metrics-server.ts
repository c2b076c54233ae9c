import { createServer } from 'node:http';
import type { Client } from '@temporalio/client';
import express from 'express';
import { collectDefaultMetrics } from 'prom-client';
import { Lists } from '../service/lists.js';
import { ping } from '../temporal/namespace.js';
import { addCensus } from '../metrics/census.js';
import type { Meter } from '../metrics/metrics.js';
import type { Lifetime } from '../process/lifecycle.js';
import type { Address } from '../cli/options.js';
import { listen } from '../process/ports.js';

/** They count every tenant's operations, so they have a port of their own, which customers need not reach. */
export async function serveMetrics(
  life: Lifetime,
  { address, client, meter: { registry } }: { address: Address; client: Client; meter: Meter },
): Promise<string> {
  const app = express()
    .get('/metrics', async (_request, response) => response.type(registry.contentType).end(await registry.metrics()))
    .get('/healthz', (_request, response) => response.sendStatus(200))
    .get('/readyz', async (_request, response) => {
      const served = await ping(client).then(
        () => true,
        () => false,
      );
      response.sendStatus(served && !life.signal.aborted ? 200 : 503);
    });
  const server = createServer(app);
  const url = await listen(server, address, '--metrics-port');
  life.onStop('The metrics', () => server.close().closeAllConnections());

  const lists = new Lists(client);
  addCensus(registry, (status) => lists.countUnfinished(status));
  collectDefaultMetrics({ register: registry });
  return `${url}/metrics`;
}
