// What a reply means, and whether the core sent it. A gateway in front of the core can answer any call with a page.
import { z } from 'zod';
import type { Answer } from '../../rule/facts.js';
import { truncate } from '../../rule/limits.js';
import { CoreBusy, StartRefused, UnprovenAbsence } from '../core.js';
import { factsFrom, failureFrom } from '../facts.js';
import type { Redact } from '../redaction.js';
import type { Reply } from './client.js';

/** These 4xx statuses say nothing about the job, so they do not refuse a start. */
const RETRYABLE_STATUSES = [401, 403, 408, 429];
/** These refuse a start, unless they come with Retry-After. */
const WAIT_STATUSES = [409, 423, 425];
const MAX_RETRY_AFTER_MS = 24 * 3_600_000;
const PAGE = /<html|<!doctype/i;

const optionalText = z.string().min(1).optional().catch(undefined);
const errorBodySchema = z.object({ code: optionalText, message: optionalText }).catch({});

/**
 * A JSON object is never a page, because the core's own message may quote HTML. A 404 whose body could not be read may
 * have been a page. A log may quote a page too, so it is one only if it begins with markup.
 */
export function isPage({ status, ok, text, start }: Reply): boolean {
  if (text === null) return status === 404;
  if (ok && start !== undefined) return /^\s*</.test(start) && PAGE.test(start);
  return PAGE.test(text) && !z.object({}).safeParse(parseJson(text)).success;
}

export function isSuccess(reply: Reply): boolean {
  return reply.ok && !isPage(reply);
}

/** The answer to a read. Throws if the reply gives none. */
export function answerFrom(reply: Reply, redact: Redact): Answer {
  if (reply.status === 404) {
    if (isPage(reply)) throw new UnprovenAbsence(describe(reply));
    const failure = failureFrom(parseJson(reply.text));
    return failure ? { absent: true, failure } : null;
  }
  return factsFrom(jsonFrom(reply, redact));
}

/** The body of a reply to a list. A 404 is an error here, and never an empty list. */
export function listBodyFrom(reply: Reply, redact: Redact): unknown {
  if (reply.status !== 404) return jsonFrom(reply, redact);
  const hint = 'A core with the feature "list" must serve GET /clusters.';
  throw new Error(`${hint} ${errorFrom(reply, redact).message}`);
}

function jsonFrom(reply: Reply, redact: Redact): unknown {
  if (!isSuccess(reply)) throw errorFrom(reply, redact);
  const json = parseJson(reply.text);
  if (json === undefined) throw new Error(`The core answered HTTP ${reply.status} with a body that is not JSON.`);
  return json;
}

/** The error for a start that was not accepted. Only the core itself can refuse a start. */
export function startErrorFrom(reply: Reply, redact: Redact): Error {
  const { status, text } = reply;
  const refused = status >= 400 && status < 500 && !RETRYABLE_STATUSES.includes(status);
  if (!refused || isWait(reply) || isPage(reply)) return errorFrom(reply, redact);
  const quote = truncate(
    redact(text ?? '')
      .replace(/\s+/g, ' ')
      .trim(),
    300,
  );
  const defaultMessage = `The core refused the start with HTTP ${status}${quote ? `: ${quote}` : '.'}`;
  const { code = `http-${status}`, message = defaultMessage } = errorBodySchema.parse(parseJson(text));
  return new StartRefused(truncate(redact(code), 100), truncate(redact(message)));
}

/** An error after which the call is repeated. */
export function errorFrom(reply: Reply, redact: Redact): Error {
  const text = truncate(redact(describe(reply)));
  const retryAfter = Math.min(parseRetryAfter(reply.retryAfter), MAX_RETRY_AFTER_MS);
  return retryAfter > 0 || isWait(reply) ? new CoreBusy(text, retryAfter) : new Error(text);
}

function isWait({ status, retryAfter }: Reply): boolean {
  return WAIT_STATUSES.includes(status) && retryAfter !== '';
}

function describe(reply: Reply): string {
  const redirect = reply.status >= 300 && reply.status < 400;
  if (isPage(reply) && !redirect) {
    const body = reply.text === null ? 'a body that could not be read' : 'an HTML page';
    return `The answer was HTTP ${reply.status} with ${body}, which may come from a gateway and not from the core.`;
  }
  const { message } = errorBodySchema.parse(parseJson(reply.text));
  const remark = redirect ? ', a redirect, which is not followed' : isWait(reply) ? ' and asked Dogwatch to wait' : '';
  return `The core answered HTTP ${reply.status}${remark}${message ? `: ${message}` : '.'}`;
}

/** Undefined for text that is not JSON. The parser's own error would quote the text. */
function parseJson(text: string | null): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

/** Retry-After is whole seconds or a date. A date in the past, or anything else, gives 0. */
function parseRetryAfter(header: string): number {
  const delay = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return delay > 0 ? delay : 0;
}
