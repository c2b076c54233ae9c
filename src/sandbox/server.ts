import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { format } from 'node:url';
import type { Logger } from 'pino';
import { HTTP_LIMITS } from '../process/http-limits.js';
import { sandboxApp } from './app.js';
import { openStore } from './store.js';

export interface SandboxOptions {
  dataDir: string;
  /** Divides the durations of the work that is started from now on. */
  speed: number;
  host: string;
  /** 0 takes any free port. */
  port: number;
  logger: Logger;
}

export interface Sandbox {
  url: string;
  close(): Promise<void>;
}

/** Serves the HTTP core protocol for simulated clusters. */
export async function startSandbox({ dataDir, speed, host, port, logger }: SandboxOptions): Promise<Sandbox> {
  const store = await openStore(join(dataDir, 'sandbox'), logger);
  const server = createServer(HTTP_LIMITS, sandboxApp(store, speed, logger));
  await once(server.listen(port, host), 'listening');
  return {
    url: format({ protocol: 'http', hostname: host, port: (server.address() as AddressInfo).port }),
    // Every call of the protocol can be repeated, so cutting a call off here does no harm.
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
