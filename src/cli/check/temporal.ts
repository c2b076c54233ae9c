// Checks that Temporal is ready for Dogwatch. Every call is read-only.
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { messageOf } from '../../process/start-error.js';
import { temporalSettings } from '../../temporal/connect.js';
import { ATTRIBUTE_NAMES, hasAttributes, OPTIONAL_ATTRIBUTES } from '../../temporal/namespace.js';
import { isPolled } from '../../temporal/probe.js';
import { TASK_QUEUE } from '../../workflows/definitions/names.js';
import { type Finding, findingOf } from './report.js';

const CALL_TIMEOUT_MS = 4000;
const NOT_FOUND = 5;
const PERMISSION_DENIED = 7;
const UNAUTHENTICATED = 16;

/** If the namespace cannot be reached, the other checks are skipped and there is only one finding. */
export async function checkTemporal(): Promise<Finding[]> {
  let client: Client | undefined;
  const reached = await findingOf('Temporal', () => {
    const { namespace, connectionOptions } = temporalSettings();
    // With no interceptors there are no retries, so a refused connection is known at once.
    client = new Client({ namespace, connection: Connection.lazy({ ...connectionOptions, interceptors: [] }) });
    return checkNamespace(client, connectionOptions.address);
  });
  try {
    if (!client || !reached.ok) return [reached];
    return [reached, ...(await Promise.all([checkAttributes(client), checkWorker(client)]))];
  } finally {
    await client?.connection.close();
  }
}

async function checkNamespace(client: Client, address?: string): Promise<string> {
  const { namespace } = client.options;
  try {
    await client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      client.workflowService.describeNamespace({ namespace }),
    );
    return `${address} answers, and has the namespace "${namespace}"`;
  } catch (cause) {
    const code = isGrpcServiceError(cause) ? Number(cause.code) : 0;
    let reason = `does not answer (${messageOf(cause)}). Start it, or name the right one in TEMPORAL_ADDRESS.`;
    if (code === NOT_FOUND)
      reason = `has no namespace "${namespace}". Create it, or name another in TEMPORAL_NAMESPACE.`;
    if (code === PERMISSION_DENIED || code === UNAUTHENTICATED) {
      reason = `denies access to "${namespace}". Check TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS*.`;
    }
    throw new Error(`${address} ${reason}`, { cause });
  }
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
