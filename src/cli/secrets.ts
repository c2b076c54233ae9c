import { openEndpoints } from '../activities/webhook-endpoint.js';
import type { Config } from '../config/config.js';
import { mapAll } from '../config/fields/config-error.js';
import { readTokens } from '../config/tokens.js';

/** For a command that needs both kinds: throws one `ConfigError` for all the tokens and webhook secrets at fault. */
export function checkSecrets({ tokens, webhooks }: Config): void {
  mapAll([() => readTokens(tokens), () => openEndpoints(webhooks)], (read) => read());
}
