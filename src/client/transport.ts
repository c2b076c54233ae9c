// Sends requests, and resends them after transient errors. This file uses only APIs that both Node and browsers have.
import delay from 'delay';
import { withTimeout } from '../concurrency/timeout.js';
import { DNS_LABEL } from '../rule/limits.js';
import { DogwatchError } from './error.js';
import type { CallOptions, ClientOptions } from './options.js';
import type { Problem } from './types.js';

export interface Call extends CallOptions {
  method?: 'POST' | 'PUT' | 'DELETE';
  path: string[];
  /** The path does not begin with /v1. */
  unversioned?: boolean;
  query?: Record<string, string | number | boolean | readonly string[] | undefined>;
  body?: object;
  idempotencyKey?: string;
  /** The response is text instead of JSON. */
  text?: boolean;
  /** Overrides the client's option for this call. */
  patience?: number;
  /** Overrides the client's option for this call. */
  onResend?: ClientOptions['onResend'];
}

/** Longer than the one-minute window of the API's rate limit. */
const READ_PATIENCE_MS = 75_000;
/** Long enough for a burst of several hundred writes to pass through the queue of a small installation. */
const WRITE_PATIENCE_MS = 180_000;
/** Longer than the 25 s for which the API holds a long poll. */
const REQUEST_TIMEOUT_MS = 40_000;
const MAX_RESEND_INTERVAL_MS = 5000;
/** Node's codes for a request that never left. A browser does not say why a request failed. */
const NOT_CONNECTED = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN'];

export class Transport {
  private readonly base: URL;

  constructor(private readonly options: ClientOptions) {
    const { url, token, tenant, actor = '' } = options;
    const base = URL.canParse(url) ? new URL(url.replace(/\/*$/, '/')) : null;
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
      throw new DogwatchError("The API's URL must begin with http:// or https://, and hold no credentials.");
    }
    if (typeof token === 'string') checkToken(token);
    if (/\p{Cc}/u.test(actor)) throw new DogwatchError('An actor must have no control characters.');
    if (tenant !== undefined && !DNS_LABEL.test(tenant)) {
      throw new DogwatchError('A tenant must be a DNS label: 1 to 63 of a-z, 0-9 and "-", with no "-" at either end.');
    }
    this.base = base;
  }

  /** Only for calls that are safe to repeat. */
  async send<T>(call: Call): Promise<T> {
    const {
      signal,
      patience = this.options.patience ?? (call.method ? WRITE_PATIENCE_MS : READ_PATIENCE_MS),
      onResend = this.options.onResend,
    } = call;
    const end = Date.now() + patience;
    let inDoubt = false;
    for (let tries = 0; ; tries += 1) {
      try {
        return await this.sendOnce(call);
      } catch (error) {
        if (!(error instanceof DogwatchError)) throw error;
        error.resent = tries > 0;
        inDoubt ||= leavesDoubt(error);
        if (call.method) error.mayHaveApplied = inDoubt;
        const pause = pauseAfter(error, tries);
        if (!error.passing || Date.now() + pause > end) throw error;
        onResend?.(error);
        await delay(pause, { signal });
      }
    }
  }

  private async sendOnce<T>(call: Call): Promise<T> {
    const { response, content } = await this.exchange(this.requestFor(call, await this.token()), call.signal);
    const type = response.headers.get('content-type') ?? '';
    const { ok, status } = response;
    if (status === 204) return undefined as T;
    if (ok && call.text) return content as T;
    if (ok && type.startsWith('application/json')) return JSON.parse(content) as T;
    const problem = type.startsWith('application/problem+json') ? (JSON.parse(content) as Problem) : undefined;
    const retryAfter = Number(response.headers.get('retry-after')) * 1000 || undefined;
    const message =
      problem?.detail ?? `${this.base.href} answered HTTP ${status}, but the response is not in Dogwatch's format.`;
    throw new DogwatchError(message, { status, problem, retryAfter });
  }

  private async token(): Promise<string | undefined> {
    const { token } = this.options;
    return typeof token === 'function' ? checkToken(await token()) : token;
  }

  private requestFor({ method, path, unversioned, query = {}, body, idempotencyKey }: Call, token?: string): Request {
    // A URL would resolve "", "." and "..", and the request would go to another route.
    if (path.some((part) => /^\.{0,2}$/.test(part)))
      throw new DogwatchError('A name or id must not be empty, "." or "..".', { status: 404 });
    if (!/^[ -~]*$/.test(idempotencyKey ?? ''))
      throw new DogwatchError('An idempotency key must be printable ASCII.', { status: 400 });
    const url = new URL([...(unversioned ? [] : ['v1']), ...path.map(encodeURIComponent)].join('/'), this.base);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const { tenant, actor } = this.options;
    return new Request(url, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(tenant && { 'dogwatch-tenant': tenant }),
        // fetch sends one byte for each character of a header, so this text stands for the bytes of UTF-8.
        ...(actor && { 'dogwatch-actor': String.fromCharCode(...new TextEncoder().encode(actor)) }),
        ...(body && { 'content-type': 'application/json' }),
        ...(idempotencyKey !== undefined && { 'idempotency-key': idempotencyKey }),
      },
      body: body && JSON.stringify(body),
      // Following a redirect would change a POST into a GET.
      redirect: 'manual',
    });
  }

  private async exchange(request: Request, signal?: AbortSignal): Promise<{ response: Response; content: string }> {
    // Many requests may share the caller's signal, and Node warns of more than ten listeners, so each gets a copy.
    const options = { timeoutMs: REQUEST_TIMEOUT_MS, signal: signal && AbortSignal.any([signal]) };
    try {
      return await withTimeout(options, async (own) => {
        const response = await fetch(request, { signal: own });
        return { response, content: await response.text() };
      });
    } catch (cause) {
      signal?.throwIfAborted();
      const { message, code } = ((cause as Error).cause ?? cause) as { message: string; code?: string };
      throw new DogwatchError(`Cannot reach Dogwatch at ${this.base.href} (${message || code}).`, { cause });
    }
  }
}

/** The jitter keeps clients that were refused together from all coming back together. */
function pauseAfter({ retryAfter }: DogwatchError, tries: number): number {
  const backoff = Math.min(250 * 2 ** tries, MAX_RESEND_INTERVAL_MS);
  if (!retryAfter) return backoff * (0.5 + Math.random() / 2);
  return retryAfter + Math.min(Math.max(backoff, retryAfter), MAX_RESEND_INTERVAL_MS) * Math.random();
}

/** Whether the write may have been applied by the try that ended in this error. */
function leavesDoubt({ status, problem, cause }: DogwatchError): boolean {
  if (status !== undefined) return problem?.mayHaveApplied ?? status >= 500;
  return !NOT_CONNECTED.includes((cause as { cause?: { code?: string } } | undefined)?.cause?.code ?? '');
}

/** fetch would quote a malformed header in its error, and this header holds a secret. */
function checkToken(token: string): string {
  if (/^[!-~]*$/.test(token)) return token;
  throw new DogwatchError('A token must be visible ASCII, with no spaces.', { status: 401 });
}
