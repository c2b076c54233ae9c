import {
  condition,
  makeContinueAsNewFunc,
  patched,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Reason } from '../../rule/facts.js';
import { type Progress, sameCounts, sameProgress } from '../../rule/goal.js';
import type { Observation } from '../../rule/judge.js';
import { mergeObserved, type ObservedState, sameObserved } from '../../rule/observed.js';
import {
  type Author,
  type Change,
  changed,
  groupOf,
  isWriting,
  type Operation,
  restarted,
  restored,
  revised,
} from '../../rule/operation.js';
import { clockRuns, isFinal, type Phase, type Status } from '../../rule/status.js';
import { MINUTE } from '../../rule/time.js';
import type { TimedObservation } from '../definitions/activities.js';
import { attributes } from '../definitions/names.js';
import {
  type Dismissal,
  type FencingState,
  type Memo,
  type MessageBackoff,
  type Migration,
  type OperationState,
  type Retry,
  VERSION,
} from '../definitions/payloads.js';
import { detailsOf } from '../details.js';
import { broadcast, relayToCluster, reportToCluster } from '../events.js';
import { Fencing } from './fencing.js';

const TIMEOUT: Reason = {
  code: 'timeout',
  message: "Time ran out. The core's work was not stopped and may still finish.",
};

/** The part of an operation workflow's input that only a migration changes. */
type Settings = Omit<OperationState, keyof FencingState | 'operation' | 'retry' | 'messageBackoff'>;

/** Holds an operation's state, and publishes each change to the query, the memo, the web UI and the cluster workflow. */
export class OperationManager {
  readonly fencing: Fencing;
  private current: Operation;
  private input: Settings;
  private retry?: Retry;
  private messageBackoff?: MessageBackoff;
  /** The last read, which is published with the next change if it says nothing new. */
  private lastRead?: ObservedState;
  private abandonRun = false;
  private messagesInFlight = 0;
  /** A success or failure is dated to the observation that showed it. */
  private lastObservedAt = 0;

  constructor({ operation, retry, inherited, started, superseded, messageBackoff, ...settings }: OperationState) {
    this.input = settings;
    this.fencing = new Fencing({ inherited, started, superseded }, settings.cluster, settings.pacing);
    this.current = operation;
    this.retry = retry;
    this.messageBackoff = messageBackoff;
    this.lastRead = operation.observed;
    setCurrentDetails(detailsOf(operation));
    if (!workflowInfo().continuedFromExecutionRunId) this.broadcast();
  }

  get settings(): Readonly<Settings> {
    return this.input;
  }

  get operation(): Operation {
    return this.current;
  }

  get status(): Status {
    return this.operation.status;
  }

  get observed(): ObservedState | undefined {
    return this.lastRead;
  }

  /** True once the work in progress no longer fits the state. The workflow then continues as new from that state. */
  get interrupted(): boolean {
    return this.abandonRun;
  }

  /** Whether a restart sends a job. */
  get restartWrites(): boolean {
    return !this.operation.readOnly || this.input.restartWrites === true;
  }

  /** Whether a restart could collide with another operation on the same cluster. */
  get needsClaim(): boolean {
    return this.input.version !== undefined && groupOf(this.operation) !== undefined && this.restartWrites;
  }

  /** 0.1's rule has no such wait, and a 0.1 worker may still have to replay an operation that is not migrated. */
  get stableFor(): number {
    return this.input.version ? (this.input.pacing.stableFor ?? 0) : 0;
  }

  /** For how much longer a change of the core's message alone is held back, in milliseconds. */
  get quietFor(): number {
    return Math.max(0, (this.messageBackoff?.until ?? 0) - Math.max(Date.now(), this.lastObservedAt));
  }

  deadline(phase: Phase): number {
    return Date.parse(this.operation.deadlines[phase]);
  }

  recordObservation(observation: TimedObservation): Observation {
    // After a Temporal worker dies, the workflow's clock can still show the workflow task before the observation.
    this.lastObservedAt = Math.max(Date.now(), observation.at ?? 0);
    const { progress, observed } = observation;
    if (this.input.version) {
      this.fencing.recordObservation(observation);
      if (observed) this.lastRead = mergeObserved(this.lastRead, observed);
      const shown = this.operation.progress;
      if (sameCounts(progress, shown) && progress.message !== shown.message) this.backOffMessages();
    }
    this.setProgress(progress);
    if (!sameObserved(this.lastRead, this.operation.observed)) this.publish(this.operation);
    return observation;
  }

  setProgress(progress: Progress): void {
    if (!sameProgress(progress, this.operation.progress)) this.publish(revised(this.operation, { progress }));
  }

  enterPhase(phase: Phase): void {
    if (this.interrupted) return;
    const reason = phase === 'error' ? TIMEOUT : undefined;
    this.recordEvent({ status: phase, cause: 'timer', at: this.deadline(phase), reason });
  }

  succeed(cause: 'core' | 'resynced', author?: Author): void {
    this.recordEvent({ status: 'succeeded', cause, at: this.lastObservedAt, ...author });
  }

  fail(reason: Reason): void {
    if (this.interrupted) return;
    this.recordEvent({ status: 'failed', cause: 'core', at: this.lastObservedAt, reason });
  }

  cancel(author?: Author): void {
    this.recordEvent({ status: 'canceled', cause: 'canceled', at: Date.now(), ...author });
  }

  supersede(successor?: string, author?: Author): void {
    this.fencing.recordSupersede();
    const reason = { code: 'superseded', message: `Superseded by operation ${successor}.` };
    this.recordEvent({ status: 'canceled', cause: 'superseded', at: Date.now(), ...author, reason });
  }

  dismiss({ cause, reason, by, actor }: Dismissal): void {
    this.recordEvent({ status: 'canceled', cause, at: Date.now(), by, actor, reason });
  }

  /** Gives way to another group's autoscale, which stops the attempt. The operation stays in sight and offers retry. */
  displace(successor?: string, author?: Author): void {
    if (!isWriting(this.operation)) return;
    const message = `Another group's autoscale, operation ${successor}, took its turn. Retry when that has ended.`;
    this.recordEvent({
      status: 'failed',
      cause: 'superseded',
      at: Date.now(),
      ...author,
      reason: { code: 'displaced', message },
    });
    this.abandonRun = true;
  }

  /** Moves an operation that 0.1 opened to the current rule. Its attempt, status and deadlines stay. */
  migrate({ from, bounds }: Migration): void {
    const { version, spec, cluster } = this.input;
    if (version || isFinal(this.status)) return;
    this.input = { ...this.input, version: VERSION, from, spec: { ...spec, bounds } };
    const { tenant, id: clusterId, core } = cluster;
    // The current reason belongs to the last event, which would otherwise lose it at the next retry.
    const { reason, events: old } = this.operation;
    const events = old.map((event) => (reason && event === old.at(-1) ? { ...event, reason } : event));
    this.publish(revised(this.operation, { tenant, clusterId, core, finishedAt: null, stopping: false, events }));
    this.abandonRun = true;
  }

  /** After a restore, the operation only watches. Continuing as new drops the activities that the backup had pending. */
  stopWriting(catchUp: () => void): void {
    if (isFinal(this.status)) return;
    this.input = { ...this.input, restartWrites: false, restored: this.input.restored ?? !this.operation.readOnly };
    this.retry = undefined;
    this.fencing.recordRecovery();
    this.publish(restored(this.operation));
    catchUp();
    this.send(reportToCluster(this.operation));
    this.abandonRun = true;
  }

  /** A canceled attempt counts as stopping until it has stopped, or the next operation has taken over stopping it. */
  recordUnstopped(tokens: string[]): void {
    const handled = tokens.length === 0 || this.fencing.state.superseded;
    if (this.operation.stopping && handled) this.show(revised(this.operation, { stopping: false }));
  }

  /** Does nothing while an earlier retry has no outcome yet. */
  requestRetry(author?: Author): void {
    if (this.retry) return;
    this.retry = { at: Date.now(), ...author };
    this.publish(revised(this.operation, { retrying: true }));
  }

  async nextRetry(): Promise<Retry> {
    while (!this.retry) await condition(() => this.retry !== undefined);
    return this.retry;
  }

  refuseRetry({ by, actor }: Retry, reason: Reason): void {
    if (this.interrupted) return;
    this.recordEvent({ status: this.status, cause: 'retry-refused', at: Date.now(), by, actor, reason });
  }

  restart(retry: Retry): void {
    if (this.interrupted) return;
    this.fencing.recordRestart();
    this.messageBackoff = undefined;
    const next = restarted(this.operation, this.settings.phases, retry);
    this.publishEvent(this.input.restartWrites ? { ...next, readOnly: false } : next);
  }

  /** Temporal drops the signals and child starts that are still in flight when a workflow closes. */
  flushMessages(): Promise<void> {
    return condition(() => this.messagesInFlight === 0);
  }

  async continueAsNew(): Promise<never> {
    await this.flushMessages();
    const { operation, retry, messageBackoff } = this;
    const state: OperationState = { ...this.settings, ...this.fencing.state, operation, retry, messageBackoff };
    return makeContinueAsNewFunc({ memo: { operation } satisfies Memo })(state);
  }

  /** Every published message costs a workflow task, so each one doubles the wait for the next. */
  private backOffMessages(): void {
    const { pollInterval, maxMessageDelay = 5 * MINUTE } = this.input.pacing;
    const delay = Math.min(maxMessageDelay, this.messageBackoff ? 2 * this.messageBackoff.delay : pollInterval);
    this.messageBackoff = { delay, until: this.lastObservedAt + delay };
  }

  private recordEvent(change: Change): void {
    this.publishEvent(changed(this.operation, change));
  }

  /** `next` must end in a new event. */
  private publishEvent(next: Operation): void {
    if (isFinal(this.status)) return;
    if (next.status !== this.status) upsertSearchAttributes(attributes({ status: next.status }));
    this.retry = undefined;
    this.publish(next);
    this.broadcast();
    // After a success or a supersede the workflow closes at once, and its result informs the cluster workflow.
    if (next.status === 'succeeded' || this.fencing.state.superseded) return;
    const onlySlower = clockRuns(next.status) && next.events.at(-1)?.cause === 'timer';
    if (onlySlower && this.input.version && patched('relay-phases')) relayToCluster(this.operation);
    else this.send(reportToCluster(this.operation));
  }

  /** Nothing changes a final operation, not even an observation in the same workflow task as the cancel. */
  private publish(next: Operation): void {
    if (!isFinal(this.status)) this.show(this.lastRead ? { ...next, observed: this.lastRead } : next);
  }

  private show(next: Operation): void {
    this.current = next;
    upsertMemo({ operation: next } satisfies Memo);
    setCurrentDetails(detailsOf(next));
  }

  private broadcast(): void {
    const { cluster, webhooks } = this.settings;
    this.send(broadcast({ ...cluster, webhooks }, this.operation));
  }

  private send(message: Promise<void>): void {
    this.messagesInFlight += 1;
    void message.finally(() => (this.messagesInFlight -= 1));
  }
}
