import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { Follower } from '../../worker/autoscale-poller.js';
import type { Cores } from '../../cores/core.js';
import { createFleet } from '../../service/temporal-service.js';
import type { Policy } from '../../rule/policy.js';
import type { Lifetime } from '../../process/lifecycle.js';

/** Follows the autoscalers of the cores that have them, one round every `pollInterval`. */
export function startFollowers(
  { logger, signal }: Lifetime,
  { client, cores, policy }: { client: Client; cores: Cores; policy: Policy },
): void {
  const fleet = createFleet({ client, policy });

  async function follow(core: string, follower: Follower): Promise<void> {
    let failing = false;
    while (!signal.aborted) {
      try {
        await follower.round(signal);
        failing = false;
      } catch (err) {
        if (!failing && !signal.aborted) logger.warn({ err, core }, 'Cannot read the sizes of autoscaled groups');
        failing = true;
      }
      await sleep(policy.pacing.pollInterval);
    }
  }

  for (const [name, core] of cores) if (core.desiredSizes) void follow(name, new Follower(core, fleet, logger));
}
