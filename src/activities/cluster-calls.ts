// What an operation's activities ask of its cluster workflow.
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import type { ClusterRecord } from '../rule/cluster.js';
import { mergeObserved } from '../rule/observed.js';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import { isOpen } from '../temporal/statuses.js';
import type { Activities, AttemptInput } from '../workflows/definitions/activities.js';
import { claimUpdate } from '../workflows/definitions/messages.js';
import { clusterWorkflowId } from '../workflows/definitions/names.js';
import type { ClusterAddress, Memo } from '../workflows/definitions/payloads.js';
import { withHeartbeat } from './core-calls.js';

const CALL_TIMEOUT_MS = 30_000;

/** Null if the cluster's workflow was terminated. */
export async function recordOf(client: Client, { tenant, name, id }: ClusterAddress): Promise<ClusterRecord | null> {
  const handle = client.workflow.getHandle(clusterWorkflowId(tenant, name));
  const found = await withDeadline(client, CALL_TIMEOUT_MS, () => handle.describe()).catch(nullIfNotFound);
  const open = isOpen(found?.status.code);
  const memo: Memo | undefined = found?.memo;
  return open && memo?.cluster?.id === id ? memo.cluster : null;
}

/** An operation that has never seen its cluster, such as one that 0.1 opened, takes the last reading from the record. */
export async function withLastPlace(client: Client, attempt: AttemptInput): Promise<AttemptInput> {
  if (attempt.observed?.snapshot?.place) return attempt;
  const recorded = (await recordOf(client, attempt.cluster))?.observed;
  return recorded ? { ...attempt, observed: mergeObserved(attempt.observed, recorded) } : attempt;
}

export function claimActivity(client: Client): Activities['claim'] {
  return (cluster, operation) =>
    withHeartbeat(async () => {
      const handle = client.workflow.getHandle(clusterWorkflowId(cluster.tenant, cluster.name));
      try {
        return await withDeadline(client, CALL_TIMEOUT_MS, () =>
          handle.executeUpdate(claimUpdate, { args: [operation] }),
        );
      } catch (error) {
        // A workflow that is just continuing as new looks missing too. One that is gone admits no other operation.
        if (error instanceof WorkflowNotFoundError && !(await recordOf(client, cluster))) return { tokens: [] };
        throw error;
      }
    });
}
