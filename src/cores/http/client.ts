import { type Dispatcher, errors } from 'undici';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import { timerDelay } from '../../config/fields/duration.js';
import { proxyAwareAgent } from '../../network/agent.js';
import { formatDuration } from '../../rule/time.js';
import { endOf, RAW_LOG_BYTES } from '../log-text.js';

/** Enough of a body's beginning to tell a page from a log. */
const START_BYTES = 4096;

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
  /** How the body begins, from a client that keeps only the end in `text`. */
  start?: string;
}

export type Send = (request: Request) => Promise<Reply>;

/**
 * Makes calls that are bounded in time and size. It follows no redirect, so the token goes to one origin only. With no
 * limit on a reply's size, only the end of each body is kept.
 */
export function httpClient({ url, token, timeout }: Endpoint, maxReplyMiB = 1): Send {
  const { origin, pathname } = new URL(url);
  const delay = timerDelay(timeout);
  const unlimited = maxReplyMiB === Infinity;
  const agent = proxyAwareAgent({
    maxResponseSize: unlimited ? -1 : maxReplyMiB * 2 ** 20,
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
    return replyOf(response, unlimited ? readEnd : readWhole);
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

type ReadBody = (body: Dispatcher.ResponseData['body']) => Promise<Pick<Reply, 'text' | 'start'>>;

async function replyOf({ statusCode: status, headers, body }: Dispatcher.ResponseData, read: ReadBody): Promise<Reply> {
  const ok = status >= 200 && status < 300;
  // The status of an error response is still useful when its body cannot be read.
  const content = await (ok ? read(body) : read(body).catch(() => ({ text: null })));
  return { status, ok, retryAfter: String(headers['retry-after'] ?? ''), ...content };
}

const readWhole: ReadBody = async (body) => ({ text: await body.text() });

const readEnd: ReadBody = async (body) => {
  const chunks: Buffer[] = [];
  let [start, bytes] = ['', 0];
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if (start.length < START_BYTES) start += chunk.toString('utf8', 0, START_BYTES);
    chunks.push(chunk);
    bytes += chunk.length;
    while (bytes - (chunks[0]?.length ?? 0) > RAW_LOG_BYTES) bytes -= chunks.shift()?.length ?? 0;
  }
  return { start, text: endOf(Buffer.concat(chunks), RAW_LOG_BYTES) };
};

function problemOf(error: unknown, maxReplyMiB: number): string {
  if (error instanceof errors.ResponseExceededMaxSizeError) return `sent a reply of more than ${maxReplyMiB} MiB`;
  // When every address of a host refuses the connection, the error has a code and no message.
  const { message, code } = error as NodeJS.ErrnoException;
  return `gave no usable answer: ${message.trim() || code}`;
}
