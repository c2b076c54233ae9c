import type { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { nullIfNotFound, withDeadline } from '../temporal/calls.js';
import type { SyncStatus } from '../workflows/definitions/activities.js';
import { SYNC_WORKFLOW_ID } from '../workflows/definitions/names.js';

const DESCRIBE_TIMEOUT_MS = 3000;

/** Nothing is known to fail before the sync's first heartbeat. */
export async function readSyncStatus(client: Client): Promise<SyncStatus> {
  const handle = client.workflow.getHandle(SYNC_WORKFLOW_ID);
  const found = await withDeadline(client, DESCRIBE_TIMEOUT_MS, () => handle.describe()).catch(nullIfNotFound);
  const payload = found?.raw.pendingActivities?.[0]?.heartbeatDetails?.payloads?.[0];
  return (payload && defaultPayloadConverter.fromPayload<SyncStatus | undefined>(payload)) ?? { failing: [] };
}
