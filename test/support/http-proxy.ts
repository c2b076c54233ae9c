// A forward proxy on loopback. It reaches only the loopback ports in `routes`, by their made-up "host:port" names.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, STATUS_CODES } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';

const [USER, PASSWORD] = ['dog', 'p@ss:s3cret'];

export async function startHttpProxy(routes: Record<string, number>) {
  /** Each call that was let through, such as "CONNECT core.test:443". */
  const calls: string[] = [];
  const tunnels = new Set<Duplex>();

  function statusFor({ method, headers }: IncomingMessage, target: string) {
    if (headers['proxy-authorization'] !== `Basic ${btoa(`${USER}:${PASSWORD}`)}`) return 407;
    if (!routes[target]) return 403;
    calls.push(`${method} ${target}`);
    return 200;
  }

  const server = createServer((incoming, response) => {
    const { hostname, port, pathname, search } = new URL(incoming.url!);
    const target = `${hostname}:${port || 80}`;
    const status = statusFor(incoming, target);
    if (status !== 200) return response.writeHead(status).end(STATUS_CODES[status]);
    const { method, headers } = incoming;
    const options = { host: '127.0.0.1', port: routes[target], path: pathname + search, method, headers };
    const outgoing = request(options, (reply) => {
      pipeline(reply, response.writeHead(reply.statusCode!, reply.headers), () => {});
    });
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  }).on('connect', (incoming, socket) => {
    tunnels.add(socket.on('error', () => {}));
    const status = statusFor(incoming, incoming.url!);
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n\r\n`);
    if (status === 200) pipeline(socket, connect(routes[incoming.url!], '127.0.0.1'), socket, () => {});
    else socket.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    calls,
    host,
    url: `http://${USER}:${encodeURIComponent(PASSWORD)}@${host}`,
    close() {
      server.close().closeAllConnections();
      for (const socket of tunnels) socket.destroy();
    },
  };
}

/** An environment with no proxy settings but these. */
export function proxyVariables(variables: Record<string, string>) {
  const names = ['http_proxy', 'https_proxy', 'no_proxy', 'grpc_proxy', 'no_grpc_proxy'];
  return {
    ...Object.fromEntries(names.flatMap((name) => [name, name.toUpperCase()]).map((name) => [name, ''])),
    ...variables,
  };
}
