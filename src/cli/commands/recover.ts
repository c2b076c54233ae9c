import { loadConfig } from '../../config/config.js';
import { runUntilStopped } from '../../process/lifecycle.js';
import { createLogger } from '../../process/logger.js';
import { StartError } from '../../process/start-error.js';
import { Refused } from '../../rule/refusal.js';
import { connectClient, temporalSettings } from '../../temporal/connect.js';
import { requireSharedStateFolders } from '../../worker/state-folders.js';
import { startCores } from '../cores.js';
import type { RecoverOptions } from '../options.js';
import { type Account, accountOf, isComplete, printAccount } from '../recover/account.js';
import { apply } from '../recover/apply.js';
import { plan } from '../recover/plan.js';
import { requireNoWorkers, runWorkflows } from '../recover/worker.js';
import { printJson } from '../terminal.js';

const FINISHED = new Error('Finished');
const RUN_AGAIN = 'The recovery is not complete. Run it again before any Temporal worker or API starts.';

export async function recover({ config: path, speed, dataDir, dryRun, since, json }: RecoverOptions): Promise<void> {
  const config = await loadConfig(path, { speed });
  const settings = temporalSettings();
  let account: Account | undefined;

  await runUntilStopped(createLogger('warn'), async (lifecycle) => {
    const { logger, signal } = lifecycle;
    const client = await connectClient(lifecycle, settings);
    if (!dryRun) await requireNoWorkers(client);
    const { cores } = await startCores(lifecycle, { config, dataDir });
    // Another state folder would show every cluster of a command core as deleted.
    await requireSharedStateFolders(lifecycle, { settings, client, cores });
    const context = { client, cores, config, signal };
    const planned = await plan(context, since);
    const means = { ...context, logger, runWorkflows: () => runWorkflows(lifecycle, settings, client) };
    const applied = dryRun ? undefined : await apply(means, planned);
    signal.throwIfAborted();
    account = accountOf(planned, cores, applied);
    lifecycle.fail(FINISHED);
  }).catch((error: unknown) => {
    if (error !== FINISHED) throw error instanceof Refused ? new StartError(`${error.message} ${RUN_AGAIN}`) : error;
  });

  if (!account) throw new StartError(RUN_AGAIN);
  if (json) printJson(account);
  else printAccount(account);
  if (!isComplete(account)) process.exitCode = 1;
}
