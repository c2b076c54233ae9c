import { type Endpoint, openEndpoints } from '../activities/webhook-endpoint.js';
import { slackMessage } from '../client/display/slack.js';
import { webhookMessage } from '../client/webhook-message.js';
import type { Config } from '../config/config.js';

/** `ownUrl` is for a process that serves the console itself. It is called at each post. */
export function endpointsFor({ webhooks, consoleUrl }: Config, ownUrl?: () => string | undefined): Endpoint[] {
  return openEndpoints(webhooks, {
    standard: webhookMessage,
    slack: (event) => slackMessage(event, consoleUrl ?? ownUrl?.()),
  });
}
