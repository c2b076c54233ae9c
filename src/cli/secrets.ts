import type { Config } from '../config/config.js';
import { mapAll } from '../config/fields/config-error.js';
import { readTokens } from '../config/tokens.js';
import { endpointsFor } from './endpoints.js';

/** What each process reads, besides the cores' secrets, which both need. */
const SECRETS = { api: (config: Config) => readTokens(config.tokens), worker: endpointsFor };

export type ProcessName = keyof typeof SECRETS;

/** Throws one `ConfigError` that lists every bad secret of these processes. */
export function checkSecrets(config: Config, processes: ProcessName[] = ['api', 'worker']): void {
  mapAll(processes, (name) => SECRETS[name](config));
}
