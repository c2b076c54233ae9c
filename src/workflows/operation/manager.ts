import {
  condition,
  makeContinueAsNewFunc,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Reason } from '../../rule/facts.js';
import { type Observation, type Progress, sameProgress } from '../../rule/judge.js';
import { type Change, changed, type Operation, restarted, revised, tokenOf } from '../../rule/operation.js';
import { isFinal, type Phase, type Status } from '../../rule/status.js';
import type { TimedObservation } from '../definitions/activities.js';
import { attributes } from '../definitions/names.js';
import type { FencingState, Memo, OperationState, Retry } from '../definitions/payloads.js';
import { detailsOf } from '../details.js';
import { broadcast, reportToCluster } from '../events.js';
import { Fencing } from './fencing.js';

const TIMEOUT: Reason = {
  code: 'timeout',
  message: "Time ran out. The core's work was not stopped and may still finish.",
};

/** The part of an operation workflow's input that never changes. */
type Settings = Omit<OperationState, keyof FencingState | 'operation' | 'retry'>;

/** Holds an operation's state, and publishes each change to the query, the memo, the web UI and the cluster workflow. */
export class OperationManager {
  readonly settings: Readonly<Settings>;
  readonly fencing: Fencing;
  private current: Operation;
  private retry?: Retry;
  private messagesInFlight = 0;
  /** A success or failure is dated to the observation that showed it. */
  private lastObservedAt = 0;

  constructor({ operation, retry, inherited, started, superseded, ...settings }: OperationState) {
    this.settings = settings;
    this.fencing = new Fencing({ inherited, started, superseded }, settings.cluster, settings.pacing);
    this.current = operation;
    this.retry = retry;
    setCurrentDetails(detailsOf(operation));
    if (!workflowInfo().continuedFromExecutionRunId) this.broadcast();
  }

  get operation(): Operation {
    return this.current;
  }

  get status(): Status {
    return this.operation.status;
  }

  get token(): string {
    return tokenOf(this.operation);
  }

  deadline(phase: Phase): number {
    return Date.parse(this.operation.deadlines[phase]);
  }

  recordObservation(observation: TimedObservation): Observation {
    // After a Temporal worker dies, the workflow's clock can still show the workflow task before the observation.
    this.lastObservedAt = Math.max(Date.now(), observation.at ?? 0);
    this.setProgress(observation.progress);
    return observation;
  }

  setProgress(progress: Progress): void {
    if (!sameProgress(progress, this.operation.progress)) this.publish(revised(this.operation, { progress }));
  }

  enterPhase(phase: Phase): void {
    const reason = phase === 'error' ? TIMEOUT : undefined;
    this.recordEvent({ status: phase, cause: 'timer', at: this.deadline(phase), reason });
  }

  succeed(cause: 'core' | 'resynced', by?: string): void {
    this.recordEvent({ status: 'succeeded', cause, at: this.lastObservedAt, by });
  }

  fail(reason: Reason): void {
    this.recordEvent({ status: 'failed', cause: 'core', at: this.lastObservedAt, reason });
  }

  cancel(by?: string): void {
    this.recordEvent({ status: 'canceled', cause: 'canceled', at: Date.now(), by });
  }

  supersede(successor?: string, by?: string): void {
    this.fencing.recordSupersede();
    const reason = { code: 'superseded', message: `Superseded by operation ${successor}.` };
    this.recordEvent({ status: 'canceled', cause: 'superseded', at: Date.now(), by, reason });
  }

  /** Does nothing while an earlier retry has no outcome yet. */
  requestRetry(by?: string): void {
    if (this.retry) return;
    this.retry = { at: Date.now(), by };
    this.publish(revised(this.operation, { retrying: true }));
  }

  async nextRetry(): Promise<Retry> {
    while (!this.retry) await condition(() => this.retry !== undefined);
    return this.retry;
  }

  refuseRetry({ by }: Retry, code: 'stop-failed' | 'core-unreachable', message: string | null): void {
    const reason = { code, message: message ?? code };
    this.recordEvent({ status: this.status, cause: 'retry-refused', at: Date.now(), by, reason });
  }

  restart(retry: Retry): void {
    this.fencing.recordRestart();
    this.publishEvent(restarted(this.operation, this.settings.phases, retry));
  }

  /** Temporal drops the signals and child starts that are still in flight when a workflow closes. */
  flushMessages(): Promise<void> {
    return condition(() => this.messagesInFlight === 0);
  }

  async continueAsNew(): Promise<never> {
    await this.flushMessages();
    const { operation, retry } = this;
    const state: OperationState = { ...this.settings, ...this.fencing.state, operation, retry };
    return makeContinueAsNewFunc({ memo: { operation } satisfies Memo })(state);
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
    if (next.status !== 'succeeded' && !this.fencing.state.superseded) this.send(reportToCluster(next));
  }

  /** Nothing changes a final operation, not even an observation in the same workflow task as the cancel. */
  private publish(next: Operation): void {
    if (isFinal(this.status)) return;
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
