// The search attributes that Dogwatch needs in its Temporal namespace.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Connection } from '@temporalio/client';
import pRetry, { AbortError } from 'p-retry';
import type { Indexes } from '../rule/policy.js';
import { ATTRIBUTES, CORE_ATTRIBUTE, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import { failedWith } from './grpc.js';
import { startProbe } from './probe.js';

const KEYWORD = 2;

export const ATTRIBUTE_NAMES = Object.values(ATTRIBUTES).map(({ name }) => name);

/** The attributes that Dogwatch can do without, and what it lacks then. */
export const OPTIONAL_ATTRIBUTES: { index: keyof Indexes; name: string; loss: string }[] = [
  { index: 'indexHealth', name: HEALTH_ATTRIBUTE.name, loss: 'the metric of clusters by health is off' },
  { index: 'indexCore', name: CORE_ATTRIBUTE.name, loss: 'the filter by core is slow in a large fleet' },
];

const RETRIES = { retries: 60, minTimeout: 100, maxTimeout: 1000 };

/**
 * Each of Temporal's services reads the namespace again every 2 s. Only the frontend can be asked what it knows, and
 * until the history service knows an attribute too, it fails every workflow task that sets it.
 */
const NAMESPACE_REFRESH_MS = 2250;

/** Registers the search attributes that are missing, and returns once workflows can use them. */
export async function prepareNamespace(client: Client): Promise<void> {
  await retried(client, async () => {
    if (await hasAttributes(client)) return;
    // Temporal takes a while to use a new attribute, so all of them are registered together.
    if (await register(client, [...ATTRIBUTE_NAMES, ...OPTIONAL_ATTRIBUTES.map(({ name }) => name)])) return;
    if (await register(client, ATTRIBUTE_NAMES)) return;
    throw new AbortError(
      `Dogwatch may not register search attributes. Add these as Keyword: ${ATTRIBUTE_NAMES.join(', ')}.`,
    );
  });
  await retried(client, () => startProbe(client));
}

/** Registers an optional search attribute if it can, and resolves with whether workflows may set it. */
export function prepareAttribute(client: Client, name: string): Promise<boolean> {
  const names = [name];
  return retried(client, async () => {
    if (await hasAttributes(client, names)) return true;
    if (!(await register(client, names))) return false;
    throw new Error(`Temporal does not use the search attribute ${name} yet.`);
  });
}

/** Finds out by using the attributes in a query, because Temporal Cloud lets only its own tools list them. */
export async function hasAttributes(client: Client, names = ATTRIBUTE_NAMES): Promise<boolean> {
  try {
    const query = names.map((name) => `${name} = '-'`).join(' AND ');
    await client.workflowService.countWorkflowExecutions({ namespace: client.options.namespace, query });
    return true;
  } catch (error) {
    if (!failedWith(error, 'INVALID_ARGUMENT')) throw error;
    return false;
  }
}

/** Resolves with false if Dogwatch may not register the attributes, or the namespace has no room for them. */
async function register(client: Client, names: string[]): Promise<boolean> {
  const { namespace } = client.options;
  const { operatorService } = client.connection as Connection;
  const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
  try {
    await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    if (failedWith(error, 'PERMISSION_DENIED', 'UNIMPLEMENTED', 'INVALID_ARGUMENT')) return false;
    if (!failedWith(error, 'ALREADY_EXISTS')) throw error;
  }
  await sleep(NAMESPACE_REFRESH_MS);
  return true;
}

function retried<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return pRetry(() => client.withDeadline(Date.now() + 10_000, call), RETRIES);
}
