// What every command needs in order to print to a terminal.
import { stripVTControlCharacters } from 'node:util';
import chalk, { type ChalkInstance } from 'chalk';
import columnify from 'columnify';

const COLOURS: Record<string, ChalkInstance> = {
  slowing: chalk.yellow,
  pending: chalk.magenta,
  error: chalk.red,
  failed: chalk.red,
  succeeded: chalk.green,
  running: chalk.green,
  canceled: chalk.dim,
  ok: chalk.green,
  degraded: chalk.yellow,
  missing: chalk.red,
  unknown: chalk.dim,
};

export function colourByStatus(status: string, text = status): string {
  return (COLOURS[status] ?? chalk.cyan)(text);
}

/** A core's message must not move the cursor or start a new line. */
export function sanitize(text: string): string {
  return text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();
}

/** Keeps the lines and tabs of a core's log, and drops its colours and all else that a terminal would obey. */
export function sanitizeLines(text: string): string {
  const plain = stripVTControlCharacters(text).replace(/\r+\n?/g, '\n');
  return plain.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, '');
}

/** `JSON.stringify` leaves DEL and the C1 control characters as they are, and a terminal obeys some of them. */
export function printJson(value: unknown): void {
  const escape = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, escape));
}

type Row = Record<string, unknown>;

export function printTable(rows: Row[]): void {
  printLines(linesOf(rows));
}

export interface Fit {
  /** A column of long text, which moves to lines of its own below each row. */
  below: string;
  /** The columns that may be left out, the least useful first. */
  optional: string[];
  /** The default is the width of the terminal. A pipe or a file gets the whole table. */
  width?: number;
}

/** Prints a table that fits the terminal, and returns the columns that it left out. */
export function printFittedTable(rows: Row[], { below, optional, width = process.stdout.columns }: Fit): string[] {
  let columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  // The heading is padded to the width of the table, and has no colours.
  const fits = (): boolean => !width || (linesOf(rows, { columns })[0] ?? '').length <= width;
  if (fits()) {
    printTable(rows);
    return [];
  }
  columns = columns.filter((column) => column !== below);
  const leftOut: string[] = [];
  for (const column of optional) {
    if (!columns.includes(column) || fits()) continue;
    columns = columns.filter((each) => each !== column);
    leftOut.push(column);
  }
  const [heading = '', ...lines] = linesOf(rows, { columns });
  printLines([heading, ...lines.flatMap((line, index) => [line, ...indented(rows[index]?.[below], width)])]);
  return leftOut;
}

function indented(text: unknown, width: number): string[] {
  if (!text || text === '-') return [];
  const lines = linesOf([{ text }], { showHeaders: false, maxWidth: Math.max(20, width - 2) });
  return lines.map((line) => `  ${line}`);
}

function linesOf(rows: Row[], options?: columnify.GlobalOptions): string[] {
  return columnify(rows, { columnSplitter: '   ', ...options }).split('\n');
}

function printLines(lines: string[]): void {
  console.log(lines.map((line) => line.trimEnd()).join('\n'));
}
