import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, it, vi } from 'vitest';
import { loadConfig } from '../../src/config/config.js';
import { ConfigError } from '../../src/config/fields/config-error.js';
import { openCores, usesSandbox } from '../../src/cores/registry.js';
import { DEFAULT_TIMEOUTS, phasesFor } from '../../src/rule/deadlines.js';
import type { Kind } from '../../src/rule/kinds.js';
import { timeoutsOf } from '../../src/rule/policy.js';
import { MINUTE } from '../../src/rule/time.js';

const folder = await mkdtemp(join(tmpdir(), 'dogwatch-config-'));
const path = join(folder, 'dogwatch.yaml');
afterAll(() => rm(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

async function load(content, overrides = {}) {
  await writeFile(path, content);
  return loadConfig(path, overrides);
}

const DEFAULTS = {
  baseDir: folder,
  speed: 1,
  tokens: [],
  webhooks: [],
  cores: { sandbox: { type: 'sandbox' } },
  policy: {
    timeouts: { sandbox: DEFAULT_TIMEOUTS },
    features: { sandbox: ['list', 'concurrent-groups', 'groups', 'upgrade', 'logs'] },
    following: { sandbox: { discover: false, abandonedFor: 60 * MINUTE, restartWrites: false } },
    pacing: { pollInterval: 5000, watchWindow: 30 * MINUTE, stopTimeout: MINUTE, maxMessageDelay: 5 * MINUTE },
  },
  syncInterval: 5 * MINUTE,
  maxWatches: 20_000,
  maxCachedWorkflows: 400,
};

describe('the config', () => {
  it('has the published rule and the sandbox when there is no file', async () => {
    expect(await loadConfig(undefined)).toEqual({ ...DEFAULTS, baseDir: process.cwd() });
  });

  it.each(['{}', 'cores:\ntimeouts:\n  scale:\n', 'cores: {}'])(
    'has the defaults when the file is %j',
    async (content) => expect(await load(content)).toEqual(DEFAULTS),
  );

  it.each(['', ' \r\n', '# nothing\n', '---\n', '\uFEFF', Buffer.from('\uFEFF\r\n', 'utf16le')])(
    'has the defaults and a warning when the file is %j',
    async (content) => {
      const warning = expect.stringMatching(/dogwatch\.yaml is empty.*SIMULATED core/);
      expect(await load(content)).toEqual({ ...DEFAULTS, warning });
    },
  );

  const text = 'speed: 2\npollInterval: 8s\n';
  it.each([
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['a UTF-8 BOM', `\uFEFF${text}`],
    ['UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ])('reads a file with %s', async (_form, content) => {
    expect(await load(content)).toMatchObject({ speed: 2, policy: { pacing: { pollInterval: 4000 } } });
  });

  it("divides the deadlines by the command line's speed, but not watchWindow, a call's timeout or freeWorkers", async () => {
    const { policy, cores } = await load('speed: 2\ncores: {a: {type: http, url: "http://127.0.0.1"}}', { speed: 600 });
    expect(policy.timeouts.a.provision).toEqual({ slowing: 2000, pending: 2000, error: 4000 });
    expect(policy.timeouts.a.scale).toMatchObject({ slowing: 1000, freeWorkers: 5, perExtraWorker: 300 });
    expect(policy.pacing).toEqual({
      pollInterval: 50,
      watchWindow: 30 * MINUTE,
      stopTimeout: 5000,
      maxMessageDelay: 500,
    });
    expect(cores.a).toMatchObject({ timeout: 10_000 });
  });

  it('divides syncInterval and stableFor by the speed, and takes "off" and 0s for none', async () => {
    const config = await load('speed: 10\nsyncInterval: 1m\nstableFor: 30s');
    expect([config.syncInterval, config.policy.pacing.stableFor]).toEqual([6000, 3000]);
    expect(await load('syncInterval: off\nstableFor: 0s')).toEqual({ ...DEFAULTS, syncInterval: null });
  });

  it.each([
    ['syncInterval: 0s', 'syncInterval: must be longer than 0'],
    ['syncInterval: 300', 'syncInterval: must be a duration with a unit'],
    ['syncInterval: never', 'syncInterval: must be a duration with a unit'],
    ['stableFor: soon', 'stableFor: must be a duration with a unit'],
  ])('refuses %j', (content, message) => expect(load(content)).rejects.toThrow(message));

  it("overrides the shared timeouts with a core's own, and keeps the order of the cores", async () => {
    const { policy, cores } = await load(`
      timeouts: { provision: { slowing: 1h30m, pending: 5 min } }
      cores:
        zeta: { type: sandbox, timeouts: { provision: { pending: 1.5s } } }
        alpha: { type: sandbox }`);
    expect(Object.keys(cores)).toEqual(['zeta', 'alpha']);
    expect(policy.timeouts.zeta.provision).toEqual({ slowing: 90 * MINUTE, pending: 1500, error: 40 * MINUTE });
    expect(policy.timeouts.alpha.provision).toEqual({ slowing: 90 * MINUTE, pending: 5 * MINUTE, error: 40 * MINUTE });
  });

  it('gives each core the features that it declares, or that its type has', async () => {
    const { policy } = await load(`
      cores:
        plain: { type: http, url: "http://127.0.0.1" }
        declared: { type: http, url: "http://127.0.0.1", features: [concurrent-groups] }
        tool: { type: command, start: [a], observe: [b], features: [] }
        capi: { type: cluster-api, clusterClass: quick }`);
    const declared = ['concurrent-groups'];
    expect(policy.features).toEqual({
      plain: [],
      declared,
      tool: ['logs'],
      capi: ['list', ...declared, 'groups', 'upgrade', 'logs'],
    });
  });

  it("overrides a core's timeouts for a scale with those of a group, and divides them by the speed", async () => {
    const { policy } = await load(`
      speed: 2
      timeouts: { scale: { pending: 8m } }
      cores:
        main: { type: sandbox, timeouts: { scale: { error: 6m } }, groupTimeouts: { gpu: { slowing: 30m }, web: } }
        other: { type: sandbox }`);
    const phases = (core, group, kind = 'scale') =>
      Object.values(phasesFor(kind as Kind, 6, timeoutsOf(policy, core, group))).map((length) => length / MINUTE);
    expect(phases('main', 'gpu')).toEqual([16.5, 5.5, 4.5]);
    for (const group of ['web', 'constructor', undefined]) expect(phases('main', group)).toEqual([6.5, 5.5, 4.5]);
    expect(phases('other', 'gpu')).toEqual([6.5, 5.5, 16.5]);
    expect(phases('main', 'gpu', 'upgrade')).toEqual([11.5, 11.5, 21.5]);
  });

  it.each([
    ['groupTimeouts: { gpu: { slow: 30m } }', 'cores.a.groupTimeouts.gpu.slow: unknown key'],
    ['groupTimeouts: { gpu: 30m }', 'cores.a.groupTimeouts.gpu: must be a mapping'],
    ['allowNoGroups: true', 'cores.a.allowNoGroups: unknown key'],
  ])('refuses a sandbox with %j', (keys, message) =>
    expect(load(`cores: { a: { type: sandbox, ${keys} } }`)).rejects.toThrow(message),
  );

  it('lets a cluster lose its last group on Cluster API, and where the config says so', async () => {
    const { policy } = await load(`
      cores:
        plain: { type: http, url: "http://127.0.0.1" }
        declared: { type: http, url: "http://127.0.0.1", allowNoGroups: true }
        simulated: { type: sandbox }
        capi: { type: cluster-api, clusterClass: quick }`);
    expect(policy.allowNoGroups).toEqual(['declared', 'capi']);
  });

  it('says which cores are followed and how, and which take no order', async () => {
    const { policy } = await load(`
      speed: 60
      cores:
        plain: { type: http, url: "http://127.0.0.1", readOnly: true }
        capi: { type: cluster-api, clusterClass: quick }
        watched: { type: cluster-api, discover: true, readOnly: true }`);
    expect(policy.readOnly).toEqual(['plain', 'watched']);
    expect(policy.following).toEqual({
      capi: { discover: false, abandonedFor: MINUTE, restartWrites: true },
      watched: { discover: true, abandonedFor: MINUTE, restartWrites: false },
    });
  });

  it.each([
    [
      'cores: {a: {type: http, url: "http://127.0.0.1", discover: true}}',
      'cores.a.discover: needs a core that can list',
    ],
    ['cores: {a: {type: sandbox, readOnly: yes}}', 'cores.a.readOnly: must be true or false'],
    ['cores: {a: {type: sandbox, defaultTenant: "*"}}', 'cores.a.defaultTenant: must be a DNS label'],
    ['sped: 2', 'sped: unknown key'],
    ['timeouts: {scale: {slow: 1m}}', 'timeouts.scale.slow: unknown key'],
    ['timeouts: {scale: {error: 20}}', 'timeouts.scale.error: must be a duration with a unit'],
    ['timeouts: {scale: {freeWorkers: 1.5}}', 'timeouts.scale.freeWorkers: must be a whole number'],
    ...['"20"', '1h30', '-5s', '5M', '1,5s', 'about 5s'].map((bad) => [`pollInterval: ${bad}`, 'with a unit']),
    ['pollInterval: 0s', 'pollInterval: must be longer than 0'],
    ['stopTimeout: 31d', 'stopTimeout: must be at most 30d'],
    ['tokens:\n  - tenant: *\n', "Put * in quotes, as '*'"],
    ...['0', '1.5', 'many'].map((bad) => [`maxWatches: ${bad}`, 'maxWatches: must be a whole number from 1']),
    ['speed: 0.09', 'speed: must be a number, 0.1 or more'],
    [
      'tokens: [{name: a, role: admin, tokenEnv: A}]',
      'tokens[0].role: must be one of viewer, autoscaler, support, operator',
    ],
    ['tokens: [{name: a, tenant: "a\'b", role: viewer, tokenEnv: A}]', 'tokens[0].tenant: must be a DNS label'],
    ['tokens: [{name: a, role: viewer, tokenEnv: A, token: s3cret}]', 'tokens[0].token: unknown key'],
    ['tokens: [{name: a, role: viewer, tokenEnv: A}, {name: a, role: viewer, tokenEnv: B}]', 'tokens[1].name: tenant'],
    ['webhooks: [{url: "http://u:s3cret@127.0.0.1", secretEnv: A}]', 'webhooks[0].url: must hold no credentials'],
    ['speed: .inf', 'speed: must be a number'],
    ['- speed', 'must be a mapping'],
    ['speed: 1\nspeed: 2', 'line 2'],
    ...['9', '1.5'].map((bad) => [`maxCachedWorkflows: ${bad}`, 'maxCachedWorkflows: must be a whole number from 10']),
    ['cores: {1: {type: sandbox}}', "cores.1: a core's name must begin with a letter"],
    ['cores: {a: {type: ftp}}', "cores.a.type: must be 'http' | 'sandbox'"],
    ['cores: {a: {type: http}}', 'cores.a.url: must be an http:// or https:// URL'],
    ['cores: {a: {type: http, url: "not a url"}}', 'cores.a.url: must be an http'],
    ['cores: {a: {type: http, url: "localhost:9000"}}', 'cores.a.url: must be an http'],
    ['cores: {a: {type: http, url: "http://u:s3cret@127.0.0.1"}}', 'cores.a.url: must hold no credentials'],
    ['cores: {a: {type: http, url: "http://127.0.0.1?key=s3cret"}}', 'cores.a.url: must have no query'],
    ['cores: {a: {type: http, url: "http://127.0.0.1", features: [warp]}}', 'features[0]: must be a feature that'],
    ['cores: {a: {type: http, url: "http://127.0.0.1", features: concurrent-groups}}', 'features: must be a list'],
    [
      'cores: {a: {type: command, start: [a], observe: [b], features: [concurrent-groups]}}',
      'cores.a.features: a command core cannot have concurrent-groups',
    ],
    ['cores: {a: {url: "s3cret', 'within a double quoted scalar at line'],
  ])('refuses %j, with the file and the cause', async (content, cause) => {
    const error = await load(content).catch((error) => error);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(`${path}: `);
    expect(error.message).toContain(cause);
    expect(error.message).not.toContain('s3cret');
  });

  it('refuses a missing file, and a bad speed from the command line', async () => {
    await expect(loadConfig(join(folder, 'absent.yaml'))).rejects.toThrow(/absent\.yaml: .*no such file/);
    await expect(loadConfig(undefined, { speed: NaN })).rejects.toThrow('speed: must be a number');
  });
});

describe('opening the cores', () => {
  it('needs a sandbox only when a core has the type sandbox', async () => {
    const config = await loadConfig(undefined);
    expect(usesSandbox(config)).toBe(true);
    expect(() => openCores(config, {})).toThrow(ConfigError);
    expect([...openCores(config, { sandboxUrl: 'http://127.0.0.1' }).keys()]).toEqual(['sandbox']);
    expect(usesSandbox(await load('cores: {a: {type: http, url: "http://127.0.0.1"}}'))).toBe(false);
  });

  it.each([undefined, '', 'two\nlines'])('refuses a token variable that is %j', async (value) => {
    vi.stubEnv('CORE_TOKEN', value);
    const config = await load('cores: {a: {type: http, url: "http://127.0.0.1", tokenEnv: CORE_TOKEN}}');
    expect(() => openCores(config, {})).toThrow(ConfigError);
    expect(() => openCores(config, {})).toThrow(/cores\.a\.tokenEnv: .*CORE_TOKEN/);
  });
});
