import type { ServerOptions } from 'node:http';

const RECEIVE_TIMEOUT_MS = 10_000;

/**
 * The options of every HTTP server. By default, Node gives a request five minutes to arrive, and checks every 30 s.
 * The response may take any time, as that of a long poll does.
 */
export const HTTP_LIMITS = {
  maxHeaderSize: 16 * 1024,
  headersTimeout: RECEIVE_TIMEOUT_MS,
  requestTimeout: RECEIVE_TIMEOUT_MS,
  connectionsCheckingInterval: 1000,
} satisfies ServerOptions;
