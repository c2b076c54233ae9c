import {
  condition,
  makeContinueAsNewFunc,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Sighting } from '../../activities/observe.js';
import { type Progress, type Reading, type Reason, sameProgress } from '../../rule/judge.js';
import { type Change, changed, type Operation, restarted, revised, tokenOf } from '../../rule/operation.js';
import { isFinal, type Phase, type Status } from '../../rule/status.js';
import type { OperationState, Retry } from '../definitions/messages.js';
import { attributes } from '../definitions/names.js';
import { detailsOf } from '../details.js';
import { broadcast, report } from '../events.js';

const TIMEOUT: Reason = {
  code: 'timeout',
  message: "Time ran out. The core's work was not stopped and may still finish.",
};

/** Holds an operation's state, and shows each change to the query, the lists, the web UI and the cluster. */
export class Tracker {
  private messagesInFlight = 0;
  /** Dates a success or failure. */
  private lastRead = 0;

  constructor(readonly state: OperationState) {
    setCurrentDetails(detailsOf(state.operation));
    if (!workflowInfo().continuedFromExecutionRunId) this.broadcast();
  }

  get operation(): Operation {
    return this.state.operation;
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

  note(reading: Sighting): Reading {
    // After a Temporal worker's death, the workflow's clock can still show the task before the read.
    this.lastRead = Math.max(Date.now(), reading.at ?? 0);
    this.show(reading.progress);
    return reading;
  }

  show(progress: Progress): void {
    if (!sameProgress(progress, this.operation.progress)) this.publish(revised(this.operation, { progress }));
  }

  pass(phase: Phase): void {
    const reason = phase === 'error' ? TIMEOUT : undefined;
    this.record({ status: phase, cause: 'timer', at: this.deadline(phase), reason });
  }

  succeed(cause: 'core' | 'resynced', by?: string): void {
    this.record({ status: 'succeeded', cause, at: this.lastRead, by });
  }

  fail(reason: Reason): void {
    this.record({ status: 'failed', cause: 'core', at: this.lastRead, reason });
  }

  cancel(cause: 'canceled' | 'superseded', by?: string, reason?: Reason): void {
    this.record({ status: 'canceled', cause, at: Date.now(), by, reason });
  }

  requestRetry(by?: string): void {
    this.state.retry = { at: Date.now(), by };
    this.publish(revised(this.operation, { retrying: true }));
  }

  async nextRetry(): Promise<Retry> {
    while (!this.state.retry) await condition(() => this.state.retry !== undefined);
    return this.state.retry;
  }

  refuse({ by }: Retry, code: 'stop-failed' | 'core-unreachable', message: string | null): void {
    const reason = { code, message: message ?? code };
    this.record({ status: this.status, cause: 'retry-refused', at: Date.now(), by, reason });
  }

  restart(retry: Retry): void {
    this.state.started = false;
    this.announce(restarted(this.operation, this.state.phases, retry));
  }

  /** Temporal drops the signals and child starts of a workflow that closes before it has taken them. */
  untilHeard(): Promise<void> {
    return condition(() => this.messagesInFlight === 0);
  }

  async continueAsNew(): Promise<never> {
    await this.untilHeard();
    return makeContinueAsNewFunc({ memo: { operation: this.operation } })(this.state);
  }

  private record(change: Change): void {
    this.announce(changed(this.operation, change));
  }

  /** Takes a state that ends in a new event. */
  private announce(next: Operation): void {
    if (isFinal(this.status)) return;
    if (next.status !== this.status) upsertSearchAttributes(attributes({ status: next.status }));
    this.state.retry = undefined;
    this.publish(next);
    this.broadcast();
    // The cluster learns from the workflow's result when that follows at once.
    if (next.status !== 'succeeded' && !this.state.superseded) this.send(report(next));
  }

  /** Nothing changes a final operation, not even news that arrives in the same workflow task as the cancel. */
  private publish(next: Operation): void {
    if (isFinal(this.status)) return;
    this.state.operation = next;
    upsertMemo({ operation: next });
    setCurrentDetails(detailsOf(next));
  }

  private broadcast(): void {
    const { cluster, webhooks, operation } = this.state;
    this.send(broadcast({ ...cluster, webhooks }, operation));
  }

  private send(message: Promise<void>): void {
    this.messagesInFlight += 1;
    void message.finally(() => (this.messagesInFlight -= 1));
  }
}
