// The command that prints the report.
import { csvOf } from '../../client/display/report-csv.js';
import { cellsOf, formatDeadline, periodOf, retentionOf, shortfallsOf } from '../../client/display/report.js';
import type { Dogwatch, ReportItem, ReportQuery } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { sum } from '../../rule/facts.js';
import { printJson, printTable } from '../terminal.js';
import type { Flags } from './flags.js';

type ReportFlags = Flags & ReportQuery & { csv?: boolean };

export async function report(api: Dogwatch, flags: ReportFlags): Promise<void> {
  const answer = await api.report(periodIn(flags));
  for (const shortfall of shortfallsOf(answer)) console.error(`warning: ${shortfall}`);
  if (flags.json) return printJson(answer);
  const { items } = answer;
  if (flags.csv) process.stdout.write(csvOf(answer));
  else if (items.length === 0) console.error('No operation was found in this period.');
  else {
    console.log(`${periodOf(answer)}:\n`);
    printTable(items.map(cellsOf));
    console.log('\nThe phase in which they succeeded, without resyncs, and their deadlines:\n');
    printTable(items.map(fitOf));
    console.log();
  }
  console.error(retentionOf(answer));
}

function periodIn({ since, until }: ReportFlags): ReportQuery {
  if (since && until && Date.parse(since) >= Date.parse(until)) {
    throw new StartError(`--since (${since}) must be earlier than --until (${until}).`);
  }
  return { since, until };
}

function fitOf(item: ReportItem): Record<string, unknown> {
  const { core, kind, histogram } = item;
  return {
    core,
    kind,
    'first phase': sum(histogram.slowing),
    'in slowing': sum(histogram.pending),
    'in pending': sum(histogram.error),
    'slowing after': formatDeadline(item, 'slowing'),
    'pending after': formatDeadline(item, 'pending'),
    'error after': formatDeadline(item, 'error'),
  };
}
