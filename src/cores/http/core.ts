import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { secretIn } from '../../config/fields/secrets.js';
import { truncate } from '../../rule/limits.js';
import { type Core, CoreBusy, type CoreContext, StartRefused } from '../core.js';
import { factsFrom } from '../facts.js';
import { type Endpoint, httpClient, type Reply } from './client.js';
import type { HttpConfig } from './config.js';

/** These 4xx statuses say nothing about the job, so they do not refuse a start. */
const RETRYABLE_STATUSES = [401, 403, 408, 429];
const MAX_RETRY_AFTER_MS = 24 * 3_600_000;

const optionalText = z.string().min(1).optional().catch(undefined);
const errorBodySchema = z.object({ code: optionalText, message: optionalText }).catch({});

export function openHttpCore({ url, tokenEnv, timeout }: HttpConfig, { name }: CoreContext): Core {
  return httpCore({ url, timeout, token: tokenEnv && secretIn(`cores.${name}.tokenEnv`, tokenEnv) });
}

/** A core that speaks the protocol of docs/cores/http.md. */
export function httpCore(endpoint: Endpoint): Core {
  const send = httpClient(endpoint);
  // A core, or a proxy in front of it, may quote the request's headers in its response.
  const redact = (text: string): string => (endpoint.token ? text.replaceAll(endpoint.token, '[token]') : text);

  function errorFrom(reply: Reply): Error {
    const { message } = errorBodySchema.parse(parseJson(reply.text));
    const redirect = reply.status >= 300 && reply.status < 400 ? ', a redirect, which is not followed' : '';
    const text = truncate(redact(`The core answered HTTP ${reply.status}${redirect}${message ? `: ${message}` : '.'}`));
    const retryAfter = parseRetryAfter(reply.retryAfter);
    return retryAfter > 0 ? new CoreBusy(text, Math.min(retryAfter, MAX_RETRY_AFTER_MS)) : new Error(text);
  }

  function refusalFrom({ status, text }: Reply): StartRefused {
    const quote = truncate(redact(text).replace(/\s+/g, ' ').trim(), 300);
    const defaultMessage = `The core refused the start with HTTP ${status}${quote ? `: ${quote}` : '.'}`;
    const { code = `http-${status}`, message = defaultMessage } = errorBodySchema.parse(parseJson(text));
    return new StartRefused(truncate(redact(code), 100), truncate(redact(message)));
  }

  return {
    async start({ cluster, token, attempt, kind, version, parameters, groups }, { signal }) {
      const json = { kind, attempt, tenant: cluster.tenant, name: cluster.name, version, parameters, groups };
      const reply = await send({ method: 'PUT', path: ['clusters', cluster.id, 'attempts', token], json, signal });
      if (reply.ok) return;
      const refused = reply.status >= 400 && reply.status < 500 && !RETRYABLE_STATUSES.includes(reply.status);
      throw refused ? refusalFrom(reply) : errorFrom(reply);
    },

    async observe(cluster, { resync, signal }) {
      const headers = { accept: 'application/json', ...(resync ? { 'Dogwatch-Read': 'resync' } : {}) };
      const reply = await send({ method: 'GET', path: ['clusters', cluster.id], headers, signal });
      if (reply.status === 404) return null;
      if (!reply.ok) throw errorFrom(reply);
      const json = parseJson(reply.text);
      if (json === undefined) throw new Error(`The core answered HTTP ${reply.status} with a body that is not JSON.`);
      const facts = factsFrom(json);
      if (facts.message) facts.message = redact(facts.message);
      const { failure } = facts;
      if (failure) facts.failure = { ...failure, code: redact(failure.code), message: redact(failure.message) };
      return facts;
    },

    async stop(cluster, token, { signal }) {
      const reply = await send({ method: 'DELETE', path: ['clusters', cluster.id, 'attempts', token], signal });
      if (!reply.ok && reply.status !== 404) throw errorFrom(reply);
    },

    async kubeconfig(cluster, { signal }) {
      const reply = await send({ method: 'GET', path: ['clusters', cluster.id, 'kubeconfig'], signal });
      if ([404, 405, 501].includes(reply.status)) return null;
      if (!reply.ok) throw errorFrom(reply);
      return reply.text || null;
    },

    async check({ signal }) {
      const reply = await send({ method: 'GET', path: ['clusters', `check-${randomUUID()}`], signal });
      if (reply.status === 404) {
        return `${endpoint.url} answers 404 for an unknown cluster, as a wrong path would too. --conformance proves the path`;
      }
      const hint = [401, 403].includes(reply.status)
        ? 'Set tokenEnv to the name of a variable that holds the token for this core.'
        : 'The core must answer 404 for an unknown cluster: check the url.';
      throw new Error(`${errorFrom(reply).message} ${hint}`);
    },
  };
}

/** Undefined for text that is not JSON. The parser's own error would quote the text. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Retry-After is whole seconds or a date. Anything else gives NaN. */
function parseRetryAfter(header: string): number {
  return /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
}
