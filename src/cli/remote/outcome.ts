// How a command reports the operation that it has touched.
import type { Dogwatch, Operation } from '../../client/index.js';
import { offersRetry } from '../../rule/status.js';
import { Board } from './board.js';
import { EXIT_CODES, type Flags } from './flags.js';
import { lineOf } from './panel.js';

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}

export async function report(api: Dogwatch, operation: Operation, flags: Flags): Promise<void> {
  if (flags.wait) return conclude(await onBoard(flags, (board) => board.follow(api, operation)), flags);
  if (flags.json) return printJson(operation);
  console.log(lineOf(operation));
  if (operation.actions.length > 0) console.error(`To follow it: dogwatch status ${operation.cluster} --wait`);
}

export async function onBoard<T>({ json }: Flags, work: (board: Board) => Promise<T>): Promise<T> {
  const board = new Board(json);
  try {
    return await work(board);
  } finally {
    board.close();
  }
}

/** Ends a wait. */
export function conclude(operation: Operation, { json }: Flags, outcome: string = operation.status): void {
  process.exitCode = EXIT_CODES[outcome as keyof typeof EXIT_CODES];
  if (json) printJson(operation);
  else if (offersRetry(operation.status)) console.error(retryHint(operation));
}

export function retryHint({ cluster }: Operation): string {
  return `Retry looks at the real cluster first: dogwatch retry ${cluster} --wait`;
}
