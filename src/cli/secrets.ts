import { openEndpoints } from '../activities/webhook-endpoint.js';
import type { Config } from '../config/config.js';
import { mapAll } from '../config/fields/config-error.js';
import { readTokens } from '../config/tokens.js';

/** For a command that needs both API tokens and webhook secrets. Throws one `ConfigError` that lists every bad one. */
export function checkSecrets({ tokens, webhooks }: Config): void {
  mapAll([() => readTokens(tokens), () => openEndpoints(webhooks)], (read) => read());
}
