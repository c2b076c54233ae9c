// Where a measurement runs: a new Temporal with the settings of `dogwatch dev`, a core, and the processes under test.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { request } from 'undici';
import { serverArgs } from '../src/cli/dev/dev-server.js';
import { Dogwatch } from '../src/client/index.js';
import { ManagedProcess } from '../test/support/managed-process.js';
import { reservePort } from '../test/support/ports.js';
import { temporalClient } from '../test/support/temporal-client.js';
import { createDevTemporal, untilServing } from '../test/support/temporal-server.js';
import { type BenchCore, startBenchCore } from './core.js';
import { until } from './measure.js';

export type BenchEnvironment = Awaited<ReturnType<typeof startEnvironment>>;

export async function withEnvironment<T>(measure: (environment: BenchEnvironment) => Promise<T>): Promise<T> {
  const parts: ManagedProcess[] = [];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-bench-'));
  const core = await startBenchCore();
  try {
    return await measure(await startEnvironment(dir, core, parts));
  } catch (cause) {
    throw new Error(parts.map(({ output }) => output.slice(-1500)).join('\n---\n'), { cause });
  } finally {
    await Promise.all(parts.map((part) => part.kill()));
    core.close();
    await rm(dir, { recursive: true, force: true });
  }
}

async function startEnvironment(dir: string, core: BenchCore, parts: ManagedProcess[]) {
  const { address, server: temporal } = await createDevTemporal(serverArgs(dir));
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

  parts.push(temporal);
  temporal.start();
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
    temporal,
    url,
    isReady,
    dogwatch: new Dogwatch({ url }),

    /**
     * A provision's phases last a day, unless `phases` shortens them for a core. `settings` are top-level keys of the
     * config, and `coreSettings` are keys of every core. All else has its default.
     */
    async startDogwatch(
      phases: Record<string, { slowing?: string; pending?: string }> = {},
      settings = {},
      coreSettings = {},
    ) {
      const cores = Object.entries({ main: {}, ...phases }).map(([name, short]) => [
        name,
        {
          type: 'http',
          url: env.CORE_URL,
          ...coreSettings,
          timeouts: { provision: { slowing: '1d', pending: '1d', ...short } },
        },
      ]);
      const config = join(dir, 'config.yaml');
      await writeFile(config, JSON.stringify({ ...settings, cores: Object.fromEntries(cores) }));
      const run = (...args: string[]) =>
        start(process.execPath, 'dist/cli/main.js', ...args, '--config', config, '--data-dir', dir);
      const running = { api: run('api', '--port', String(apiPort)), worker: run('worker') };
      await until('Dogwatch is ready', () => isReady().catch(() => false));
      return running;
    },

    async startBaseline(): Promise<ManagedProcess> {
      const worker = start(process.execPath, '--import', 'tsx', 'bench/baseline/worker.ts');
      await client.workflow.execute('oneActivity', { workflowId: 'warm-up', taskQueue: 'baseline' });
      return worker;
    },

    startWorkflow: (type: string, workflowId: string, ...args: unknown[]) =>
      client.workflow.start(type, { workflowId, taskQueue: 'baseline', args }),
  };
}
