// What every command needs in order to print to a terminal.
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

/** `JSON.stringify` leaves DEL and the C1 control characters as they are, and a terminal obeys some of them. */
export function printJson(value: unknown): void {
  const escape = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  console.log(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, escape));
}

export function printTable(rows: Record<string, unknown>[]): void {
  console.log(columnify(rows, { columnSplitter: '   ' }).replace(/ +$/gm, ''));
}
