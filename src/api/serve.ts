import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Client } from '@temporalio/client';
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { type Address, listen } from '../process/ports.js';
import { joinTemporal } from '../service/join.js';
import { WRITE_TIMEOUT_MS } from '../service/submissions.js';
import { createClusterService } from '../service/temporal-service.js';
import { type Access, createApp } from './app.js';
import { serverOf } from './server.js';

/** Long enough for any write in progress to finish. */
const DRAIN_TIMEOUT_MS = WRITE_TIMEOUT_MS + 1000;

interface Dependencies {
  address: Address;
  access: Access;
  config: Config;
  client: Client;
  cores: Cores;
}

/** Resolves with the API's URL. */
export async function startApi(
  lifecycle: Lifecycle,
  { address, access, config, client, cores }: Dependencies,
): Promise<string> {
  const service = createClusterService({ client, policy: await joinTemporal(lifecycle, client, config.policy) });
  const namespace = encodeURIComponent(client.options.namespace);
  const workflowsUrl = config.temporalUi?.replace(/\/*$/, () => `/namespaces/${namespace}/workflows`);
  const app = createApp({ service, cores, config, workflowsUrl, access, logger: lifecycle.logger });
  const open = new Set<ServerResponse>();
  const server = serverOf(app).on('request', (_request, response) => {
    open.add(response.on('close', () => open.delete(response)));
  });
  const url = await listen(server, address);
  lifecycle.onStop('The API', async () => {
    // Otherwise a client would send its next request on the same connection, and keep the process alive.
    for (const response of open) response.shouldKeepAlive = false;
    service.endWaits();
    const cutOff = setTimeout(() => server.closeAllConnections(), DRAIN_TIMEOUT_MS);
    await once(server.close(), 'close');
    clearTimeout(cutOff);
  });
  return url;
}
