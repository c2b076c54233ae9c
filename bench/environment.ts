// Where a measurement runs: a new Temporal on PostgreSQL with its default limits, a core, and the processes under test.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { request } from 'undici';
import { Dogwatch } from '../src/client/index.js';
import { loadConfig } from '../src/config/config.js';
import { ManagedProcess } from '../test/support/managed-process.js';
import { reservePort } from '../test/support/ports.js';
import { temporalClient } from '../test/support/temporal-client.js';
import { createPostgresTemporal } from '../test/support/temporal-postgres/server.js';
import { untilServing } from '../test/support/temporal-server.js';
import { type BenchCore, startBenchCore } from './core.js';
import { until } from './measure.js';

export type BenchEnvironment = Awaited<ReturnType<typeof startEnvironment>>;

export async function withEnvironment<T>(measure: (environment: BenchEnvironment) => Promise<T>): Promise<T> {
  const parts: ManagedProcess[] = [];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-bench-'));
  const core = await startBenchCore();
  const temporal = await createPostgresTemporal();
  try {
    return await measure(await startEnvironment(dir, core, temporal, parts));
  } catch (cause) {
    throw new Error(parts.map(({ output }) => output.slice(-1500)).join('\n---\n'), { cause });
  } finally {
    await Promise.all(parts.map((part) => part.kill()));
    await temporal.close();
    core.close();
    await rm(dir, { recursive: true, force: true });
  }
}

async function startEnvironment(
  dir: string,
  core: BenchCore,
  temporal: Awaited<ReturnType<typeof createPostgresTemporal>>,
  parts: ManagedProcess[],
) {
  const { address, server, postgres } = temporal;
  const apiPort = await reservePort();
  const url = `http://127.0.0.1:${apiPort}`;
  const env = {
    TEMPORAL_ADDRESS: address,
    TEMPORAL_CONFIG_FILE: join(dir, 'temporal.toml'),
    CORE_URL: core.url,
  };
  await writeFile(env.TEMPORAL_CONFIG_FILE, '');
  function start(...command: string[]): ManagedProcess {
    const part = new ManagedProcess(command, env);
    parts.push(part);
    part.start();
    return part;
  }

  await temporal.start();
  await untilServing(address);
  const client = temporalClient(address);
  const isReady = async (): Promise<boolean> => {
    const { statusCode, body } = await request(`${url}/readyz`);
    await body.dump();
    return statusCode === 200;
  };

  return {
    core,
    client,
    servers: { postgres, temporal: server },
    url,
    isReady,
    dogwatch: new Dogwatch({ url }),

    /** A provision's phases last a day. `settings` are top-level keys of the config. All else has its default. */
    async startDogwatch({ settings = {}, core = {}, workers = 1 } = {}) {
      const timeouts = { provision: { slowing: '1d', pending: '1d' } };
      const config = join(dir, 'config.yaml');
      const cores = { main: { type: 'http', url: env.CORE_URL, ...core, timeouts } };
      await writeFile(config, JSON.stringify({ ...settings, cores }));
      const run = (...args: string[]) =>
        start(process.execPath, 'dist/cli/main.js', ...args, '--config', config, '--data-dir', dir);
      const running: Record<string, ManagedProcess> = {
        api: run('api', '--port', String(apiPort)),
        worker: run('worker'),
      };
      for (let number = 2; number <= workers; number++) running[`worker${number}`] = run('worker');
      await until('Dogwatch is ready', () => isReady().catch(() => false));
      return running;
    },

    /** The config that `startDogwatch` wrote. */
    loadConfig: () => loadConfig(join(dir, 'config.yaml')),

    async startBaseline(): Promise<ManagedProcess> {
      const worker = start(process.execPath, '--import', 'tsx', 'bench/baseline/worker.ts');
      await client.workflow.execute('oneActivity', { workflowId: 'warm-up', taskQueue: 'baseline' });
      return worker;
    },

    startWorkflow: (type: string, workflowId: string, ...args: unknown[]) =>
      client.workflow.start(type, { workflowId, taskQueue: 'baseline', args }),
  };
}
