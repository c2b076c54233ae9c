// How a command prints its result, and the operation that it started, changed or waited for.
import type { Dogwatch, Operation } from '../../client/index.js';
import { offersRetry } from '../../rule/status.js';
import { printJson } from '../terminal.js';
import { EXIT_CODES, type Flags } from './flags.js';
import { commandFor, retryHint } from './hints.js';
import { lineOf } from './panel.js';
import { ProgressView } from './progress-view.js';

export async function report(api: Dogwatch, operation: Operation, flags: Flags): Promise<void> {
  if (flags.wait) return reportOutcome(await withProgressView(flags, (view) => view.follow(api, operation)), flags);
  if (flags.json) return printJson(operation);
  console.log(lineOf(operation));
  if (operation.actions.length > 0)
    console.error(`To follow it: ${commandFor('status', operation.cluster, flags)} --wait`);
}

export async function withProgressView<T>({ json }: Flags, work: (view: ProgressView) => Promise<T>): Promise<T> {
  const view = new ProgressView(json);
  try {
    return await work(view);
  } finally {
    view.close();
  }
}

/** Sets the exit code and prints the result at the end of a wait. */
export function reportOutcome(operation: Operation, flags: Flags, outcome: string = operation.status): void {
  process.exitCode = EXIT_CODES[outcome as keyof typeof EXIT_CODES];
  if (flags.json) printJson(operation);
  else if (offersRetry(operation.status)) console.error(retryHint(operation, flags));
}
