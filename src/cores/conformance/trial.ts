import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import type { Facts } from '../../rule/facts.js';
import { judge } from '../../rule/judge.js';
import type { Kind } from '../../rule/kinds.js';
import { formatDuration } from '../../rule/time.js';
import { type ClusterRef, type Core, CoreBusy, type Job, StartRefused } from '../core.js';

export interface TrialOptions {
  version?: string | null;
  parameters?: Record<string, unknown>;
  /** Milliseconds for one call to be accepted, and for one attempt to reach its target. */
  timeoutMs: number;
  pollInterval: number;
  /** The minimum time for which a cluster is watched to show that nothing happens to it. */
  quietPeriodMs: number;
  /** Called with each new reason for waiting. */
  notify?: (message: string) => void;
}

/** The core broke the contract, so asking again would not help. */
export class ContractViolation extends Error {}

const GROUP = 'default';

/** One cluster on a core, driven as Dogwatch would drive it: a call that fails is repeated. */
export class Trial {
  readonly cluster: ClusterRef;
  /** Every job whose start was sent since the cluster was last known to be absent. */
  private sentJobs: Job[] = [];
  /** The longest that real work took to show in the facts. A check that nothing happens waits twice as long. */
  private longestReactionMs = 0;

  constructor(
    readonly core: Core,
    private readonly options: TrialOptions,
    private signal: AbortSignal = new AbortController().signal,
  ) {
    const id = randomUUID();
    this.cluster = { id, tenant: 'default', name: `dogwatch-check-${id.slice(0, 8)}` };
  }

  job(kind: Kind, workers = 0, attempt = 1): Job {
    const { version = null, parameters = {} } = this.options;
    const groups: Job['groups'] = kind === 'delete' ? {} : { [GROUP]: workers };
    return { cluster: this.cluster, token: `${randomUUID()}-${attempt}`, attempt, kind, version, parameters, groups };
  }

  observe({ resync = false, cluster = this.cluster } = {}): Promise<Facts | null> {
    return this.retryUntilTimeout('the observation', (signal) => this.core.observe(cluster, { resync, signal }));
  }

  start(job: Job): Promise<void> {
    if (!this.sentJobs.includes(job)) this.sentJobs.push(job);
    return this.retryUntilTimeout('the start', (signal) => this.core.start(job, { signal }));
  }

  stop({ token }: Job): Promise<void> {
    return this.retryUntilTimeout('the stop', (signal) => this.core.stop(this.cluster, token, { signal }));
  }

  /** Starts the job, and waits until Dogwatch would call it succeeded. */
  async complete(job: Job): Promise<void> {
    const before = describeCounts(await this.observe());
    await this.start(job);
    const began = Date.now();
    await this.retryUntilTimeout(`the ${job.kind}`, async (signal) => {
      const facts = await this.core.observe(this.cluster, { resync: false, signal });
      if (describeCounts(facts) === before)
        this.longestReactionMs = Math.max(this.longestReactionMs, Date.now() - began);
      const judgement = judge(facts, { kind: job.kind, target: job.groups, token: job.token }, false);
      if (judgement.verdict === 'failed') {
        throw new ContractViolation(
          `The ${job.kind} failed with ${judgement.reason.code}: ${judgement.reason.message}`,
        );
      }
      if (judgement.verdict !== 'matches') throw new Error(describeFacts(facts));
    });
  }

  /** The cluster must have this many worker nodes, all ready. If `workers` is null, the cluster must be absent. */
  async expectWorkers(workers: number | null, options: Parameters<Trial['observe']>[0] = {}): Promise<void> {
    const facts = await this.observe(options);
    const goal = { kind: workers === null ? 'delete' : 'scale', target: { [GROUP]: workers ?? 0 }, token: '' } as const;
    if (judge(facts, goal, true).verdict === 'matches') return;
    const wanted = workers === null ? 'absent' : `ready, with ${workers} of ${workers} worker nodes ready`;
    throw new ContractViolation(`The cluster should be ${wanted}. ${describeFacts(facts)}`);
  }

  async expectWorkersToStay(workers: number | null): Promise<void> {
    const end = Date.now() + Math.max(this.options.quietPeriodMs, 2 * this.longestReactionMs);
    while (Date.now() < end) {
      await this.expectWorkers(workers);
      await sleep(this.options.pollInterval, undefined, { signal: this.signal });
    }
    await this.expectWorkers(workers);
  }

  /** Call this once the cluster is known to be gone, so that the clean-up does nothing. */
  markCleanedUp(): void {
    this.sentJobs = [];
  }

  get needsCleanUp(): boolean {
    return this.sentJobs.length > 0;
  }

  /** Stops every attempt and deletes the cluster. It also runs after the trial's signal has aborted. */
  async cleanUp(signal: AbortSignal = new AbortController().signal): Promise<void> {
    if (!this.needsCleanUp) return;
    this.signal = signal;
    // A core that cannot stop may still be able to delete.
    await Promise.allSettled(this.sentJobs.map((job) => this.stop(job)));
    signal.throwIfAborted();
    await this.complete(this.job('delete')).catch(async (error: unknown) => {
      if (!(error instanceof StartRefused) || (await this.observe({ resync: true }))) throw error;
    });
    this.markCleanedUp();
  }

  /** Repeats the call until it returns, is refused, or runs out of time. */
  async retryUntilTimeout<T>(what: string, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { timeoutMs, pollInterval, notify } = this.options;
    let lastMessage = 'The core did not answer.';
    const repeat = async (signal: AbortSignal): Promise<T> => {
      for (;;) {
        try {
          return await call(signal);
        } catch (error) {
          if (error instanceof ContractViolation || error instanceof StartRefused || signal.aborted) throw error;
          const { message } = error as Error;
          if (message !== lastMessage) notify?.(message);
          lastMessage = message;
          await sleep(Math.max(pollInterval, error instanceof CoreBusy ? error.retryAfter : 0), undefined, { signal });
        }
      }
    };
    return withTimeout({ timeoutMs, signal: this.signal }, repeat).catch((error: unknown) => {
      if (!(error instanceof TimeoutError)) throw error;
      throw new ContractViolation(`After ${formatDuration(timeoutMs)}, ${what} had not succeeded. ${lastMessage}`);
    });
  }
}

function describeCounts(facts: Facts | null): string {
  if (!facts) return 'absent';
  const { ready = 0, total = 0 } = facts.groups[GROUP] ?? {};
  return `${facts.ready ? 'ready' : 'not ready'}, with ${ready} of ${total} worker nodes ready`;
}

function describeFacts(facts: Facts | null): string {
  return `The core reports the cluster as ${describeCounts(facts)}${facts?.message ? `: ${facts.message}` : '.'}`;
}
