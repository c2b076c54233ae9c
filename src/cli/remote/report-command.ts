// Declares `dogwatch report`.
import { type Command, Option } from 'commander';
import { StartError } from '../../process/start-error.js';
import { parseText } from '../options.js';
import { DEFAULT_URL } from './flags.js';
import type { ReportFlags } from './report.js';

export function addReportCommand(program: Command): void {
  program
    .command('report')
    .description('count what became of the operations of a period, and compare their durations with the deadlines')
    .option('--url <url>', `the API (default: DOGWATCH_URL, or ${DEFAULT_URL}). The token is DOGWATCH_TOKEN`)
    .option('--tenant <name>', 'only this tenant (default: DOGWATCH_TENANT, or all)', parseText)
    .option('--json', 'print JSON, for scripts')
    .addOption(new Option('--csv', 'print CSV, for spreadsheets').conflicts('json'))
    .option('--since <time>', 'only if submitted since then, such as 7d, 2027-01-04 or 2027-01-04T09:00Z')
    .option('--until <time>', 'only if submitted before then')
    .action(run);
}

async function run(flags: ReportFlags): Promise<void> {
  const [{ report }, { connect, variable }, { DogwatchError }, { printJson, sanitize }] = await Promise.all([
    import('./report.js'),
    import('./connect.js'),
    import('../../client/index.js'),
    import('../terminal.js'),
  ]);
  flags.tenant ??= variable('DOGWATCH_TENANT');
  try {
    await report(connect(flags, { patience: 3000 }), flags);
  } catch (error) {
    if (!(error instanceof DogwatchError)) throw error;
    if (flags.json && error.problem) printJson(error.problem);
    throw new StartError(sanitize(error.message));
  }
}
