import type { Config } from '../config/config.js';
import { mapAll } from '../config/fields/config-error.js';
import { readTokens } from '../config/tokens.js';
import { endpointsFor } from './endpoints.js';

/** For a command that needs both API tokens and webhook secrets. Throws one `ConfigError` that lists every bad one. */
export function checkSecrets(config: Config): void {
  mapAll([() => readTokens(config.tokens), () => endpointsFor(config)], (read) => read());
}
