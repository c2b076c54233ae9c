// The receivers of webhooks that the config names.
import { createHash } from 'node:crypto';
import { mapAll } from '../config/fields/config-error.js';
import { urlOf, type WebhookConfig, type WebhookFormat } from '../config/webhooks.js';
import type { Status } from '../rule/status.js';
import type { WebhookEvent } from '../workflows/definitions/payloads.js';
import { Pause } from './webhook-pause.js';
import { slackSender } from './webhook-slack.js';
import { standardSender } from './webhook-standard.js';

export interface Endpoint {
  /** Stands for the endpoint in Temporal's history, so the way in which it is computed must not change. */
  id: string;
  /** Names the endpoint in logs, metrics and Temporal: the origin of its `url`, or "$" and the name in `urlEnv`. */
  origin: string;
  tenant?: string;
  statuses?: Status[];
  pause: Pause;
  /** Resolves with the HTTP status. */
  post(input: WebhookEvent): Promise<number>;
}

/** For each format, the function that makes the JSON body of an event's post. */
export type Messages = Record<WebhookFormat, (input: WebhookEvent) => object>;

/** Throws a `ConfigError` that names each secret that is missing or malformed. */
export function openEndpoints(webhooks: WebhookConfig[], messages: Messages): Endpoint[] {
  return mapAll(webhooks, (webhook, index) => {
    const { urlEnv, format, secretEnv, tenant, statuses } = webhook;
    const url = urlOf(webhook, index);
    const pause = new Pause();
    const send = format === 'slack' ? slackSender(url, pause) : standardSender(url, pause, webhook, index);
    return {
      id: createHash('sha256')
        .update(`${secretEnv ?? format} ${url}`)
        .digest('base64url')
        .slice(0, 12),
      origin: urlEnv ? `$${urlEnv}` : new URL(url).origin,
      tenant,
      statuses,
      pause,
      post: (input) => send(JSON.stringify(messages[format](input)), input).catch(urlEnv ? withoutAddress : undefined),
    };
  });
}

/** The message of a network error names the host, and some services put the secret there. */
function withoutAddress(error: NodeJS.ErrnoException): never {
  throw error.code ? new Error(error.code) : error;
}
