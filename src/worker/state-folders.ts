import type { Client } from '@temporalio/client';
import type { Cores } from '../cores/core.js';
import { claimHome } from '../fleet/homes.js';
import { homeWorkflowId } from '../workflows/definitions/names.js';
import type { Lifetime } from '../process/lifecycle.js';
import { messageOf, StartError } from '../process/start-error.js';
import { type TemporalSettings, waitForTemporal } from '../temporal/connect.js';

/** A Temporal worker with a state folder of its own would see no cluster there, and build each a second time. */
export async function requireSharedHomes(
  life: Lifetime,
  { settings, client, cores }: { settings: TemporalSettings; client: Client; cores: Cores },
): Promise<void> {
  for (const [name, core] of cores) {
    const home = await core.home?.().catch((error: unknown) => {
      throw new StartError(`cores.${name}: ${messageOf(error)}`);
    });
    if (!home || home === (await waitForTemporal(life, settings, () => claimHome(client, name, home)))) continue;
    throw new StartError(
      `cores.${name}: its state folder is not the one that the first Temporal worker used. Give every worker that ` +
        `folder. If it is lost for good, stop them all and terminate the workflow ${homeWorkflowId(name)}.`,
    );
  }
}
