// A proxy between a core and the API server, which lets a test count calls and inject failures.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { KubeServer } from './kube-server.js';

export async function startTap(server: KubeServer) {
  const [cert, key] = await Promise.all([readFile(server.cert), readFile(server.key)]);
  const agent = new Agent({ ca: cert, keepAlive: true });

  const listener = createServer({ cert, key }, async (incoming, response) => {
    tap.calls.push(`${incoming.method} ${incoming.url}`);
    await tap.before?.(incoming, response);
    if (response.writableEnded) return;
    const { method, headers, url } = incoming;
    const outgoing = request(server.url + url, { method, headers, agent }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });
  await once(listener.on('secureConnection', () => (tap.connections += 1)).listen(0, '127.0.0.1'), 'listening');

  const tap = {
    url: `https://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    calls: [] as string[],
    connections: 0,
    /** May change the request, hold it up, or answer it. */
    before: undefined as ((request: IncomingMessage, response: ServerResponse) => unknown) | undefined,
    close() {
      listener.close().closeAllConnections();
      agent.destroy();
    },
  };
  return tap;
}
