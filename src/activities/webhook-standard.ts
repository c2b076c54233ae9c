// Signs and posts a message, by the Standard Webhooks specification.
import { Webhook } from 'standardwebhooks';
import { request } from 'undici';
import { withTimeout } from '../concurrency/timeout.js';
import { ConfigError } from '../config/fields/config-error.js';
import { secretIn } from '../config/fields/secrets.js';
import type { WebhookConfig } from '../config/webhooks.js';
import { webhookEventId } from '../workflows/definitions/names.js';
import type { Pause } from './webhook-pause.js';
import { EndpointGone, POST_HEADERS, POST_TIMEOUT_MS, PostDeferred, type Sender } from './webhook-post.js';

const GONE = 410;

export function standardSender(url: string, pause: Pause, config: WebhookConfig, index: number): Sender {
  const signers = (['secretEnv', 'previousSecretEnv'] as const).flatMap((key) =>
    config[key] === undefined ? [] : signerOf(`webhooks[${index}].${key}`, config[key]),
  );
  return async (body, input) => {
    if (pause.remainingMs > 0) throw new PostDeferred('is paused, because it asked for that or is overloaded');
    const [id, now] = [webhookEventId(input), new Date()];
    const headers = {
      ...POST_HEADERS,
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': signers.map((signer) => signer.sign(id, now, body)).join(' '),
    };
    // The status is the whole answer, so the caller does not wait while the body is discarded.
    return new Promise((resolve, reject) => {
      withTimeout({ timeoutMs: POST_TIMEOUT_MS }, async (signal) => {
        const reply = await request(url, { method: 'POST', headers, body, signal });
        pause.onReply(reply);
        if (reply.statusCode === GONE) reject(new EndpointGone());
        else resolve(reply.statusCode);
        await reply.body.dump();
      }).catch(reject);
    });
  };
}

function signerOf(key: string, variable: string): Webhook {
  const secret = secretIn(key, variable);
  try {
    return new Webhook(secret);
  } catch {
    throw new ConfigError(`${key}: ${variable} must hold base64, with or without "whsec_": openssl rand -base64 32`);
  }
}
