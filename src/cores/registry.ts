import { type Config, ConfigError, type CoreConfig } from '../config/config.js';
import { mapAll } from '../config/fields/config-error.js';
import { CALL_TIMEOUT } from './http/config.js';
import { secretIn } from '../config/fields/secrets.js';
import { clusterApiCore } from './cluster-api/core.js';
import { commandCore } from './command/core.js';
import type { Core, Cores } from './core.js';
import { httpCore } from './http/core.js';

export type NamedCore = [name: string, config: CoreConfig];

export interface OpenOptions {
  dataDir: string;
  /** Where the sandbox listens. Needed when `usesSandbox`. */
  sandboxUrl?: string;
}

/** Calls no core. Throws a `ConfigError` when the environment lacks what the config names. */
export function openCores(config: Config, options: OpenOptions): Cores {
  return new Map(mapAll(Object.entries(config.cores), (core) => [core[0], openCore(config, core, options)]));
}

export function usesSandbox(config: Config): boolean {
  return Object.values(config.cores).some(({ type }) => type === 'sandbox');
}

export function openCore({ baseDir, policy }: Config, [name, core]: NamedCore, options: OpenOptions): Core {
  const { dataDir, sandboxUrl } = options;
  const key = `cores.${name}`;
  switch (core.type) {
    case 'http': {
      const token = core.tokenEnv && secretIn(`${key}.tokenEnv`, core.tokenEnv);
      return httpCore({ url: core.url, token, timeout: core.timeout });
    }
    case 'cluster-api':
      return clusterApiCore(core, { baseDir, pollInterval: policy.pacing.pollInterval });
    case 'command':
      return commandCore(core, { name, baseDir, dataDir });
    case 'sandbox':
      if (!sandboxUrl) throw new ConfigError(`${key}: this core is the sandbox, and no sandbox is running`);
      return httpCore({ url: sandboxUrl, timeout: CALL_TIMEOUT });
  }
}
