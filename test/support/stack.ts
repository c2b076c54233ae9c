// Dogwatch as it is deployed: Temporal, the API and a worker, each a process that a test can stop, kill and start.
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, inject } from 'vitest';
import { stringify } from 'yaml';
import { serverArgs } from '../../src/cli/dev/dev-server.js';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import { Api, eventually } from './api.js';
import { inherited, ManagedProcess } from './managed-process.js';
import { reservePort } from './ports.js';
import { temporalClient } from './temporal-client.js';
import { createPostgresTemporal, type DynamicConfig } from './temporal-postgres/server.js';
import { createDevTemporal, createNamespace, type TestTemporal, untilServing } from './temporal-server.js';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface StackOptions {
  /** The config file's content. */
  config?: object;
  /** For the API and the workers. */
  env?: Record<string, string>;
  workerFlags?: string[];
  /** Gives the stack a Temporal server that it may kill, instead of a namespace on the project's shared server. */
  ownTemporal?: boolean;
  /** The flags of its own dev server, in place of those that give it a SQLite file. */
  temporalFlags?: string[];
  /** For its own server, in a project that runs on PostgreSQL. */
  dynamicConfig?: DynamicConfig;
}

function createOwnTemporal({ temporalFlags, dynamicConfig }: StackOptions, dir: string): Promise<TestTemporal> {
  if (inject('postgres') && !temporalFlags) return createPostgresTemporal(dynamicConfig);
  return createDevTemporal(temporalFlags ?? serverArgs(dir));
}

/** Starts nothing yet. In a project that has no shared Temporal server, each stack has its own. */
export async function createStack(options: StackOptions = {}) {
  const { config = {}, env = {}, workerFlags = [], ownTemporal } = options;
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-stack-'));
  const configFile = join(dir, 'config.yaml');
  await writeFile(configFile, stringify(config));
  const [program, apiPort] = await Promise.all([findTemporal(), reservePort()]);
  const shared = ownTemporal ? undefined : inject('sharedTemporal');
  const own = shared ? undefined : await createOwnTemporal(options, dir);
  const { address, server, postgres } = own ?? { address: shared };
  const namespace = shared ? await createNamespace(address) : 'default';
  const settings = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    TEMPORAL_CONFIG_FILE: join(dir, 'temporal.toml'),
  };
  await writeFile(settings.TEMPORAL_CONFIG_FILE, '[profile.default]\n');

  const parts: ManagedProcess[] = server ? [server] : [];
  function part(...command: string[]) {
    parts.push(new ManagedProcess(command, { ...settings, ...env }));
    return parts.at(-1)!;
  }
  const build =
    (main: string) =>
    (command: string, ...args: string[]) =>
      part(process.execPath, main, command, '--config', configFile, '--data-dir', dir, ...args);
  const dogwatch = build(MAIN);

  const stack = {
    dir,
    configFile,
    address,
    http: new Api(`http://127.0.0.1:${apiPort}`),
    client: temporalClient(address, namespace),
    /** Undefined on the shared server. */
    temporal: server,
    /** The database of its own server, in a project that runs on PostgreSQL. `kill` leaves it running. */
    postgres,
    temporalLog: own?.logFile,
    api: dogwatch('api', '--port', String(apiPort)),
    worker: dogwatch('worker', ...workerFlags),
    /** Another process of the dogwatch command, such as a second worker. */
    dogwatch,
    /** The same for another build, given the path of its main.js. */
    build,

    /** Runs the `temporal` CLI against this stack and returns what it printed. */
    async cli(...args: string[]) {
      return (await execa(program, args, { env: { ...inherited(), ...settings }, extendEnv: false })).stdout;
    },

    async startTemporal() {
      await own?.start();
      await stack.await(() => untilServing(address, namespace));
    },

    /** Starts whatever does not run, and waits until a write would be served. */
    async start() {
      await stack.startTemporal();
      stack.api.start();
      stack.worker.start();
      await stack.await(async () => expect((await fetch(`${stack.http.url}/readyz`)).status).toBe(200));
    },

    /** Like `eventually`, but it gives up when a process crashes, and a failure shows what the processes printed. */
    async await(check: () => unknown) {
      const crashed = () => parts.some((one) => one.crashed);
      try {
        await eventually(() => crashed() || check());
        if (crashed()) throw new Error('A process ended by itself.');
      } catch (cause) {
        throw new Error(stack.report(), { cause });
      }
    },

    /** The end of what each process has printed. */
    report: () => parts.map((one) => one.report).join('\n'),

    async kill() {
      await Promise.all(parts.map((one) => one.kill()));
    },

    /** Kills every process, and deletes the database of the stack's own Temporal server. */
    async loseDatabase() {
      await stack.kill();
      const files = (await readdir(dir)).filter((file) => file.startsWith('temporal.db'));
      expect(files).not.toEqual([]);
      for (const file of files) await rm(join(dir, file));
    },

    async close() {
      await stack.kill();
      await own?.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
  return stack;
}

export type Stack = Awaited<ReturnType<typeof createStack>>;
