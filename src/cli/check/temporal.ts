// Checks that Temporal is ready for Dogwatch. Every call is read-only.
import { Client, Connection } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { formatTimeSpan } from '../../client/display/format.js';
import { withTimeout } from '../../concurrency/timeout.js';
import { routeTemporalClient, temporalProxy, withTemporalProxy } from '../../network/temporal.js';
import { messageOf } from '../../process/start-error.js';
import { MINUTE } from '../../rule/time.js';
import { type TemporalSettings, temporalSettings } from '../../temporal/connect.js';
import { failedWith } from '../../temporal/grpc.js';
import { ATTRIBUTE_NAMES, hasAttributes, OPTIONAL_ATTRIBUTES } from '../../temporal/namespace.js';
import { isPolled } from '../../temporal/probe.js';
import { TASK_QUEUE } from '../../workflows/definitions/names.js';
import { type Finding, findingOf } from './report.js';

const CALL_TIMEOUT_MS = 4000;
/** Includes the start of the SDK's native runtime. */
const WORKER_TIMEOUT_MS = 10_000;
const ADVISED_RETENTION_MS = 30 * 24 * 60 * MINUTE;

/** If the namespace cannot be reached, the other checks are skipped and there is only one finding. */
export async function checkTemporal({ asWorker }: { asWorker: boolean }): Promise<Finding[]> {
  let client: Client | undefined;
  let retention: number | undefined;
  const reached = await findingOf('Temporal', async () => {
    const { namespace, connectionOptions } = temporalSettings();
    const { address } = connectionOptions;
    routeTemporalClient(address);
    const proxy = temporalProxy(address);
    const route = proxy ? `${address}, through the proxy ${proxy.host},` : `${address}`;
    // With no interceptors there are no retries, so a refused connection is known at once.
    client = new Client({ namespace, connection: Connection.lazy({ ...connectionOptions, interceptors: [] }) });
    retention = await readRetention(client, route);
    if (asWorker) await connectAsWorker(connectionOptions, route);
    return `${route} answers, and has the namespace "${namespace}"`;
  });
  try {
    if (!client || !reached.ok) return [reached];
    const findings = await Promise.all([checkAttributes(client), checkWorker(client)]);
    return [reached, ...findings, ...checkRetention(retention)];
  } finally {
    await client?.connection.close();
  }
}

/** Throws an error that says what to fix if the namespace cannot be reached. */
async function readRetention(client: Client, route: string): Promise<number | undefined> {
  const { namespace } = client.options;
  try {
    const { config } = await client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      client.workflowService.describeNamespace({ namespace }),
    );
    return optionalTsToMs(config?.workflowExecutionRetentionTtl);
  } catch (cause) {
    let reason = `does not answer (${messageOf(cause)}). Start it, or name the right one in TEMPORAL_ADDRESS.`;
    if (failedWith(cause, 'NOT_FOUND'))
      reason = `has no namespace "${namespace}". Create it, or name another in TEMPORAL_NAMESPACE.`;
    if (failedWith(cause, 'PERMISSION_DENIED', 'UNAUTHENTICATED')) {
      reason = `denies access to "${namespace}". Check TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS*.`;
    }
    throw new Error(`${route} ${reason}`, { cause });
  }
}

/** A worker polls over a connection of its own, which is made by another library with other certificate authorities. */
async function connectAsWorker(options: TemporalSettings['connectionOptions'], route: string): Promise<void> {
  const { NativeConnection } = await import('@temporalio/worker');
  try {
    const connecting = NativeConnection.connect(withTemporalProxy(options));
    await (await withTimeout({ timeoutMs: WORKER_TIMEOUT_MS }, () => connecting)).close();
  } catch (cause) {
    const problem = `answers a client, but not a Temporal worker (${messageOf(cause)})`;
    throw new Error(`${route} ${problem}. Check TEMPORAL_TLS* and https_proxy.`, { cause });
  }
}

function checkRetention(retention?: number): Finding[] {
  if (!retention || retention >= ADVISED_RETENTION_MS) return [];
  const text =
    `the namespace keeps a finished operation for only ${formatTimeSpan(retention)}. After that, the operation is ` +
    "missing from lists and the report, and a create's Idempotency-Key is no longer tied to its name. " +
    'Raise it with "temporal operator namespace update --retention 30d".';
  return [{ ok: true, warn: true, subject: 'retention', text }];
}

function checkAttributes(client: Client): Promise<Finding> {
  return findingOf('search attributes', async () => {
    const has = (names?: string[]): Promise<boolean> =>
      client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () => hasAttributes(client, names));
    if (await has()) {
      const notes = ['registered'];
      for (const { name, loss } of OPTIONAL_ATTRIBUTES) {
        if (!(await has([name]))) notes.push(`but for ${name}, so ${loss}`);
      }
      return notes.length > 1 ? `${notes.join(', ')}. Add what is missing as Keyword.` : notes.join();
    }
    const names = ATTRIBUTE_NAMES.join(', ');
    throw new Error(`not all registered. Start "dogwatch worker", or add these as Keyword: ${names}.`);
  });
}

function checkWorker(client: Client): Promise<Finding> {
  return findingOf('Temporal worker', async () => {
    if (await isPolled(client, CALL_TIMEOUT_MS)) return `one polls the task queue "${TASK_QUEUE}"`;
    throw new Error(`none answers on the task queue "${TASK_QUEUE}". Start "dogwatch worker" with these settings.`);
  });
}
