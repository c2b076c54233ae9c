// The names under which Dogwatch keeps things in Temporal. Stored workflows depend on every one of them.
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import type { WebhookEvent } from './payloads.js';

export const DEFAULT_TENANT = 'default';

/** Workflows, and the short calls to a core. */
export const TASK_QUEUE = 'dogwatch';
/** Watches and webhooks, which mostly wait. They have slots of their own, so they cannot starve a start or a stop. */
export const WATCH_QUEUE = 'dogwatch-watch';

export const ATTRIBUTES = {
  tenant: defineSearchAttributeKey('DogwatchTenant', 'KEYWORD'),
  cluster: defineSearchAttributeKey('DogwatchCluster', 'KEYWORD'),
  kind: defineSearchAttributeKey('DogwatchKind', 'KEYWORD'),
  status: defineSearchAttributeKey('DogwatchStatus', 'KEYWORD'),
};

// Dogwatch also runs where it may not register these two. Lists then filter by reading every memo.
export const HEALTH_ATTRIBUTE = defineSearchAttributeKey('DogwatchHealth', 'KEYWORD');
export const CORE_ATTRIBUTE = defineSearchAttributeKey('DogwatchCore', 'KEYWORD');

/** The status attribute of a cluster workflow that holds no cluster. */
export const ABSENT = 'absent';

type Attribute = keyof typeof ATTRIBUTES;

export function attributes(values: Partial<Record<Attribute, string>>): SearchAttributePair[] {
  return Object.entries(values).map(([name, value]) => ({ key: ATTRIBUTES[name as Attribute], value }));
}

export function clusterWorkflowId(tenant: string, name: string): string {
  return `${tenant}:cluster:${name}`;
}

export function operationWorkflowId(tenant: string, id: string): string {
  return `${tenant}:operation:${id}`;
}

export function keyWorkflowId(tenant: string, keyHash: string): string {
  return `${tenant}:key:${keyHash}`;
}

/**
 * The id is the same for every delivery of one event. A terminated operation cannot report how many events it had, so
 * its last event may repeat a sequence number. The status keeps those two events apart.
 */
export function webhookEventId({ operation, event }: WebhookEvent): string {
  return `${operation.id}-${event.sequence}-${event.status}`;
}

export function webhookWorkflowId(event: WebhookEvent): string {
  return `${event.tenant}:webhook:${webhookEventId(event)}`;
}

export function stateFolderWorkflowId(core: string): string {
  return `dogwatch-home:${core}`;
}

/** `idHash` stands for the cluster's id at the core, which may be any text. */
export function ownershipWorkflowId(core: string, idHash: string): string {
  return `dogwatch-ownership:${core}:${idHash}`;
}

export const SYNC_WORKFLOW_ID = 'dogwatch-sync';

export const PROBE_WORKFLOW_ID = 'dogwatch-probe';

/** The error of a workflow task, or of a query, that `interceptors.ts` fails. */
export const QUERY_RAN_AHEAD = 'A query ran ahead of this workflow task. Nothing is lost, and it is safe to try again.';
