// Temporal's production server on PostgreSQL, as two plain processes on loopback.
import assert from 'node:assert';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import pRetry from 'p-retry';
import { stringify } from 'yaml';
import { ManagedProcess } from '../managed-process.js';
import { reservePort } from '../ports.js';
import { PATIENCE, registerNamespace } from '../temporal-client.js';
import { buildTemporal } from './build.js';
import { Postgres } from './postgres.js';

/** The path of a dynamic config file, or the value of each setting. Without any, the server has its default limits. */
export type DynamicConfig = string | Record<string, unknown>;

/** Each database with its schema. */
const DATABASES = { temporal: 'temporal', temporal_visibility: 'visibility' };

/**
 * Starts nothing yet. `start` starts whatever does not run, and the first call makes the schema and `default`. With
 * `historyApart`, the history service is a process of its own, which has the default settings.
 */
export async function createPostgresTemporal(dynamicConfig: DynamicConfig = {}, { historyApart = false } = {}) {
  const [bin, postgres, port] = [await buildTemporal(), await Postgres.create(), await reservePort()];
  const dir = await mkdtemp(join(tmpdir(), 'dogwatch-temporal-'));
  const address = `127.0.0.1:${port}`;
  const logFile = join(dir, 'temporal.log');
  const config = await serverConfig(port, postgres.port, logFile);
  const server = await processFor('server', dynamicConfig, historyApart ? ['frontend', 'matching', 'worker'] : []);
  const history = historyApart ? await processFor('history', {}, ['history']) : undefined;
  let fresh = true;

  /** Without `services`, it runs all four. */
  async function processFor(name: string, settings: DynamicConfig, services: string[]) {
    const configFile = join(dir, `${name}.yaml`);
    const filepath = await dynamicConfigFile(join(dir, `${name}-dynamic.yaml`), settings);
    await writeFile(configFile, stringify({ ...config, dynamicConfigClient: { filepath, pollInterval: '60s' } }));
    const command = [join(bin, 'temporal-server'), '--config-file', configFile, '--allow-no-auth', 'start'];
    return new ManagedProcess([...command, ...services.map((service) => `--service=${service}`)], {});
  }

  /** Two processes that start together on an empty database both try to write its metadata, and one gives up. */
  async function startHistory(): Promise<void> {
    if (!history) return;
    history.start();
    const members = () => postgres.run('psql', '--tuples-only', '--command=select 1 from cluster_membership');
    await pRetry(async () => assert.match(await members(), /1/), PATIENCE);
  }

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
    logFile,

    async start(): Promise<void> {
      await postgres.ready();
      if (!fresh) return server.start();
      fresh = false;
      for (const database of Object.entries(DATABASES)) await createSchema(database);
      await startHistory();
      server.start();
      const patience = { ...PATIENCE, shouldRetry: () => !server.crashed };
      await pRetry(() => registerNamespace(address, 'default', '30 days'), patience).catch((cause: unknown) => {
        throw new Error(`Temporal did not start: ${server.output}`, { cause });
      });
    },

    async close(): Promise<void> {
      await Promise.all([server.kill(), history?.kill()]);
      await postgres.close();
      await rm(dir, { recursive: true, force: true });
    },
  };
}

async function dynamicConfigFile(path: string, config: DynamicConfig): Promise<string> {
  if (typeof config === 'string') return config;
  const settings = Object.entries(config).map(([name, value]) => [name, [{ value }]]);
  await writeFile(path, stringify(Object.fromEntries(settings)));
  return path;
}

/** The shards and the connection pools are those of Temporal's own image. */
async function serverConfig(port: number, postgresPort: number, logFile: string) {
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
    log: { outputFile: logFile, level: 'warn' },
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
  };
}
