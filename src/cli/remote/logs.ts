// The command that prints an attempt's log, and follows it.
import delay from 'delay';
import { titleOf } from '../../client/display/format.js';
import { type Cluster, type Dogwatch, DogwatchError, type Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { groupOf } from '../../rule/operation.js';
import { isFinal, offersRetry } from '../../rule/status.js';
import { printJson, sanitize, sanitizeLines } from '../terminal.js';
import { chooseOperation } from './choose-operation.js';
import { connect } from './connect.js';
import type { LogsFlags } from './flags.js';
import { newIn } from './log-tail.js';
import { recentOperations } from './recent.js';

/** Each poll is a call to the core. */
const POLL_INTERVAL_MS = 2000;

export async function logs(api: Dogwatch, flags: LogsFlags, name: string): Promise<void> {
  const operation = await operationFor(api, await api.cluster(name), flags.group);
  const { attempt = operation.attempt } = flags;
  if (attempt > operation.attempt) throw new StartError(`--attempt: the last attempt is ${operation.attempt}.`);
  if (flags.follow) return follow(api, operation, attempt, flags);
  // A core that is down is a likely cause of the stall, so the user learns of it at once.
  const log = await connect(flags, { patience: 0 }).logs(operation, { attempt });
  if (flags.json) return printJson({ operation: operation.id, attempt, log });
  console.error(headingOf(operation, attempt));
  if (log) console.log(sanitizeLines(log).replace(/\n$/, ''));
  else console.error('The core has no output for this attempt.');
}

async function operationFor(api: Dogwatch, cluster: Cluster, group?: string): Promise<Operation> {
  if (cluster.operations.some((each) => group === undefined || groupOf(each) === group)) {
    return chooseOperation(cluster, 'show', group);
  }
  const [latest] = await recentOperations(api, cluster, group);
  if (latest) return latest;
  const what = group === undefined ? 'operation' : `scale of group ${sanitize(group)}`;
  throw new StartError(`There is no log: Dogwatch knows of no ${what} on ${cluster.name}.`);
}

/** The headings and notices go to stderr, so that stdout has only the core's text. */
async function follow(api: Dogwatch, first: Operation, firstAttempt: number, flags: LogsFlags): Promise<void> {
  // The reader has gone, as after `| head`.
  process.stdout.once('error', () => process.exit());
  const polling = connect(flags, { patience: 0 });
  const printer = new LogPrinter();
  for (let attempt = firstAttempt; ;) {
    // The operation is read before the log, so that the last read of an attempt's log comes after the attempt's end.
    const operation = await polling.operation(first.id).catch(printer.outage);
    const ended = operation && isFinal(operation.status);
    // Once the operation has ended, a core that does not answer must not keep the command running for ever.
    const reading =
      operation && (ended ? api.logs(first, { attempt }) : polling.logs(first, { attempt }).catch(printer.outage));
    const log = await reading;
    if (operation && log !== undefined) {
      printer.print(operation, attempt, log);
      if (attempt < operation.attempt) {
        attempt += 1;
        continue;
      }
      if (ended) return;
    }
    await delay(POLL_INTERVAL_MS);
  }
}

class LogPrinter {
  private attempt = 0;
  private text = '';
  private notice = '';
  private midLine = false;

  /** Prints what is new, and a notice whenever the attempt or the status has changed. */
  print(operation: Operation, attempt: number, log: string): void {
    const heading = headingOf(operation, attempt);
    if (attempt !== this.attempt) {
      [this.attempt, this.text] = [attempt, ''];
      this.endLine();
      this.notify(heading);
    }
    // A log that is empty for a moment must not be printed again when it comes back.
    const text = sanitizeLines(log) || this.text;
    const added = newIn(text, this.text);
    this.text = text;
    this.write(added);
    if (isFinal(operation.status)) this.endLine();
    this.notify(heading);
  }

  readonly outage = (error: unknown): undefined => {
    if (!(error instanceof DogwatchError && error.passing)) throw error;
    this.notify(`${sanitize(error.message)} Still following.`);
  };

  private notify(notice: string): void {
    if (notice === this.notice) return;
    this.notice = notice;
    console.error(this.midLine ? `\n${notice}` : notice);
  }

  private write(text: string): void {
    if (!text) return;
    process.stdout.write(text);
    this.midLine = !text.endsWith('\n');
  }

  private endLine(): void {
    if (this.midLine) this.write('\n');
  }
}

function headingOf(operation: Operation, attempt: number): string {
  const { cluster, status } = operation;
  const state = offersRetry(status) ? `${status}, waiting for a retry or a cancel` : status;
  const rest = attempt < operation.attempt ? ` of ${operation.attempt}` : `, ${state}`;
  return `${cluster}: ${sanitize(titleOf(operation))}, attempt ${attempt}${rest}`;
}
