// One bounded HTTP call to the management cluster. The package's own clients have no timeout, no signal and no pool.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { LRUCache } from 'lru-cache';
import pTimeout from 'p-timeout';
import { timerDelay } from '../../config/fields/duration.js';
import { spoken } from '../../rule/deadlines.js';
import { type Credentials, loadCredentials, type Source } from './credentials.js';

const CREDENTIALS_AGE = 60_000;
const CREDENTIALS_LIMIT = 30_000;

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** With its query. */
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

/** Rejects when the signal is aborted, and leaves the work to those who share it. */
export function shared<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  // Whoever gives up first must not leave a rejection unhandled.
  work.catch(() => undefined);
  return pTimeout(work, { milliseconds: Infinity, signal });
}

/** A call may be sent twice, so every write must be conditional. */
export function connect(source: Source, timeout: number): Send {
  const cache = new LRUCache<'credentials', Credentials>({
    max: 1,
    ttl: CREDENTIALS_AGE,
    fetchMethod: () =>
      pTimeout(loadCredentials(source), {
        milliseconds: CREDENTIALS_LIMIT,
        message: `The kubeconfig's exec plugin did not answer within ${spoken(CREDENTIALS_LIMIT)}.`,
      }),
  });

  async function sendOnce(call: Request, renew: boolean): Promise<Reply | Error> {
    call.signal.throwIfAborted();
    const credentials = await shared(cache.forceFetch('credentials', { forceRefresh: renew }), call.signal);
    const deadline = AbortSignal.timeout(timerDelay(timeout));
    try {
      return await exchange(credentials, { ...call, signal: AbortSignal.any([call.signal, deadline]) });
    } catch (error) {
      call.signal.throwIfAborted();
      const { message, code } = error as NodeJS.ErrnoException;
      const server = `The management cluster at ${URL.parse(credentials.server)?.origin ?? 'an invalid URL'}`;
      if (deadline.aborted) throw new Error(`${server} did not answer within ${spoken(timeout)}.`, { cause: error });
      return new Error(`${server} gave no usable answer: ${message.trim() || code}.`, { cause: error });
    }
  }

  return async (call) => {
    let reply = await sendOnce(call, false);
    // A token or a certificate may have been rotated since it was loaded.
    if (reply instanceof Error || reply.status === 401) reply = await sendOnce(call, true);
    if (reply instanceof Error) throw reply;
    return reply;
  };
}

async function exchange({ server, options }: Credentials, { method, path, body, signal }: Request): Promise<Reply> {
  const payload = body ? JSON.stringify(body) : '';
  const headers = {
    ...options.headers,
    'user-agent': 'dogwatch',
    accept: 'application/json',
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': Buffer.byteLength(payload),
  };
  const outgoing = request(server + path, { agent: options.agent, auth: options.auth, method, headers, signal });
  // Once the answer has begun, its own stream reports a fault.
  outgoing.on('error', () => undefined).end(payload);
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  const retryAfter = Number(response.headers['retry-after']) * 1000 || 0;
  return { status: response.statusCode ?? 0, retryAfter, text: await text(response) };
}
