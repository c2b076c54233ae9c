// The command `retry --all`.
import { causeOf, titleOf } from '../../client/display/format.js';
import { describeTally } from '../../client/display/tally.js';
import { type Dogwatch, type Operation, retryAll, type RetryResult, tallyOf } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { truncate } from '../../rule/limits.js';
import { offersRetry } from '../../rule/status.js';
import { colourByStatus, printFittedTable, printJson, sanitize } from '../terminal.js';
import { confirm } from './confirm.js';
import { connect } from './connect.js';
import { BULK_EXIT_CODES, RETRY_STATUSES, type RetryFlags } from './flags.js';
import { withoutAdvice } from './hints.js';
import { requirePermission } from './permissions.js';
import { isUnsupervised, UNSUPERVISED, warn, warnOfUnknownCore } from './warnings.js';

export async function retryMany(api: Dogwatch, flags: RetryFlags): Promise<void> {
  if (!flags.dryRun) await requirePermission(api, 'retry');
  const [operations, unsupervised] = await Promise.all([listRetryable(api, flags), isUnsupervised(api)]);
  if (unsupervised && !flags.dryRun) throw new StartError(`${UNSUPERVISED} Nothing was retried.`);
  if (unsupervised) warn(UNSUPERVISED);
  warnOfUnknownCore(await api.session(), flags.core);
  if (flags.dryRun && flags.json) return printJson({ items: operations });
  if (!flags.json) {
    if (operations.length === 0) return console.error('No operation that is in failed or error matches.');
    printOperations(operations);
  }
  if (flags.dryRun) return console.log(`\nThis would retry ${describeCount(operations)}. Nothing was retried.`);
  if (operations.length > 0) {
    await confirm(api, flags, {
      permission: 'retry',
      refusal: 'Nothing was retried.',
      question: () => `Retry ${describeCount(operations)}?`,
    });
  }
  await retryListed(operations, flags);
}

/** Reads every page first, because a retry takes its operation off the list, which would shift the later pages. */
async function listRetryable(api: Dogwatch, flags: RetryFlags): Promise<Operation[]> {
  const { status = RETRY_STATUSES, kind, core, cluster, since, until } = flags;
  if (since && until && since >= until) throw new StartError('--since must be earlier than --until.');
  const byId = new Map<string, Operation>();
  for await (const operation of api.allOperations({ status, kind, core, cluster, since, until })) {
    if (offersRetry(operation.status)) byId.set(operation.id, operation);
  }
  return [...byId.values()].sort((one, other) => one.submittedAt.localeCompare(other.submittedAt));
}

async function retryListed(operations: Operation[], flags: RetryFlags): Promise<void> {
  const interrupt = new AbortController();
  // A second signal does not force an exit, because under npm one Ctrl-C arrives twice.
  process.on('SIGINT', () => interrupt.abort());
  interrupt.signal.addEventListener('abort', () => console.error('Stopping. No further retry is sent.'));
  if (!flags.json) console.log(`\nRetrying ${describeCount(operations)}.`);
  // The client's own patience outlasts both a restart of the API and the window of its rate limit.
  const results = await retryAll(connect(flags, { onResend: resendNotice() }), operations, {
    signal: interrupt.signal,
    concurrency: flags.concurrency,
    intervalMs: flags.interval,
    timeoutMs: flags.timeout,
    onProgress: flags.json ? undefined : printProgress,
  });
  const tally = tallyOf(results);
  if (flags.json) printJson({ total: operations.length, tally, items: results });
  else console.log(['', ...problemsIn(results), describeTally(tally, operations.length)].join('\n'));
  if (interrupt.signal.aborted) process.exitCode = BULK_EXIT_CODES.interrupted;
  else if (tally.refused > 0) process.exitCode = BULK_EXIT_CODES.refused;
  else if (tally.unknown > 0) process.exitCode = BULK_EXIT_CODES.unknown;
}

/** Several retries meet the same outage, which is worth one line. */
function resendNotice(): (error: Error) => void {
  let last: string;
  return ({ message }) => {
    if (message !== last) console.error(`${withoutAdvice(sanitize(message))} Sending it again...`);
    last = message;
  };
}

function printOperations(operations: Operation[]): void {
  const rows = operations.map((operation) => ({
    tenant: operation.tenant,
    cluster: operation.cluster,
    operation: sanitize(titleOf(operation)),
    status: colourByStatus(operation.status),
    attempt: operation.attempt,
    core: operation.core ?? '-',
    submitted: operation.submittedAt,
    cause: truncate(sanitize(causeOf(operation) ?? ''), 200),
  }));
  printFittedTable(rows, { below: 'cause', optional: ['submitted', 'attempt', 'core'] });
}

function printProgress({ operation, outcome, message }: RetryResult, done: number, total: number): void {
  const count = `[${String(done).padStart(String(total).length)}/${total}]`;
  console.log(`${count} ${nameOf(operation)}: ${outcome}${message ? `. ${truncate(sanitize(message), 200)}` : ''}`);
}

/** Each reason once, with the operations that it applies to. */
function problemsIn(results: RetryResult[]): string[] {
  const byReason = new Map<string, string[]>();
  for (const { operation, outcome, message = '' } of results) {
    if (outcome !== 'refused' && outcome !== 'unknown') continue;
    const reason = `${outcome === 'refused' ? 'Refused' : 'No outcome yet'}: ${sanitize(message)}`;
    byReason.set(reason, [...(byReason.get(reason) ?? []), `  ${nameOf(operation)}`]);
  }
  return [...byReason].flatMap(([reason, names]) => [reason, ...names]);
}

function nameOf(operation: Operation): string {
  return `${operation.tenant}/${operation.cluster}, ${sanitize(titleOf(operation))}`;
}

/** Such as "40 operations of 3 tenants". */
function describeCount(operations: Operation[]): string {
  const tenants = [...new Set(operations.map(({ tenant }) => tenant))];
  const whose = tenants.length === 1 ? `the tenant ${tenants[0]}` : `${tenants.length} tenants`;
  return `${operations.length} operation${operations.length === 1 ? '' : 's'} of ${whose}`;
}
