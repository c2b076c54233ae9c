// Formats an operation for a terminal.
import chalk from 'chalk';
import { caveatOf, countdownOf, nodesOf, orderOf, STALE_MESSAGE, titleOf } from '../../client/display/format.js';
import { currentAttempt, elapsedFraction } from '../../client/display/timeline.js';
import type { Operation } from '../../client/index.js';
import { truncate } from '../../rule/limits.js';
import { colourByStatus, sanitize } from '../terminal.js';

const SPAN_WIDTH = 14;

/** A heading, a bar of the three phases, and details. A `brief` panel has three lines, so that several fit a screen. */
export function panelOf(operation: Operation, now: number, brief = false): string {
  const { spans, end } = currentAttempt(operation);
  const bar = spans.map((span) => {
    const passed = Math.round(SPAN_WIDTH * elapsedFraction(span, end?.at ?? now));
    return colourByStatus(span.status, '█'.repeat(passed)) + chalk.dim('░'.repeat(SPAN_WIDTH - passed));
  });
  const names = chalk.dim(spans.map(({ status }) => status.padEnd(SPAN_WIDTH)).join(' '));
  const order = orderOf(operation);
  const rest = brief ? [nodesOf(operation)] : [names, ...(order ? [sanitize(order)] : []), ...detailsOf(operation)];
  return [
    headingOf(operation),
    `  ${bar.join(' ')}  ${countdownOf(operation, now) ?? ''}`,
    ...rest.map((line) => `  ${line}`),
  ].join('\n');
}

/** The panel as one line, without the parts that change as time passes. */
export function lineOf(operation: Operation): string {
  return [headingOf(operation), ...detailsOf(operation)].map((part) => part.replace(/\.$/, '')).join('; ');
}

function headingOf(operation: Operation): string {
  const { cluster, status, attempt, retrying } = operation;
  const heading = `${chalk.bold(cluster)}: ${sanitize(titleOf(operation))}, attempt ${attempt}, ${chalk.bold(colourByStatus(status))}`;
  return retrying ? `${heading}, retrying` : heading;
}

function detailsOf(operation: Operation): string[] {
  const { progress, reason, stale, expired } = operation;
  if (expired) return ['It finished long ago, and only its status is remembered.'];
  const caveat = caveatOf(operation);
  return [
    [nodesOf(operation), progress.message !== reason?.message && truncate(progress.message ?? '', 400)]
      .filter(Boolean)
      .join(': '),
    ...(reason ? [`${reason.code}: ${reason.message}`] : []),
    ...(caveat ? [caveat] : []),
    ...(stale ? [STALE_MESSAGE] : []),
  ].map(sanitize);
}
