// What Dogwatch needs in a Temporal namespace, and whether the namespace is being served.
import {
  type Client,
  type Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
} from '@temporalio/client';
import pRetry, { AbortError } from 'p-retry';
import { pingQuery } from '../workflows/definitions/messages.js';
import { attributes, PROBE_WORKFLOW_ID, TASK_QUEUE } from '../workflows/definitions/names.js';
import { unlessMissing, within } from './calls.js';
import { ATTRIBUTE_NAMES, hasAttributes } from '../fleet/diagnosis.js';

const KEYWORD = 2;
const ALREADY_EXISTS = 6;
/** PERMISSION_DENIED and UNIMPLEMENTED. */
const NOT_FOR_US = [7, 12];

/** Registers the search attributes that are missing, and returns once a workflow can be started with them. */
export async function prepareNamespace(client: Client): Promise<void> {
  const retries = { retries: 60, minTimeout: 100, maxTimeout: 1000 };
  await pRetry(() => client.withDeadline(Date.now() + 10_000, () => register(client)), retries);
  await pRetry(() => client.withDeadline(Date.now() + 10_000, () => startProbe(client)), retries);
}

/** Resolves if Temporal answers and a Temporal worker polls. */
export function ping(client: Client): Promise<void> {
  return within(client, 3000, async () => {
    const probe = client.workflow.getHandle(PROBE_WORKFLOW_ID);
    if (await probe.query(pingQuery).catch(unlessMissing)) return;
    // Retention has removed it.
    await startProbe(client);
    await probe.query(pingQuery);
  });
}

async function register(client: Client): Promise<void> {
  if (await hasAttributes(client)) return;
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const searchAttributes = Object.fromEntries(ATTRIBUTE_NAMES.map((name) => [name, KEYWORD]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch((error: unknown) => {
    const code = isGrpcServiceError(error) ? Number(error.code) : 0;
    if (NOT_FOR_US.includes(code)) {
      throw new AbortError(
        `Dogwatch may not register search attributes. Add these as Keyword: ${ATTRIBUTE_NAMES.join(', ')}.`,
      );
    }
    if (code !== ALREADY_EXISTS) throw error;
  });
}

async function startProbe(client: Client): Promise<void> {
  try {
    await client.workflow.start('probe', {
      workflowId: PROBE_WORKFLOW_ID,
      taskQueue: TASK_QUEUE,
      workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
      typedSearchAttributes: attributes({ tenant: '-', cluster: '-', kind: 'probe', status: '-' }),
      staticSummary: "Answers Dogwatch's readiness checks",
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
