import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import { type Answer, factsIn, failureOf, type Reason, type Sizes } from '../../rule/facts.js';
import type { Kind } from '../../rule/kinds.js';
import { formatDuration } from '../../rule/time.js';
import {
  type ClusterRef,
  type Core,
  CoreBusy,
  FailedWithoutFacts,
  type Job,
  type ObserveCall,
  StartRefused,
  UnprovenAbsence,
} from '../core.js';
import { describeAnswer, describeCounts, describeExpected, type Expected, shows } from './answers.js';
import { specOf } from './job-spec.js';

export interface TrialOptions {
  version?: string | null;
  parameters?: Record<string, unknown>;
  /** Milliseconds for one call to be accepted, and for one attempt to reach its target. */
  timeoutMs: number;
  pollInterval: number;
  /** The minimum time for which a cluster is watched to show that nothing happens to it. */
  quietPeriodMs: number;
  /** Called with each new reason for waiting, and with each further cluster. */
  notify?: (message: string) => void;
}

/** Each check's function throws if the check fails. It may return a remark to print with the result. */
export type Checks = Record<string, (trial: Trial) => Promise<string | void>>;

/** The core broke the contract, so asking again would not help. */
export class ContractViolation extends Error {}

/** The core reported a failure under the attempt's own token. */
export class AttemptFailed extends ContractViolation {
  constructor({ kind }: Job, { code, message }: Reason) {
    super(`The ${kind} failed with ${code}: ${message}`);
  }
}

interface ReadOptions {
  resync?: boolean;
  cluster?: ClusterRef;
}

/** What a trial knows about its current cluster. */
interface TrialCluster {
  ref: ClusterRef;
  parameters: Record<string, unknown>;
  /** The sizes that attempts have reached, from which each job's `spec` is built. */
  sizes: Sizes;
  /** Every job whose start was sent since the cluster was last known to be absent. */
  sentJobs: Set<Job>;
  stoppedJobs: Set<Job>;
  /** Attempts that matched while the core listed them as running. */
  lingeringJobs: Job[];
  /** Whether the last observation gave facts. */
  present: boolean;
}

/** One cluster at a time on a core, driven as Dogwatch would drive it: a call that fails is repeated. */
export class Trial {
  private current: TrialCluster;
  /** The longest that real work took to show in the facts. A check that nothing happens waits twice as long. */
  private longestReactionMs = 0;

  constructor(
    readonly core: Core,
    private readonly options: TrialOptions,
    private signal: AbortSignal = new AbortController().signal,
  ) {
    this.current = newCluster(options.parameters);
  }

  get cluster(): ClusterRef {
    return this.current.ref;
  }

  /** Moves on to a cluster that was never started. The current cluster must be gone. */
  nextCluster(parameters = this.options.parameters): void {
    this.current = newCluster(parameters);
    this.options.notify?.(`The next cluster is ${this.cluster.name} (id ${this.cluster.id}).`);
  }

  job(kind: Kind, groups: Sizes = {}, attempt = 1): Job {
    const { ref: cluster, parameters, sizes } = this.current;
    const [token, version] = [`${randomUUID()}-${attempt}`, this.options.version ?? null];
    const spec = specOf(kind === 'delete' ? {} : { ...sizes, ...groups });
    return { cluster, token, attempt, kind, version, parameters, groups, spec };
  }

  observe({ resync = false, cluster = this.cluster }: ReadOptions = {}): Promise<Answer> {
    return this.retryUntilTimeout('the observation', (signal) => this.read({ resync, direct: true, signal }, cluster));
  }

  /** Nobody waits for a stopped attempt, so the core may refuse its start as well as ignore it. */
  async start(job: Job): Promise<void> {
    const { sentJobs, stoppedJobs, lingeringJobs } = this.current;
    if (!sentJobs.has(job)) for (const earlier of lingeringJobs.splice(0)) await this.stop(earlier);
    sentJobs.add(job);
    await this.retryUntilTimeout('the start', (signal) => this.core.start(job, { signal })).catch((error: unknown) => {
      if (!(error instanceof StartRefused && stoppedJobs.has(job))) throw error;
    });
  }

  async stop(job: Job): Promise<void> {
    await this.retryUntilTimeout('the stop', (signal) =>
      this.core.stop(this.cluster, job.token, { signal }).catch((error: unknown) => {
        // A core whose 404 is a page has no other answer while it lacks the cluster. The checks that follow a stop
        // show whether the core took it.
        if (!(error instanceof UnprovenAbsence) || this.current.present) throw error;
      }),
    );
    this.current.stoppedJobs.add(job);
  }

  /** Starts the job, and waits until Dogwatch would call it succeeded. */
  async complete(job: Job): Promise<void> {
    const before = describeCounts(await this.observe());
    await this.start(job);
    const began = Date.now();
    await this.waitFor(job, (answer) => {
      if (describeCounts(answer) !== before) return;
      this.longestReactionMs = Math.max(this.longestReactionMs, Date.now() - began);
    });
  }

  /** Waits for a started job to succeed. `inspect` sees each answer first, and may throw a `ContractViolation`. */
  async waitFor(job: Job, inspect?: (answer: Answer) => void): Promise<void> {
    const deletes = job.kind === 'delete';
    await this.retryUntilTimeout(`the ${job.kind}`, async (signal) => {
      const answer = await this.read({ resync: false, direct: true, signal }).catch((error: unknown) => {
        const failed = error instanceof FailedWithoutFacts && error.failure.token === job.token;
        throw failed ? new AttemptFailed(job, error.failure) : error;
      });
      inspect?.(answer);
      const failure = failureOf(answer, job.token);
      if (failure) throw new AttemptFailed(job, failure);
      if (!shows(answer, deletes ? null : job.groups)) throw new Error(describeAnswer(answer));
      if (deletes) await this.confirmAbsence(job, signal);
      if (factsIn(answer)?.running?.includes(job.token)) this.current.lingeringJobs.push(job);
    });
    Object.assign(this.current.sizes, job.groups);
  }

  async expect(expected: Expected, options?: ReadOptions): Promise<void> {
    const answer = await this.observe(options);
    if (shows(answer, expected)) return;
    throw new ContractViolation(`The cluster should be ${describeExpected(expected)}. ${describeAnswer(answer)}`);
  }

  async expectToStay(expected: Expected): Promise<void> {
    const end = Date.now() + Math.max(this.options.quietPeriodMs, 2 * this.longestReactionMs);
    while (Date.now() < end) {
      await this.expect(expected);
      await sleep(this.options.pollInterval, undefined, { signal: this.signal });
    }
    await this.expect(expected);
  }

  /** Call this once the cluster is known to be gone, so that the clean-up does nothing. */
  markCleanedUp(): void {
    this.current.sentJobs.clear();
  }

  get needsCleanUp(): boolean {
    return this.current.sentJobs.size > 0;
  }

  /** Deletes the cluster, also after the trial's signal has aborted. */
  cleanUp(signal: AbortSignal = new AbortController().signal): Promise<void> {
    this.signal = signal;
    return this.deleteCluster();
  }

  /** Stops every attempt and deletes the cluster. */
  async deleteCluster(): Promise<void> {
    if (!this.needsCleanUp) return;
    this.current.lingeringJobs = [];
    // A core that cannot stop may still be able to delete.
    await Promise.allSettled([...this.current.sentJobs].map((job) => this.stop(job)));
    this.signal.throwIfAborted();
    // No read comes before the start, because a core may be unable to read a cluster that failed half-built.
    const job = this.job('delete');
    try {
      await this.start(job);
      await this.waitFor(job);
    } catch (error) {
      if (!(error instanceof StartRefused) || factsIn(await this.observe({ resync: true }))) throw error;
    }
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

  /** Takes a 404 page for absence. A gateway's page cannot pass for long, because no provision would reach its target. */
  private async read(call: ObserveCall, cluster = this.cluster): Promise<Answer> {
    const answer = await this.core.observe(cluster, call).catch((error: unknown) => {
      if (error instanceof UnprovenAbsence) return null;
      throw error;
    });
    if (cluster === this.cluster) this.current.present = factsIn(answer) !== null;
    return answer;
  }

  /** A delete needs a second direct read. A 404 page counts only if the core itself accepts the delete's start again. */
  private async confirmAbsence(job: Job, signal: AbortSignal): Promise<void> {
    const answer = await this.core
      .observe(this.cluster, { resync: false, direct: true, signal })
      .catch(async (error) => {
        if (!(error instanceof UnprovenAbsence)) throw error;
        await this.core.start(job, { signal });
        // A gateway may have recovered just before that start.
        return this.read({ resync: false, direct: true, signal });
      });
    if (factsIn(answer)) throw new Error(describeAnswer(answer));
  }
}

function newCluster(parameters: Record<string, unknown> = {}): TrialCluster {
  const id = randomUUID();
  const ref = { id, tenant: 'default', name: `dogwatch-check-${id.slice(0, 8)}` };
  return { ref, parameters, sizes: {}, sentJobs: new Set(), stoppedJobs: new Set(), lingeringJobs: [], present: false };
}
