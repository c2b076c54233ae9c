// Declares `dogwatch report`.
import { type Command, Option } from 'commander';
import { addRemoteCommand } from './commands.js';
import { parseTime } from './parsers.js';

export function addReportCommand(program: Command): void {
  const description = 'count what became of the operations of a period, and compare their durations with the deadlines';
  addRemoteCommand(program, 'report', description, 'report')
    .addOption(new Option('--csv', 'print CSV, for spreadsheets').conflicts('json'))
    .option('--since <time>', 'only if submitted since then, such as 7d, 2027-01-04 or 2027-01-04T09:00:00Z', parseTime)
    .option('--until <time>', 'only if submitted before then', parseTime);
}
