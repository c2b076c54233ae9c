// Every type of core. To add one, add its schema and its row here, as docs/developing/cores.md describes.
import { z } from 'zod';
import { mapAll } from '../config/fields/config-error.js';
import { type Feature, FEATURES } from '../rule/facts.js';
import type { Policy } from '../rule/policy.js';
import { clusterApiSchema } from './cluster-api/config.js';
import { clusterApiCore } from './cluster-api/core.js';
import { commandSchema } from './command/config.js';
import { commandCore } from './command/core.js';
import type { Core, CoreContext, Cores } from './core.js';
import { withDeclaredJobs } from './declared-jobs.js';
import { httpSchema } from './http/config.js';
import { openHttpCore } from './http/core.js';
import { withoutWrites } from './read-only.js';
import { withRedaction } from './redaction.js';
import { sandboxSchema } from './sandbox/config.js';
import { sandboxCore } from './sandbox/core.js';
import { withSharedList } from './shared-list.js';

const anyCoreSchema = z.discriminatedUnion('type', [httpSchema, sandboxSchema, clusterApiSchema, commandSchema]);

export const coreSchema = anyCoreSchema.refine((config) => !config.discover || featuresOf(config).includes('list'), {
  path: ['discover'],
  message: 'needs a core that can list its clusters. Add "list" to its features',
});

/** `timeouts` holds only what the config file says. The effective timeouts are in the policy. */
export type CoreConfig = z.output<typeof anyCoreSchema>;

interface CoreType<Config> {
  /** Does not call the core. Throws a `ConfigError` when the environment lacks something that the config names. */
  open(config: Config, context: CoreContext): Core;
  features(config: Config): Feature[];
  /** The restart of an autoscale sends a job, because this core can replace the machines that never joined. */
  restartsAutoscales?: boolean;
  /** A cluster may lose its last group, whatever the config says. */
  allowsNoGroups?: boolean;
  /** What `dogwatch check` advises when the core cannot be reached. */
  unreachableHint?: string;
}

const BUILT_IN_FEATURES: Feature[] = [...FEATURES];
const declaredFeatures = ({ features }: { features?: Feature[] | null }): Feature[] => [...new Set(features)];

export const CORE_TYPES: { [Config in CoreConfig as Config['type']]: CoreType<Config> } = {
  http: { open: openHttpCore, features: declaredFeatures, unreachableHint: 'Start it, or check the url.' },
  sandbox: { open: (_config, context) => sandboxCore(context), features: () => BUILT_IN_FEATURES },
  'cluster-api': {
    open: clusterApiCore,
    features: () => BUILT_IN_FEATURES,
    restartsAutoscales: true,
    allowsNoGroups: true,
    unreachableHint: 'Check that it runs, and the server and certificate in the kubeconfig.',
  },
  command: { open: commandCore, features: declaredFeatures },
};

export type NamedCore = [name: string, config: CoreConfig];
export type OpenOptions = Pick<CoreContext, 'dataDir' | 'sandboxUrl'>;

/** The part of Dogwatch's config that concerns cores. */
interface CoresConfig {
  cores: Record<string, CoreConfig>;
  baseDir: string;
  policy: Policy;
}

/** Throws one `ConfigError` for all the cores that cannot be opened. */
export function openCores(config: CoresConfig, options: OpenOptions): Cores {
  return new Map(mapAll(Object.entries(config.cores), (core) => [core[0], openCore(config, core, options)]));
}

export function openCore({ baseDir, policy }: CoresConfig, [name, config]: NamedCore, options: OpenOptions): Core {
  const { dataDir, sandboxUrl } = options;
  const type: CoreType<CoreConfig> = CORE_TYPES[config.type];
  const { pollInterval } = policy.pacing;
  const core = withRedaction(type.open(config, { name, baseDir, dataDir, sandboxUrl }));
  const guarded = config.readOnly ? withoutWrites(core, name) : withDeclaredJobs(core, name, featuresOf(config));
  return withSharedList(guarded, pollInterval);
}

export function featuresOf(config: CoreConfig): Feature[] {
  const type: CoreType<CoreConfig> = CORE_TYPES[config.type];
  return type.features(config);
}

export function restartsAutoscales({ type, readOnly }: CoreConfig): boolean {
  return !readOnly && CORE_TYPES[type].restartsAutoscales === true;
}

export function allowsNoGroups(config: CoreConfig): boolean {
  return CORE_TYPES[config.type].allowsNoGroups ?? ('allowNoGroups' in config && config.allowNoGroups === true);
}

export function usesSandbox({ cores }: CoresConfig): boolean {
  return Object.values(cores).some(({ type }) => type === 'sandbox');
}
