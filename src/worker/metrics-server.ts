import { createServer } from 'node:http';
import type { Client } from '@temporalio/client';
import express from 'express';
import { collectDefaultMetrics } from 'prom-client';
import type { Metrics } from '../metrics/metrics.js';
import { addGauges } from '../metrics/gauges.js';
import { HTTP_LIMITS } from '../process/http-limits.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { type Address, listen } from '../process/ports.js';
import { Lists } from '../service/lists.js';
import { ping } from '../temporal/probe.js';

/** The metrics count every tenant's operations, so they have a port of their own, which customers need not reach. */
export async function serveMetrics(
  lifecycle: Lifecycle,
  { address, client, metrics: { registry } }: { address: Address; client: Client; metrics: Metrics },
): Promise<string> {
  const app = express()
    .get('/metrics', async (_request, response) => response.type(registry.contentType).end(await registry.metrics()))
    .get('/healthz', (_request, response) => response.sendStatus(200))
    .get('/readyz', async (_request, response) => {
      const served = await ping(client).then(
        () => true,
        () => false,
      );
      response.sendStatus(served && !lifecycle.signal.aborted ? 200 : 503);
    });
  const server = createServer(HTTP_LIMITS, app);
  const url = await listen(server, address, '--metrics-port');
  lifecycle.onStop('The metrics server', () => server.close().closeAllConnections());

  addGauges(registry, new Lists(client));
  collectDefaultMetrics({ register: registry });
  return `${url}/metrics`;
}
