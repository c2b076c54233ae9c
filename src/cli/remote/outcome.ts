// How a command prints its result, and the operation that it started, changed or waited for.
import { describeResize, formatNodes } from '../../client/display/counts.js';
import type { Dogwatch, Operation } from '../../client/index.js';
import { groupIn } from '../../rule/facts.js';
import { groupOf } from '../../rule/operation.js';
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

/** Says first what the order does to the real nodes. */
export async function reportResize(api: Dogwatch, operation: Operation, flags: Flags): Promise<void> {
  // A repeated key returns an operation that has moved on, and its counts are no longer those of its submission.
  if (!flags.json && operation.revision === 1) console.error(describeChange(operation) ?? describeScale(operation));
  await report(api, operation, flags);
}

/** Undefined for an order that resizes a group that exists. */
function describeChange(operation: Operation): string | undefined {
  const { change, progress, observed } = operation;
  const size = formatNodes(progress.wanted);
  if (change?.action === 'add') return `This adds a new group, with ${size}.`;
  if (change?.action !== 'change') return undefined;
  if (change.autoscaled) return "The group's size is left to its autoscaler.";
  const { desired } = groupIn(observed?.snapshot, groupOf(operation) ?? '');
  return desired === progress.wanted ? `The group keeps its size of ${size}.` : undefined;
}

function describeScale({ kind, progress, observed }: Operation): string {
  const change = `${kind === 'scale' ? 'group' : 'cluster'} ${describeResize(progress, progress.wanted)}.`;
  const wasRead = observed?.snapshot && !observed.failedAt;
  return wasRead ? `The ${change}` : `The core could not be read. As far as Dogwatch knows, the ${change}`;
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
