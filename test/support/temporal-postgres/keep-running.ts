// `npm run temporal`: keeps Temporal running on PostgreSQL until it is interrupted.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { Command } from 'commander';
import { execa } from 'execa';
import { buildTemporal } from './build.js';
import { createPostgresTemporal } from './server.js';

const command = new Command('npm run temporal --')
  .option('--dynamic-config <file>', "a file of Temporal's dynamic config, in place of the default limits")
  .parse();
const { dynamicConfig } = command.opts<{ dynamicConfig?: string }>();
if (dynamicConfig && !existsSync(dynamicConfig)) command.error(`There is no file ${dynamicConfig}.`);
if (dynamicConfig) {
  const program = join(await buildTemporal(), 'temporal-server');
  // Its exit code is 0 also when it finds an error.
  const { all } = await execa(program, ['validate-dynamic-config', dynamicConfig], { all: true });
  if (/^\s*error/m.test(all)) command.error(`${all}\nWrite each setting as in deploy/temporal.yaml.`);
}

const temporal = await createPostgresTemporal(dynamicConfig);
const { address, server, postgres, logFile } = temporal;
let interrupted = false;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (interrupted = true));

try {
  await temporal.start();
  const connection = Object.entries(postgres.env).map(([name, value]) => `${name}=${value}`);
  console.log(`Temporal is running on PostgreSQL, and logs to ${logFile}. Ctrl-C stops both and deletes their data.
  export TEMPORAL_ADDRESS=${address} ${connection.join(' ')}`);
  const printPid = () => console.log(`To stop Temporal's server alone, as for a restore: kill ${server.pid}`);
  printPid();
  createInterface({ input: process.stdin }).on('line', () => {
    if (server.pid) return;
    server.start();
    printPid();
  });
  for (; !interrupted && !postgres.crashed; await setTimeout(500)) {
    if (!server.pid || !server.crashed) continue;
    await server.stop();
    console.log("Temporal's server has stopped. Press Enter to start it again.");
  }
  if (!interrupted) console.error(`PostgreSQL ended by itself: ${postgres.output}`);
} finally {
  await temporal.close();
}
process.exit(interrupted ? 0 : 1);
