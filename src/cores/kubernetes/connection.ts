// Makes HTTP calls to the management cluster. The clients of @kubernetes/client-node have no timeout, no abort signal
// and no connection pool.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import { timerDelay } from '../../config/fields/duration.js';
import { formatDuration } from '../../rule/time.js';
import { type Credentials, loadCredentials, type Source } from './credentials.js';
import { ExecPlugin } from './exec-plugin.js';

const CREDENTIALS_TTL_MS = 60_000;
const CREDENTIALS_TIMEOUT_MS = 30_000;

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Includes the query string. */
  path: string;
  body?: object;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  retryAfter: number;
  text: string;
}

export type Send = (request: Request) => Promise<Reply>;

export interface Connection {
  /** A call may be sent twice, so every write must be conditional. */
  send: Send;
  /** The URL to which calls go now. It follows the kubeconfig, and asking for it calls no server. */
  server: () => Promise<string>;
}

export function connect(source: Source, timeout: number): Connection {
  const plugin = new ExecPlugin();
  const message = `The kubeconfig's exec plugin or auth-provider did not answer within ${formatDuration(CREDENTIALS_TIMEOUT_MS)}.`;
  const cache = new LRUCache<'credentials', Credentials>({
    max: 1,
    ttl: CREDENTIALS_TTL_MS,
    fetchMethod: () =>
      withTimeout({ timeoutMs: CREDENTIALS_TIMEOUT_MS, message }, (signal) => loadCredentials(source, plugin, signal)),
  });

  /** Returns an error that is worth a second try, and throws any other. */
  async function sendOnce(call: Request, reload: boolean): Promise<Reply | Error> {
    const { signal } = call;
    const forceRefresh = reload || Date.now() >= (cache.peek('credentials')?.fromPlugin?.expiresAt ?? Infinity);
    const credentials = await withTimeout({ signal }, () => cache.forceFetch('credentials', { forceRefresh }));
    try {
      const options = { timeoutMs: timerDelay(timeout), signal };
      const reply = await withTimeout(options, (callSignal) => exchange(credentials, { ...call, signal: callSignal }));
      if (reply.status === 401 && credentials.fromPlugin) plugin.onRefused(credentials.fromPlugin);
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      const server = `The management cluster at ${URL.parse(credentials.server)?.origin ?? 'an invalid URL'}`;
      if (error instanceof TimeoutError) {
        throw new Error(`${server} did not answer within ${formatDuration(timeout)}.`, { cause: error });
      }
      const { message, code } = error as NodeJS.ErrnoException;
      return new Error(`${server} gave no usable answer: ${message.trim() || code}.`, { cause: error });
    }
  }

  const send: Send = async (call) => {
    let reply = await sendOnce(call, false);
    // A token or a certificate may have been rotated since it was loaded.
    if (reply instanceof Error || reply.status === 401) reply = await sendOnce(call, true);
    if (reply instanceof Error) throw reply;
    return reply;
  };
  return { send, server: async () => (await cache.forceFetch('credentials')).server };
}

async function exchange({ server, options }: Credentials, { method, path, body, signal }: Request): Promise<Reply> {
  const payload = Buffer.from(body ? JSON.stringify(body) : '');
  const headers = {
    ...options.headers,
    'user-agent': 'dogwatch',
    accept: 'application/json',
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': payload.length,
  };
  const { request } = server.startsWith('http:') ? http : https;
  const outgoing = request(server + path, { agent: options.agent, auth: options.auth, method, headers, signal });
  // Once the response has begun, the response stream reports any error.
  outgoing.on('error', () => undefined).end(payload);
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  const retryAfter = Number(response.headers['retry-after']) * 1000 || 0;
  const isCompressed = response.headers['content-encoding'] === 'gzip';
  // A pipeline passes any error on to its last stream, where `text` sees it.
  const content = isCompressed ? pipeline(response, createGunzip(), () => undefined) : response;
  return { status: response.statusCode ?? 0, retryAfter, text: await text(content) };
}
