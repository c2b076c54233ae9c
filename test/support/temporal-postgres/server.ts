// Temporal's production server on PostgreSQL, as two plain processes on loopback.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import pRetry from 'p-retry';
import { stringify } from 'yaml';
import { ManagedProcess } from '../managed-process.js';
import { reservePort } from '../ports.js';
import { registerNamespace } from '../temporal-client.js';
import { buildTemporal } from './build.js';
import { Postgres } from './postgres.js';

/** The path of a dynamic config file, or the value of each setting. Without any, the server has its default limits. */
export type DynamicConfig = string | Record<string, unknown>;

/** Each database with its schema. */
const DATABASES = { temporal: 'temporal', temporal_visibility: 'visibility' };

/** Starts nothing yet. `start` starts whatever does not run, and the first call makes the schema and `default`. */
export async function createPostgresTemporal(dynamicConfig: DynamicConfig = {}) {
  const [bin, postgres, port] = [await buildTemporal(), await Postgres.create(), await reservePort()];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-temporal-'));
  const address = `127.0.0.1:${port}`;
  const configFile = join(dir, 'server.yaml');
  const files = { dynamicConfig: await dynamicConfigFile(dir, dynamicConfig), log: join(dir, 'temporal.log') };
  await writeFile(configFile, stringify(await serverConfig(port, postgres.port, files)));
  const command = [join(bin, 'temporal-server'), '--config-file', configFile, '--allow-no-auth', 'start'];
  const server = new ManagedProcess(command, {});
  let fresh = true;

  async function createSchema([database, schema]: [string, string]): Promise<void> {
    const target = ['--plugin=postgres12', '--ep=127.0.0.1', `--port=${postgres.port}`, '--user=temporal'];
    const run = (...args: string[]) => execa(join(bin, 'temporal-sql-tool'), [...target, `--db=${database}`, ...args]);
    await run('create');
    await run('setup-schema', '-v', '0.0');
    await run('update-schema', '--schema-name', `postgresql/v12/${schema}`);
  }

  return {
    address,
    server,
    postgres,
    logFile: files.log,

    async start(): Promise<void> {
      await postgres.ready();
      if (!fresh) return server.start();
      fresh = false;
      for (const database of Object.entries(DATABASES)) await createSchema(database);
      server.start();
      const patience = { retries: 300, factor: 1, minTimeout: 200, shouldRetry: () => !server.crashed };
      await pRetry(() => registerNamespace(address, 'default', '30 days'), patience).catch((cause: unknown) => {
        throw new Error(`Temporal did not start: ${server.output}`, { cause });
      });
    },

    async close(): Promise<void> {
      await server.kill();
      await postgres.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

async function dynamicConfigFile(dir: string, config: DynamicConfig): Promise<string> {
  if (typeof config === 'string') return config;
  const path = join(dir, 'dynamic.yaml');
  const settings = Object.entries(config).map(([name, value]) => [name, [{ value }]]);
  await writeFile(path, stringify(Object.fromEntries(settings)));
  return path;
}

/** The shards and the connection pools are those of Temporal's own image. */
async function serverConfig(port: number, postgresPort: number, files: { dynamicConfig: string; log: string }) {
  const store = (databaseName: string, maxConns: number) => ({
    sql: {
      pluginName: 'postgres12',
      databaseName,
      connectAddr: `127.0.0.1:${postgresPort}`,
      connectProtocol: 'tcp',
      user: 'temporal',
      maxConns,
      maxIdleConns: maxConns,
      maxConnLifetime: '1h',
    },
  });
  const service = async (grpcPort?: number) => ({
    rpc: { grpcPort: grpcPort ?? (await reservePort()), membershipPort: await reservePort(), bindOnIP: '127.0.0.1' },
  });
  return {
    // The server logs tens of megabytes a minute while PostgreSQL is down, which is too much to keep in memory.
    log: { outputFile: files.log, level: 'warn' },
    persistence: {
      numHistoryShards: 4,
      defaultStore: 'default',
      visibilityStore: 'visibility',
      datastores: { default: store('temporal', 20), visibility: store('temporal_visibility', 10) },
    },
    global: { membership: { maxJoinDuration: '30s', broadcastAddress: '127.0.0.1' } },
    services: {
      frontend: await service(port),
      history: await service(),
      matching: await service(),
      worker: await service(),
    },
    clusterMetadata: {
      failoverVersionIncrement: 10,
      masterClusterName: 'active',
      currentClusterName: 'active',
      clusterInformation: {
        active: { enabled: true, initialFailoverVersion: 1, rpcName: 'frontend', rpcAddress: `127.0.0.1:${port}` },
      },
    },
    dynamicConfigClient: { filepath: files.dynamicConfig, pollInterval: '60s' },
  };
}
