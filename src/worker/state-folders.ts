// A Temporal worker with a state folder of its own would find no cluster there, and would build each one again.
import type { Client } from '@temporalio/client';
import type { Cores } from '../cores/core.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { messageOf, StartError } from '../process/start-error.js';
import { withDeadline } from '../temporal/calls.js';
import { type TemporalSettings, waitForTemporal } from '../temporal/connect.js';
import { stateFolderWorkflowId, TASK_QUEUE } from '../workflows/definitions/names.js';
import type { Memo } from '../workflows/definitions/payloads.js';

/** Throws unless each core that keeps its state in a folder has the folder that the first Temporal worker used. */
export async function requireSharedStateFolders(
  lifecycle: Lifecycle,
  { settings, client, cores }: { settings: TemporalSettings; client: Client; cores: Cores },
): Promise<void> {
  for (const [name, core] of cores) {
    const id = await core.stateFolderId?.().catch((error: unknown) => {
      throw new StartError(`cores.${name}: ${messageOf(error)}`);
    });
    if (!id || id === (await waitForTemporal(lifecycle, settings, () => claimStateFolder(client, name, id)))) continue;
    throw new StartError(
      `cores.${name}: its state folder is not the one that the first Temporal worker used. Give every worker that ` +
        `folder. If it is lost for good, stop them all and terminate the workflow ${stateFolderWorkflowId(name)}.`,
    );
  }
}

/** Records the id for this core unless another is already recorded, and resolves with the recorded id. */
function claimStateFolder(client: Client, core: string, id: string): Promise<string | undefined> {
  return withDeadline(client, 10_000, async () => {
    const handle = await client.workflow.start('coreHome', {
      workflowId: stateFolderWorkflowId(core),
      taskQueue: TASK_QUEUE,
      workflowIdConflictPolicy: 'USE_EXISTING',
      memo: { home: id } satisfies Memo,
      staticSummary: `Names the state folder of core ${core}`,
    });
    const memo: Memo | undefined = (await handle.describe()).memo;
    return memo?.home;
  });
}
