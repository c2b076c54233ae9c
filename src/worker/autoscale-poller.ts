// Opens an `autoscale` operation for each size that a core's own autoscaler sets. Every Temporal worker runs a poller
// for each such core, and the cluster workflow ignores the repeats.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { withTimeout } from '../concurrency/timeout.js';
import type { Core, Cores, DesiredSize } from '../cores/core.js';
import type { Lifecycle } from '../process/lifecycle.js';
import type { Policy } from '../rule/policy.js';
import { Refused } from '../rule/refusal.js';
import type { ClusterService } from '../service/cluster-service.js';
import { createClusterService } from '../service/temporal-service.js';

const LIST_TIMEOUT_MS = 60_000;
/** How many polls to wait before a size is submitted again to a cluster that was busy. */
const POLLS_WHEN_BUSY = 3;

export function startAutoscalePollers(
  { logger, signal }: Lifecycle,
  { client, cores, policy }: { client: Client; cores: Cores; policy: Policy },
): void {
  const service = createClusterService({ client, policy });

  async function run(core: string, poller: AutoscalePoller): Promise<void> {
    let failing = false;
    while (!signal.aborted) {
      try {
        await poller.poll(signal);
        failing = false;
      } catch (err) {
        if (!failing && !signal.aborted) logger.warn({ err, core }, 'Cannot read the sizes of autoscaled groups');
        failing = true;
      }
      await sleep(policy.pacing.pollInterval);
    }
  }

  for (const [name, core] of cores) if (core.desiredSizes) void run(name, new AutoscalePoller(core, service, logger));
}

export class AutoscalePoller {
  /** For each group, the change that was last submitted, and the poll in which to submit it again. */
  private submitted = new Map<string, { sequence: number; again: number }>();
  private polls = 0;

  constructor(
    private readonly core: Pick<Core, 'desiredSizes'>,
    private readonly service: Pick<ClusterService, 'submit'>,
    private readonly logger: Logger,
  ) {}

  async poll(signal: AbortSignal): Promise<void> {
    const timeout = { timeoutMs: LIST_TIMEOUT_MS, signal, message: 'The core took too long to list its groups.' };
    const sizes = await withTimeout(timeout, async (own) => this.core.desiredSizes?.({ signal: own }));
    const submitted: typeof this.submitted = new Map();
    this.polls += 1;
    for (const size of sizes ?? []) {
      signal.throwIfAborted();
      const key = `${size.cluster.id}/${size.group}`;
      const last = this.submitted.get(key);
      const due = last?.sequence !== size.sequence || last.again <= this.polls;
      submitted.set(key, due ? { sequence: size.sequence, again: await this.submit(size) } : last);
    }
    this.submitted = submitted;
  }

  /** Returns the poll in which to submit the size again. */
  private async submit({ cluster, group, workers, sequence }: DesiredSize): Promise<number> {
    const observed = { clusterId: cluster.id, sequence };
    const order = { kind: 'scale', trigger: 'autoscale', group, workers, supersede: false, observed } as const;
    try {
      const { id } = await this.service.submit({ tenant: cluster.tenant }, cluster.name, order);
      this.logger.info({ cluster: cluster.name, group, workers, operation: id }, 'Following an autoscaler');
      return Infinity;
    } catch (err) {
      const code = err instanceof Refused ? err.refusal.code : undefined;
      if (code === 'invalid' || code === 'not-found') return Infinity;
      if (code !== 'conflict') this.logger.warn({ err, cluster: cluster.name }, 'Could not follow an autoscaler yet');
      return this.polls + POLLS_WHEN_BUSY;
    }
  }
}
