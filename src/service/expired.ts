// Answers a repeated idempotency key after Temporal's retention has removed the operation's workflow.
import type { Client } from '@temporalio/client';
import { KIND_RULES } from '../rule/kinds.js';
import type { Operation } from '../rule/operation.js';
import type { Order } from '../rule/orders.js';
import { Refused } from '../rule/refusal.js';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import { clusterWorkflowId, operationWorkflowId } from '../workflows/definitions/names.js';
import { recentQuery } from '../workflows/definitions/recent.js';
import { QUERY_TIMEOUT_MS } from './reader.js';

/** The cluster remembers the id, the last status and the time of submission. The other fields are placeholders. */
export async function expiredOperation(
  client: Client,
  { tenant, name, id }: { tenant: string; name: string; id: string },
  order: Order,
): Promise<Operation & { expired: true }> {
  const cluster = client.workflow.getHandle(clusterWorkflowId(tenant, name));
  const recent = await withDeadline(client, QUERY_TIMEOUT_MS, () => cluster.query(recentQuery)).catch(nullIfNotFound);
  const remembered = recent?.find((each) => each.id === id);
  if (!remembered) {
    const message = 'This Idempotency-Key opened an operation that finished too long ago for its status to be known.';
    throw new Refused({ code: 'conflict', message, operation: id });
  }
  const { status, submittedAt: at } = remembered;
  const kind = order.kind === 'set-group' || order.kind === 'remove-group' ? 'scale' : order.kind;
  return {
    id,
    workflowId: operationWorkflowId(tenant, id),
    tenant,
    cluster: name,
    kind,
    trigger: order.kind === 'scale' ? order.trigger : 'manual',
    status,
    submittedAt: at,
    expired: true,
    attempt: 1,
    target: {},
    addedWorkers: 0,
    deadlines: { slowing: at, pending: at, error: at },
    progress: { ready: 0, total: 0, wanted: 0, message: null },
    reason: null,
    actions: [],
    retrying: false,
    revision: 0,
    events: [{ sequence: 1, at, attempt: 1, status: KIND_RULES[kind].firstStatus, cause: 'submitted' }],
  };
}
