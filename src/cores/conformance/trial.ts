import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { TimeoutError, withTimeout } from '../../concurrency/timeout.js';
import { type Answer, factsIn, failureOf, type Reason, type Sizes } from '../../rule/facts.js';
import { judge } from '../../rule/judge.js';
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
import { describeAnswer, describeCounts, describeExpected, describeWait, type Expected, shows } from './answers.js';
import { goalOf, type Order, specAfter, specOf } from './job-spec.js';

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

/** Sees an answer before it is compared, and may throw a `ContractViolation`. */
type Inspect = (answer: Answer) => void;

interface ReadOptions {
  resync?: boolean;
  cluster?: ClusterRef;
  inspect?: Inspect;
}

/** What a trial knows about its current cluster. */
interface TrialCluster {
  ref: ClusterRef;
  parameters: Record<string, unknown>;
  /** The shape that attempts have reached, from which each job's `spec` is built. */
  spec: Job['spec'];
  /** The version that an upgrade has reached. */
  version?: string | null;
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

  /** The sizes that attempts have reached. */
  get sizes(): Sizes {
    return Object.fromEntries(Object.entries(this.current.spec.groups).map(([name, { workers }]) => [name, workers]));
  }

  /** The job whose start was sent last. */
  get lastJob(): Job {
    const job = [...this.current.sentJobs].at(-1);
    if (!job) throw new Error('No job has been started on this cluster.');
    return job;
  }

  /** Moves on to a cluster that was never started. The current cluster must be gone. */
  nextCluster(parameters = this.options.parameters): void {
    this.current = newCluster(parameters);
    this.options.notify?.(`The next cluster is ${this.cluster.name} (id ${this.cluster.id}).`);
  }

  job(kind: Kind, groups: Sizes = {}, attempt = 1, order: Partial<Order & { version: string }> = {}): Job {
    const { ref: cluster, parameters, spec: before, version = this.options.version ?? null } = this.current;
    const spec = kind === 'delete' ? specOf({}) : specAfter(before, { ...order, groups });
    return { cluster, token: `${randomUUID()}-${attempt}`, attempt, kind, version, parameters, groups, spec, ...order };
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

  /** Waits for a started job to succeed. */
  async waitFor(job: Job, inspect?: Inspect): Promise<void> {
    const [deletes, goal] = [job.kind === 'delete', goalOf(job)];
    await this.retryUntilTimeout(`the ${job.kind}`, async (signal) => {
      const answer = await this.read({ resync: false, direct: true, signal }).catch((error: unknown) => {
        const failed = error instanceof FailedWithoutFacts && error.failure.token === job.token;
        throw failed ? new AttemptFailed(job, error.failure) : error;
      });
      inspect?.(answer);
      const failure = failureOf(answer, job.token);
      if (failure) throw new AttemptFailed(job, failure);
      const judged = goal && judge(answer, goal, false);
      if (judged?.verdict === 'unfinished') throw new Error(describeWait(answer, judged.progress));
      if (!shows(answer, deletes ? null : job.groups)) throw new Error(describeAnswer(answer));
      if (deletes) await this.confirmAbsence(job, signal);
      if (factsIn(answer)?.running?.includes(job.token)) this.current.lingeringJobs.push(job);
    });
    this.current.spec = specAfter(this.current.spec, job);
    if (job.kind === 'upgrade') this.current.version = job.version;
  }

  async expect(expected: Expected, options?: ReadOptions): Promise<void> {
    const answer = await this.observe(options);
    options?.inspect?.(answer);
    if (shows(answer, expected)) return;
    throw new ContractViolation(`The cluster should be ${describeExpected(expected)}. ${describeAnswer(answer)}`);
  }

  async expectToStay(expected: Expected, inspect?: Inspect): Promise<void> {
    const end = Date.now() + Math.max(this.options.quietPeriodMs, 2 * this.longestReactionMs);
    while (Date.now() < end) {
      await this.expect(expected, { inspect });
      await sleep(this.options.pollInterval, undefined, { signal: this.signal });
    }
    await this.expect(expected, { inspect });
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
    // All the stops listen to this signal at once, which Node would report as a leak.
    setMaxListeners(Infinity, this.signal);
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
  return {
    ref,
    parameters,
    spec: specOf({}),
    sentJobs: new Set(),
    stoppedJobs: new Set(),
    lingeringJobs: [],
    present: false,
  };
}
