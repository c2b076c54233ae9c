import { once } from 'node:events';
import { createServer, isIPv6, type AddressInfo, type Server } from 'node:net';
import getPort from 'get-port';
import { messageOf, StartError } from './start-error.js';

export const LOOPBACK = '127.0.0.1';

export interface Address {
  host: string;
  port: number;
}

/** Resolves with the server's URL. */
export async function listen(server: Server, { host, port }: Address, flag = '--port'): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new StartError(
      isPortTaken(error)
        ? `Port ${port} on ${host} is in use. Choose another with ${flag}.`
        : `Cannot listen on ${host}, port ${port}: ${messageOf(error)}`,
    );
  }
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

export function isPortTaken(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
}

/** Throws if the address cannot be bound, so that a command fails before it has started anything. */
export async function checkFree(address: Address): Promise<void> {
  const probe = createServer((socket) => socket.destroy());
  await listen(probe, address);
  await once(probe.close(), 'close');
}

/** Finds a free loopback port. It prefers the default port, and never returns the port that is reserved for the API. */
export function freePort(apiPort: number, defaultPort?: number): Promise<number> {
  return getPort({ host: LOOPBACK, port: defaultPort, exclude: apiPort === 0 ? [] : [apiPort] });
}
