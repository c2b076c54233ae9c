#!/usr/bin/env node
// Each command imports its code only when it runs, so that no command waits for another's modules to load.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { ConfigError } from '../config/fields/config-error.js';
import { hasProxy } from '../network/proxy.js';
import { StartError } from '../process/start-error.js';
import {
  type ApiOptions,
  checkForOption,
  type CheckOptions,
  configOption,
  conformanceOptions,
  dataDirOption,
  type DevOptions,
  type DiscoverOptions,
  hostOption,
  metricsHostOption,
  metricsPortOption,
  parseText,
  parseTime,
  portOption,
  type RecoverOptions,
  type SandboxOptions,
  speedOption,
  type WorkerOptions,
} from './options.js';
import { addRemoteCommands } from './remote/commands.js';
import { addReportCommand } from './remote/report-command.js';

const { version, description } = createRequire(import.meta.url)('../../package.json') as {
  version: string;
  description: string;
};

const program = new Command('dogwatch').description(description).version(version).showSuggestionAfterError(false);
// Otherwise --version after a command would count as the program's flag, and exit with 0 without running the command.
program.enablePositionalOptions();
program.hook('preAction', async () => {
  if (hasProxy()) (await import('../network/agent.js')).routeHttpCalls();
});

addRemoteCommands(program.commandsGroup('Clusters, through the API at DOGWATCH_URL:'));
addReportCommand(program);

program
  .commandsGroup('Running Dogwatch:')
  .command('demo')
  .description('run four operations side by side on simulated clusters, in about a minute')
  .action(async () => (await import('./commands/demo.js')).demo());

program
  .command('dev')
  .description("run everything on this machine: Temporal's dev server, the Temporal worker, the API and the sandbox")
  .addOption(portOption(8080))
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .action(async (options: DevOptions) => (await import('./commands/dev.js')).dev(options));

program
  .command('api')
  .description('serve the HTTP API, against the Temporal that the TEMPORAL_* settings name')
  .addOption(hostOption())
  .addOption(portOption(8080))
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .option('--allow-anonymous', 'listen beyond loopback although the config has neither tokens nor oidc')
  .option('--allow-host <name...>', 'with no sign-in, host names to serve besides localhost')
  .action(async (options: ApiOptions) => (await import('./commands/api.js')).api(options));

program
  .command('worker')
  .description('run the workflows and activities, against the Temporal that the TEMPORAL_* settings name')
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .addOption(metricsHostOption())
  .addOption(metricsPortOption())
  .action(async (options: WorkerOptions) => (await import('./commands/worker.js')).worker(options));

program
  .command('sandbox')
  .description('serve a simulated provisioner that speaks the HTTP core protocol')
  .addOption(hostOption())
  .addOption(portOption(9000))
  .addOption(dataDirOption())
  .addOption(speedOption())
  .action(async (options: SandboxOptions) => (await import('./commands/sandbox.js')).sandbox(options));

program
  .command('discover')
  .description('print what discovery would adopt, and what is stuck. It changes nothing, and needs no Temporal')
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .option('--core <name>', 'only this core (default: every core that can list its clusters)', parseText)
  .option('--json', 'print JSON, for scripts')
  .action(async (options: DiscoverOptions) => (await import('./commands/discover.js')).discover(options));

program
  .command('recover')
  .description("after Temporal's database was restored, and before any worker or API starts: catch up with the cores")
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .option('--dry-run', 'print what would be done, and change nothing')
  .option('--since <time>', 'on a core without discover, adopt no cluster that was created before this time', parseTime)
  .option('--json', 'print JSON, for scripts')
  .action(async (options: RecoverOptions) => (await import('./commands/recover.js')).recover(options));

const check = program
  .command('check')
  .description('validate the config, and reach Temporal and each core. Without --conformance it changes nothing')
  .addOption(dataDirOption())
  .addOption(configOption())
  .addOption(speedOption())
  .addOption(checkForOption())
  .action(async (options: CheckOptions) => (await import('./commands/check.js')).check(options));
for (const option of conformanceOptions()) check.addOption(option);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof StartError || error instanceof ConfigError)) throw error;
  program.error(`error: ${error.message}`);
}
await new Promise((flushed) => process.stdout.once('error', flushed).write('', flushed));
// A part that did not stop within its timeout must not keep the process alive.
process.exit();
