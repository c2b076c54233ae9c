// One receiver of webhooks, by the Standard Webhooks specification.
import { createHash } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { request } from 'undici';
import { withTimeout } from '../concurrency/timeout.js';
import { ConfigError, mapAll } from '../config/fields/config-error.js';
import { secretIn } from '../config/fields/secrets.js';
import type { WebhookConfig } from '../config/webhooks.js';
import { webhookEventId } from '../workflows/definitions/names.js';
import type { WebhookEvent } from '../workflows/definitions/payloads.js';

const POST_TIMEOUT_MS = 10_000;

export interface Endpoint {
  /** Stands for the endpoint in Temporal's history. Its URL may hold a secret, so only the origin is ever shown. */
  id: string;
  origin: string;
  tenant?: string;
  /** Resolves with the HTTP status. */
  post(input: WebhookEvent): Promise<number>;
}

/** Throws a `ConfigError` that names each secret that is missing or malformed. */
export function openEndpoints(webhooks: WebhookConfig[]): Endpoint[] {
  return mapAll(webhooks, ({ url, secretEnv, tenant }, index) => {
    const signer = signerOf(`webhooks[${index}].secretEnv`, secretEnv);
    return {
      id: createHash('sha256').update(`${secretEnv} ${url}`).digest('base64url').slice(0, 12),
      origin: new URL(url).origin,
      tenant,
      post: (input) => post(url, signer, input),
    };
  });
}

function signerOf(key: string, variable: string): Webhook {
  const secret = secretIn(key, variable);
  try {
    return new Webhook(secret);
  } catch {
    throw new ConfigError(`${key}: ${variable} must hold base64, with or without "whsec_": openssl rand -base64 32`);
  }
}

function post(url: string, signer: Webhook, input: WebhookEvent): Promise<number> {
  const { tenant, event, operation } = input;
  const data = { tenant, sequence: event.sequence, cause: event.cause, operation };
  const body = JSON.stringify({ type: `operation.${event.status}`, timestamp: event.at, data });
  const [id, now] = [webhookEventId(input), new Date()];
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'dogwatch',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signer.sign(id, now, body),
  };
  // The status is the whole answer, so the caller does not wait while the body is discarded.
  return new Promise((resolve, reject) => {
    withTimeout({ timeoutMs: POST_TIMEOUT_MS }, async (signal) => {
      const reply = await request(url, { method: 'POST', headers, body, signal });
      resolve(reply.statusCode);
      await reply.body.dump();
    }).catch(reject);
  });
}
