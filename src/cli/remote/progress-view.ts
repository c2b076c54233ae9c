import chalk from 'chalk';
import logUpdate from 'log-update';
import { countdownOf } from '../../client/display/format.js';
import { isSettled } from '../../client/dogwatch.js';
import type { Dogwatch, DogwatchError, Operation } from '../../client/index.js';
import { isFinal } from '../../rule/status.js';
import { sanitize } from '../terminal.js';
import { lineOf, panelOf } from './panel.js';

interface Entry {
  operation: Operation;
  note?: string;
  outage?: string;
}

/** Shows the progress of operations. It redraws in place on a terminal, and otherwise prints a line for each change. */
export class ProgressView {
  /** Keyed by operation id. */
  private readonly entries = new Map<string, Entry>();
  private readonly ticker?: NodeJS.Timeout;

  /** A `quiet` view prints no progress. */
  constructor(private readonly quiet = false) {
    if (!quiet && process.stdout.isTTY && process.env.TERM !== 'dumb')
      this.ticker = setInterval(() => this.draw(), 200);
  }

  /** Shows the operation until its clock stops. */
  async follow(api: Dogwatch, seen: Operation): Promise<Operation> {
    let operation = seen;
    for await (operation of api.watch(seen, { onOutage: (error) => this.outage(seen, error) })) {
      this.show(operation);
      if (isSettled(operation)) break;
    }
    return operation;
  }

  show(operation: Operation): void {
    const before = this.entries.get(operation.id);
    if (!before) this.dropFinished(operation.cluster);
    this.entries.set(operation.id, { operation, note: before?.note });
    if (before && !before.outage && lineOf(before.operation) === lineOf(operation)) return;
    this.print([lineOf(operation), countdownOf(operation, Date.now())].filter(Boolean).join('; '));
  }

  /** Shows the operation with a note under it, which replaces the previous note. */
  note(operation: Operation, note: string): void {
    this.show(operation);
    this.entries.set(operation.id, { operation, note });
    this.print(`${operation.cluster}: ${note}`);
  }

  outage({ id }: Operation, { message }: DogwatchError): void {
    const entry = this.entries.get(id);
    if (!entry || entry.outage) return;
    entry.outage = `${sanitize(message)} Still waiting.`;
    if (!this.ticker) console.error(entry.outage);
  }

  close(): void {
    if (!this.ticker) return;
    clearInterval(this.ticker);
    this.draw();
    logUpdate.done();
  }

  /** A cluster's next operation takes the place of its finished operations. */
  private dropFinished(cluster: string): void {
    for (const [id, { operation }] of this.entries) {
      if (operation.cluster === cluster && isFinal(operation.status)) this.entries.delete(id);
    }
  }

  private print(line: string): void {
    if (!this.quiet && !this.ticker) console.log(`${new Date().toISOString().slice(11, 19)}Z ${line}`);
  }

  private draw(): void {
    const panels = [...this.entries.values()].map(({ operation, note, outage }) =>
      [
        panelOf(operation, Date.now(), this.entries.size > 1),
        note && chalk.italic(note),
        outage && chalk.yellow(outage),
      ]
        .filter(Boolean)
        .join('\n  '),
    );
    if (panels.length > 0) logUpdate(panels.join('\n\n'));
  }
}
