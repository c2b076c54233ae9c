import { addAbortListener } from 'node:events';
import type { Logger } from 'pino';
import type { Core, DesiredSize } from '../cores/core.js';
import { type Fleet, Refused } from '../service/cluster-service.js';

const LIST_LIMIT = 60_000;
/** Rounds to wait before offering a size again to a cluster that was busy. */
const BUSY_ROUNDS = 3;

/** Opens an `autoscale` operation for each size that a core's own autoscaler sets. Any number may run at once. */
export class Follower {
  /** By group: the change last offered, and the round in which to offer it again. */
  private offered = new Map<string, { sequence: number; again: number }>();
  private rounds = 0;

  constructor(
    private readonly core: Core,
    private readonly fleet: Pick<Fleet, 'submit'>,
    private readonly logger: Logger,
  ) {}

  async round(signal: AbortSignal): Promise<void> {
    const sizes = await this.list(signal);
    const offered: typeof this.offered = new Map();
    this.rounds += 1;
    for (const size of sizes ?? []) {
      signal.throwIfAborted();
      const key = `${size.cluster.id}/${size.group}`;
      const last = this.offered.get(key);
      const due = last?.sequence !== size.sequence || last.again <= this.rounds;
      offered.set(key, due ? { sequence: size.sequence, again: await this.offer(size) } : last);
    }
    this.offered = offered;
  }

  /** Not AbortSignal.any, which leaves a little memory on a long-lived signal for every call. */
  private async list(signal: AbortSignal): Promise<DesiredSize[] | undefined> {
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(new Error('The core took too long to list its groups.')), LIST_LIMIT);
    const listener = addAbortListener(signal, () => limit.abort(signal.reason));
    try {
      return await this.core.desiredSizes?.({ signal: limit.signal });
    } finally {
      clearTimeout(timer);
      listener[Symbol.dispose]();
    }
  }

  private async offer({ cluster, group, workers, sequence }: DesiredSize): Promise<number> {
    const observed = { clusterId: cluster.id, sequence };
    const order = { kind: 'scale', trigger: 'autoscale', group, workers, supersede: false, observed } as const;
    try {
      const { id } = await this.fleet.submit({ tenant: cluster.tenant }, cluster.name, order);
      this.logger.info({ cluster: cluster.name, group, workers, operation: id }, 'Following an autoscaler');
      return Infinity;
    } catch (err) {
      const code = err instanceof Refused ? err.refusal.code : undefined;
      if (code === 'invalid' || code === 'not-found') return Infinity;
      if (code !== 'conflict') this.logger.warn({ err, cluster: cluster.name }, 'Could not follow an autoscaler yet');
      return this.rounds + BUSY_ROUNDS;
    }
  }
}
