// The search attributes that Dogwatch needs in its Temporal namespace.
import { type Client, type Connection, isGrpcServiceError } from '@temporalio/client';
import pRetry, { AbortError } from 'p-retry';
import { ATTRIBUTES } from '../workflows/definitions/names.js';
import { startProbe } from './probe.js';

const KEYWORD = 2;
const GRPC = { INVALID_ARGUMENT: 3, ALREADY_EXISTS: 6, PERMISSION_DENIED: 7, UNIMPLEMENTED: 12 };

export const ATTRIBUTE_NAMES = Object.values(ATTRIBUTES).map(({ name }) => name);

/** Registers the search attributes that are missing, and returns once a workflow can be started with them. */
export async function prepareNamespace(client: Client): Promise<void> {
  const retries = { retries: 60, minTimeout: 100, maxTimeout: 1000 };
  await pRetry(() => client.withDeadline(Date.now() + 10_000, () => register(client)), retries);
  await pRetry(() => client.withDeadline(Date.now() + 10_000, () => startProbe(client)), retries);
}

/** Finds out by using the attributes in a query, because Temporal Cloud lets only its own tools list them. */
export async function hasAttributes(client: Client): Promise<boolean> {
  try {
    const query = ATTRIBUTE_NAMES.map((name) => `${name} = '-'`).join(' AND ');
    await client.workflowService.countWorkflowExecutions({ namespace: client.options.namespace, query });
    return true;
  } catch (error) {
    if (!isGrpcServiceError(error) || Number(error.code) !== GRPC.INVALID_ARGUMENT) throw error;
    return false;
  }
}

async function register(client: Client): Promise<void> {
  if (await hasAttributes(client)) return;
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const searchAttributes = Object.fromEntries(ATTRIBUTE_NAMES.map((name) => [name, KEYWORD]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch((error: unknown) => {
    const code = isGrpcServiceError(error) ? Number(error.code) : 0;
    if (code === GRPC.PERMISSION_DENIED || code === GRPC.UNIMPLEMENTED) {
      throw new AbortError(
        `Dogwatch may not register search attributes. Add these as Keyword: ${ATTRIBUTE_NAMES.join(', ')}.`,
      );
    }
    if (code !== GRPC.ALREADY_EXISTS) throw error;
  });
}
