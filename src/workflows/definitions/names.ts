// The names under which Dogwatch keeps things in Temporal. Stored workflows depend on every one of them.
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';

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

export function webhookWorkflowId(tenant: string, noticeId: string): string {
  return `${tenant}:webhook:${noticeId}`;
}

export function homeWorkflowId(core: string): string {
  return `dogwatch-home:${core}`;
}

export const PROBE_WORKFLOW_ID = 'dogwatch-probe';
