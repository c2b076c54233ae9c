// Gives Temporal's client and its worker the same route. The client's gRPC library reads the environment by rules of
// its own, and the worker's connection does not read it at all.
import type { NativeConnectionOptions } from '@temporalio/worker';
import { StartError } from '../process/start-error.js';
import { proxyFor } from './proxy.js';

const DEFAULT_ADDRESS = 'localhost:7233';

/** As in the Temporal CLI, https_proxy applies with and without TLS. */
export function temporalProxy(address = DEFAULT_ADDRESS): URL | undefined {
  const target = URL.parse(`https://${/:\d+$/.test(address) ? address : `${address}:7233`}`);
  if (!target) throw new StartError(`TEMPORAL_ADDRESS must be a host and a port, such as ${DEFAULT_ADDRESS}.`);
  return proxyFor(target, ['http']);
}

/** Call this before a client connects. grpc-js takes a proxy only from the environment, where these two variables win. */
export function routeTemporalClient(address = DEFAULT_ADDRESS): void {
  // Whoever set this has chosen the client's route.
  if (process.env.grpc_proxy) return;
  const proxy = temporalProxy(address);
  if (proxy) Object.assign(process.env, { grpc_proxy: proxy.href, no_grpc_proxy: 'none.invalid' });
  else process.env.no_grpc_proxy = address.replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
}

/** The options of a worker's `NativeConnection`. */
export function withTemporalProxy(options: NativeConnectionOptions): NativeConnectionOptions {
  const proxy = temporalProxy(options.address);
  if (!proxy) return options;
  const targetHost = `${proxy.hostname}:${proxy.port || 80}`;
  const login = { username: decodeURIComponent(proxy.username), password: decodeURIComponent(proxy.password) };
  return { ...options, proxy: { type: 'http-connect', targetHost, ...(login.username && { basicAuth: login }) } };
}
