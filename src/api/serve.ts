import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Client } from '@temporalio/client';
import type { Access } from './access.js';
import { createApp } from './app.js';
import { serverOf } from './server.js';
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { WRITE_LIMIT } from '../service/submissions.js';
import { createFleet } from '../service/temporal-service.js';
import type { Lifetime } from '../process/lifecycle.js';
import type { Address } from '../cli/options.js';
import { listen } from '../process/ports.js';

/** Long enough for any write that has begun. */
const DRAIN_MS = WRITE_LIMIT + 1000;

interface Parts {
  address: Address;
  access: Access;
  config: Config;
  client: Client;
  cores: Cores;
}

/** Resolves with the API's URL. */
export async function startApi(life: Lifetime, { address, access, config, client, cores }: Parts): Promise<string> {
  const fleet = createFleet({ client, policy: config.policy });
  const namespace = encodeURIComponent(client.options.namespace);
  const workflowsUrl = config.temporalUi?.replace(/\/*$/, () => `/namespaces/${namespace}/workflows`);
  const app = createApp({ fleet, cores, config, workflowsUrl, access, logger: life.logger });
  const open = new Set<ServerResponse>();
  const server = serverOf(app).on('request', (_request, response) => {
    open.add(response.on('close', () => open.delete(response)));
  });
  const url = await listen(server, address);
  life.onStop('The API', async () => {
    // Else a client would send its next request down the same connection, and hold the process.
    for (const response of open) response.shouldKeepAlive = false;
    fleet.release();
    const cutOff = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
    await once(server.close(), 'close');
    clearTimeout(cutOff);
  });
  return url;
}
