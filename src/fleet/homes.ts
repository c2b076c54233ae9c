// Which folder holds the state of a core that keeps it in one.
import type { Client } from '@temporalio/client';
import { homeWorkflowId, TASK_QUEUE } from '../workflows/definitions/names.js';
import { within } from '../temporal/calls.js';

/** Records `home` for this core unless one is on record, and resolves with the one on record. */
export function claimHome(client: Client, core: string, home: string): Promise<unknown> {
  return within(client, 10_000, async () => {
    const handle = await client.workflow.start('coreHome', {
      workflowId: homeWorkflowId(core),
      taskQueue: TASK_QUEUE,
      workflowIdConflictPolicy: 'USE_EXISTING',
      memo: { home },
      staticSummary: `Names the state folder of core ${core}`,
    });
    return (await handle.describe()).memo?.home;
  });
}
