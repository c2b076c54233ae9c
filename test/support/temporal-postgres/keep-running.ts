// `npm run temporal`: keeps Temporal running on PostgreSQL until it is interrupted.
import { existsSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { Command } from 'commander';
import { createPostgresTemporal } from './server.js';

const command = new Command('npm run temporal --')
  .option('--dynamic-config <file>', "a file of Temporal's dynamic config, in place of the default limits")
  .parse();
const { dynamicConfig } = command.opts<{ dynamicConfig?: string }>();
if (dynamicConfig && !existsSync(dynamicConfig)) command.error(`There is no file ${dynamicConfig}.`);

const temporal = await createPostgresTemporal(dynamicConfig);
const { address, server, postgres, logFile } = temporal;
let interrupted = false;
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (interrupted = true));

try {
  await temporal.start();
  const connection = Object.entries(postgres.env).map(([name, value]) => `${name}=${value}`);
  console.log(`Temporal is running on PostgreSQL, and logs to ${logFile}. Ctrl-C stops both and deletes their data.
  export TEMPORAL_ADDRESS=${address} ${connection.join(' ')}`);
  const crashed = () => [server, postgres].find((part) => part.crashed);
  while (!interrupted && !crashed()) await setTimeout(500);
  if (!interrupted) throw new Error(`A server ended by itself: ${crashed()?.output}`);
} finally {
  await temporal.close();
}
process.exit();
