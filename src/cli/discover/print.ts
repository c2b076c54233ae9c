// Prints the report of `dogwatch discover` for a person.
import chalk from 'chalk';
import { formatNodes } from '../../client/display/counts.js';
import { formatTimeSpan } from '../../client/display/format.js';
import { truncate } from '../../rule/limits.js';
import { colourByStatus, printTable, sanitize } from '../terminal.js';
import type { Item, Report } from './report.js';

const MAX_CAUSE_LINES = 5;

export function printReport({ items, cores }: Report, now: number): void {
  const listed = cores.filter(({ error }) => error === null);
  const stuck = items.filter((item) => item.stuck);
  const degraded = items.filter(({ unfinished, health }) => !unfinished && health !== 'ok');
  printSection(
    'Stuck',
    stuck.flatMap((item) => troubleOf(item, now)),
  );
  printSection(
    'Under way',
    items.filter((item) => item.unfinished && !item.stuck).flatMap((item) => troubleOf(item, now)),
  );
  printSection(
    'Degraded',
    degraded.flatMap((item) => troubleOf(item, now)),
  );
  if (items.length > 0) {
    printTable(items.map((item) => rowOf(item, cores.length > 1)));
    console.log();
  }
  printSection('Renamed', items.filter(({ tenant, note }) => tenant && note).map(noteOf));
  printSection('Skipped', items.filter(({ tenant }) => !tenant).map(noteOf));
  printSection(
    'Left out of the list',
    cores.flatMap(({ name, problems }) => problems.map((each) => sanitize(`${name}: ${each}`))),
  );
  for (const core of listed)
    console.log(
      summaryOf(
        core,
        items.filter((item) => item.core === core.name),
      ),
    );
  if (listed.length > 0) console.log('Nothing was changed.');
}

function printSection(heading: string, lines: string[]): void {
  if (lines.length > 0) console.log(`${chalk.bold(`${heading}:`)}\n${lines.map((line) => `  ${line}\n`).join('')}`);
}

function troubleOf({ tenant, name, status, ready, wanted, unfinished, since, cause }: Item, now: number): string[] {
  const age = since ? ` began ${formatTimeSpan(now - Date.parse(since))} ago, at ${since}` : ' has not finished';
  const state = unfinished
    ? `${colourByStatus(status)}. Its ${unfinished}${age}`
    : `${ready} of ${formatNodes(wanted)} ready`;
  const lines = (cause ?? 'The core gives no cause.').split('\n').map(sanitize).filter(Boolean);
  const shown = lines.length > MAX_CAUSE_LINES ? [...lines.slice(0, MAX_CAUSE_LINES), '…'] : lines;
  return [`${chalk.bold(`${tenant ?? '-'}/${cell(name)}`)}: ${state}.`, ...shown.map((line) => `  ${line}`)];
}

function rowOf(item: Item, withCore: boolean): Record<string, unknown> {
  const { tenant, name, status, health, ready, wanted, core, externalId } = item;
  return {
    tenant: tenant ?? '-',
    name: cell(name),
    status: colourByStatus(status),
    health: colourByStatus(health),
    ready: `${ready}/${wanted}`,
    ...(withCore && { core }),
    'external id': sanitize(externalId),
  };
}

function noteOf({ tenant, name, listedName, externalId, note }: Item): string {
  return sanitize(`"${cell(listedName)}" (id ${externalId})${tenant ? ` becomes ${tenant}/${name}` : ''}. ${note}`);
}

/** A skipped cluster keeps the core's own name, which may be any text. */
function cell(name: string): string {
  return truncate(sanitize(name), 63);
}

function summaryOf({ name, discover }: Report['cores'][number], items: Item[]): string {
  const stuck = items.filter((item) => item.stuck).length;
  const adopted = items.filter(({ tenant }) => tenant).length;
  const found = `The core ${name} lists ${items.length} cluster${items.length === 1 ? '' : 's'}, ${stuck} stuck.`;
  if (items.length === 0) return `${found} If it has some, check which ones its config selects.`;
  if (discover) return `${found} Discovery would adopt ${adopted}.`;
  return `${found} Discovery is off. With "discover: true" under cores.${name}, it would adopt ${adopted}.`;
}
