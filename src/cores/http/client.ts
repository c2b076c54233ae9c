import { Agent, type Dispatcher, errors } from 'undici';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import { timerDelay } from '../../config/fields/duration.js';
import { formatDuration } from '../../rule/time.js';

export interface Endpoint {
  url: string;
  /** Sent as a bearer token. */
  token?: string;
  /** Milliseconds for a whole call, from connecting to the last byte. */
  timeout: number;
}

export interface Request {
  method: 'GET' | 'PUT' | 'DELETE';
  /** The segments below the endpoint's URL, unescaped. */
  path: string[];
  query?: Record<string, string>;
  headers?: Record<string, string>;
  json?: unknown;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  ok: boolean;
  retryAfter: string;
  /** Null for an error response whose body could not be read. */
  text: string | null;
}

export type Send = (request: Request) => Promise<Reply>;

/** Makes calls that are bounded in time and size. It follows no redirect, so the token goes to one origin only. */
export function httpClient({ url, token, timeout }: Endpoint, maxReplyMiB = 1): Send {
  const { origin, pathname } = new URL(url);
  const delay = timerDelay(timeout);
  const agent = new Agent({
    maxResponseSize: maxReplyMiB * 2 ** 20,
    connectTimeout: delay,
    headersTimeout: 0,
    bodyTimeout: 0,
  });

  async function exchange({ method, path, query, headers, json, signal }: Request): Promise<Reply> {
    const response = await agent.request({
      origin,
      method,
      path: [pathname.replace(/\/+$/, ''), ...path.map(encodeURIComponent)].join('/'),
      query,
      headers: {
        'user-agent': 'dogwatch',
        ...(token ? { authorization: `Bearer ${token}` } : {}),
        ...(json ? { 'content-type': 'application/json' } : {}),
        ...headers,
      },
      body: json ? JSON.stringify(json) : null,
      signal,
    });
    return replyOf(response);
  }

  return async (request) => {
    try {
      return await withTimeout({ timeoutMs: delay, signal: request.signal }, (signal) =>
        exchange({ ...request, signal }),
      );
    } catch (error) {
      request.signal.throwIfAborted();
      const problem =
        error instanceof TimeoutError
          ? `did not answer within ${formatDuration(timeout)}`
          : problemOf(error, maxReplyMiB);
      throw new Error(`The core at ${origin} ${problem}.`, { cause: error });
    }
  };
}

async function replyOf({ statusCode: status, headers, body }: Dispatcher.ResponseData): Promise<Reply> {
  const ok = status >= 200 && status < 300;
  // The status of an error response is still useful when its body cannot be read.
  const text = await (ok ? body.text() : body.text().catch(() => null));
  return { status, ok, retryAfter: String(headers['retry-after'] ?? ''), text };
}

function problemOf(error: unknown, maxReplyMiB: number): string {
  if (error instanceof errors.ResponseExceededMaxSizeError) return `sent a reply of more than ${maxReplyMiB} MiB`;
  // When every address of a host refuses the connection, the error has a code and no message.
  const { message, code } = error as NodeJS.ErrnoException;
  return `gave no usable answer: ${message.trim() || code}`;
}
