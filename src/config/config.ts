import { dirname, resolve } from 'node:path';
import { YAMLException } from 'js-yaml';
import untildify from 'untildify';
import { z } from 'zod';
import { allowsNoGroups, type CoreConfig, coreSchema, featuresOf, restartsAutoscales } from '../cores/registry.js';
import { type AllTimeouts, DEFAULT_TIMEOUTS } from '../rule/deadlines.js';
import { DNS_LABEL } from '../rule/limits.js';
import type { Following, Pacing, Policy } from '../rule/policy.js';
import { MINUTE } from '../rule/time.js';
import { ConfigError } from './fields/config-error.js';
import { duration, durationOrOff, durationOrZero, timerDelay } from './fields/duration.js';
import { KIB, TooLarge } from './fields/files.js';
import { atSpeed, timeoutsSchema, withOverrides } from './fields/timeouts.js';
import { baseUrl } from './fields/url.js';
import { readYaml } from './fields/yaml.js';
import { type OidcConfig, oidcSchema } from './oidc.js';
import { type TokenConfig, tokensSchema } from './tokens.js';
import { type WebhookConfig, webhooksSchema } from './webhooks.js';

export interface Config {
  /** The config file's folder, from which its relative paths start. */
  baseDir: string;
  /** Set if the file is valid, but probably not what its author meant. */
  warning?: string;
  speed: number;
  policy: Policy;
  /** How often every cluster is read from its core, after `speed`. Null turns that off. */
  syncInterval: number | null;
  /** How many operations one Temporal worker watches at once. */
  maxWatches: number;
  /** How many workflows one Temporal worker keeps in memory. It replays any other workflow that has work to do. */
  maxCachedWorkflows: number;
  /** There is always at least one core. The first is the default. */
  cores: Record<string, CoreConfig>;
  /** Each `tokenFile` is an absolute path. */
  tokens: TokenConfig[];
  oidc?: OidcConfig;
  webhooks: WebhookConfig[];
  /** The base URL of the Temporal web UI. */
  temporalUi?: string;
  /** Where people open the console. Slack messages link to it. */
  consoleUrl?: string;
}

/** Room for some thousands of tokens. */
const MAX_FILE_BYTES = 512 * KIB;
const MAX_PROBLEMS_SHOWN = 100;

/** A failed export, or a template that rendered nothing, leaves an empty file. */
const EMPTY_FILE_WARNING =
  'is empty, so Dogwatch uses the SIMULATED core and makes no real cluster. Name your core under "cores"';

/** Cluster Autoscaler waits at most 30 minutes before it tries a group again. */
const ABANDONED_FOR_MS = 60 * MINUTE;

const SPEED_MESSAGE = 'must be a number, 0.1 or more';
const speedSchema = z.number(SPEED_MESSAGE).min(0.1, SPEED_MESSAGE);

function wholeNumber(min: number, max: number): z.ZodInt {
  const message = `must be a whole number from ${min} to ${max}`;
  return z.int(message).min(min, message).max(max, message);
}

/** The first core is the default, and JavaScript would move a name made of digits to the front. */
const coreName = z
  .string()
  .refine(
    (name) => DNS_LABEL.test(name) && /^[a-z]/.test(name),
    "a core's name must begin with a letter and be a DNS label: at most 63 of a-z, 0-9 and inner hyphens",
  );

const fileSchema = z.strictObject({
  speed: speedSchema.default(1),
  pollInterval: duration.default(5000),
  watchWindow: duration.default(30 * MINUTE),
  maxWatches: wholeNumber(1, 1_000_000).default(20_000),
  maxCachedWorkflows: wholeNumber(10, 1_000_000).default(400),
  stopTimeout: duration.default(MINUTE),
  syncInterval: durationOrOff.default(5 * MINUTE),
  stableFor: durationOrZero.default(0),
  autoResync: z.boolean('must be true or false').default(false),
  timeouts: timeoutsSchema,
  cores: z.record(coreName, coreSchema).nullish(),
  tokens: tokensSchema,
  oidc: oidcSchema.optional(),
  webhooks: webhooksSchema,
  temporalUi: baseUrl('staff can see this URL').optional(),
  consoleUrl: baseUrl('Slack messages show this URL').optional(),
});

/** With no path, every key has its default. */
export async function loadConfig(path: string | undefined, overrides: { speed?: number } = {}): Promise<Config> {
  const content = path === undefined ? {} : await readConfigFile(path);
  const file = validate(fileSchema, content ?? {}, path);
  const speed = validate(speedSchema, overrides.speed ?? file.speed, 'speed');
  const cores: Config['cores'] =
    file.cores && Object.keys(file.cores).length > 0 ? file.cores : { sandbox: { type: 'sandbox' } };
  const pacing = pacingOf(file, speed);
  const webhooks = file.webhooks ?? [];
  const features = Object.fromEntries(Object.entries(cores).map(([name, core]) => [name, featuresOf(core)]));
  const allowNoGroups = Object.entries(cores).flatMap(([name, core]) => (allowsNoGroups(core) ? name : []));
  const policy = {
    ...timeoutsPolicy(cores, withOverrides(DEFAULT_TIMEOUTS, file.timeouts), speed),
    features,
    ...(allowNoGroups.length > 0 && { allowNoGroups }),
    ...fleetPolicy(cores, speed),
    pacing,
    ...(webhooks.length > 0 && { webhooks: true }),
  };
  const baseDir = resolve(dirname(path ?? '.'));
  return {
    baseDir,
    ...(content === null && { warning: `${path} ${EMPTY_FILE_WARNING}` }),
    speed,
    policy,
    syncInterval: file.syncInterval && timerDelay(Math.max(1000, file.syncInterval / speed)),
    maxWatches: file.maxWatches,
    maxCachedWorkflows: file.maxCachedWorkflows,
    tokens: (file.tokens ?? []).map((token) => withAbsolutePath(token, baseDir)),
    oidc: file.oidc,
    webhooks,
    cores,
    temporalUi: file.temporalUi,
    consoleUrl: file.consoleUrl,
  };
}

/** Without a sign-in, every caller is a staff operator. */
export function hasSignIn({ tokens, oidc }: Pick<Config, 'tokens' | 'oidc'>): boolean {
  return tokens.length > 0 || oidc !== undefined;
}

function withAbsolutePath(token: TokenConfig, baseDir: string): TokenConfig {
  return token.tokenFile ? { ...token, tokenFile: resolve(baseDir, untildify(token.tokenFile)) } : token;
}

function timeoutsPolicy(
  cores: Config['cores'],
  shared: AllTimeouts,
  speed: number,
): Pick<Policy, 'timeouts' | 'groupTimeouts'> {
  const timeouts: Policy['timeouts'] = {};
  const groupTimeouts: Policy['groupTimeouts'] = {};
  for (const [name, core] of Object.entries(cores)) {
    const own = withOverrides(shared, core.timeouts);
    timeouts[name] = atSpeed(own, speed);
    const groups = Object.entries(core.groupTimeouts ?? {}).map(([group, scale]): [string, AllTimeouts['scale']] => [
      group,
      atSpeed(withOverrides(own, { scale }), speed).scale,
    ]);
    if (groups.length > 0) groupTimeouts[name] = Object.fromEntries(groups);
  }
  return { timeouts, ...(Object.keys(groupTimeouts).length > 0 && { groupTimeouts }) };
}

function fleetPolicy(cores: Config['cores'], speed: number): Pick<Policy, 'following' | 'readOnly'> {
  const listing = Object.entries(cores).filter(([, core]) => featuresOf(core).includes('list'));
  const following = listing.map(([name, core]): [string, Following] => [
    name,
    {
      discover: core.discover ?? false,
      abandonedFor: ABANDONED_FOR_MS / speed,
      restartWrites: restartsAutoscales(core),
    },
  ]);
  const readOnly = Object.keys(cores).filter((name) => cores[name]?.readOnly);
  return { following: Object.fromEntries(following), ...(readOnly.length > 0 && { readOnly }) };
}

function pacingOf(file: z.output<typeof fileSchema>, speed: number): Pacing {
  // `speed` shortens intervals only down to a minimum, because neither the network nor Temporal gets any faster.
  const scaleInterval = (interval: number): number => timerDelay(Math.max(50, interval / speed));
  return {
    pollInterval: scaleInterval(file.pollInterval),
    watchWindow: timerDelay(file.watchWindow),
    stopTimeout: timerDelay(Math.max(5000, file.stopTimeout / speed)),
    maxMessageDelay: scaleInterval(5 * MINUTE),
    ...(file.stableFor > 0 && { stableFor: scaleInterval(file.stableFor) }),
    ...(file.autoResync && { autoResync: { min: scaleInterval(MINUTE), max: scaleInterval(30 * MINUTE) } }),
  };
}

async function readConfigFile(path: string): Promise<unknown> {
  try {
    return await readYaml(path, MAX_FILE_BYTES);
  } catch (error) {
    if (error instanceof TooLarge) throw new ConfigError(error.message);
    throw new ConfigError(
      `${path}: ${error instanceof YAMLException ? syntaxProblem(error) : (error as Error).message}`,
    );
  }
}

/** The error's own message quotes the file, which may hold a secret. */
function syntaxProblem({ reason, mark }: YAMLException): string {
  const place = mark ? ` at line ${mark.line + 1}, column ${mark.column + 1}` : '';
  const hint = reason.startsWith('name of an alias node must') ? `. Put * in quotes, as '*'` : '';
  return `${reason}${place}${hint}`;
}

function validate<T>(schema: z.ZodType<T>, value: unknown, source?: string): T {
  let result: z.ZodSafeParseResult<T>;
  try {
    result = schema.safeParse(value);
  } catch (error) {
    // zod runs out of stack for a list with over 100,000 errors.
    throw error instanceof RangeError ? new ConfigError(`${source}: has too many errors to list`) : error;
  }
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf);
  const lines = problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ path, message }) => [source, z.core.toDotPath(path), message].filter(Boolean).join(': '));
  if (problems.length > lines.length) lines.push(`${source}: and ${problems.length - lines.length} more errors`);
  throw new ConfigError(lines.join('\n'));
}

function problemsOf(issue: z.core.$ZodIssue): { path: PropertyKey[]; message: string }[] {
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({ path: [...issue.path, key], message: 'unknown key' }));
  }
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path: issue.path, message }));
  if (issue.code === 'invalid_type' && ['object', 'record'].includes(issue.expected)) {
    return [{ path: issue.path, message: 'must be a mapping of keys to values' }];
  }
  return [{ path: issue.path, message: issue.message.replace('Invalid discriminator value. Expected', 'must be') }];
}
