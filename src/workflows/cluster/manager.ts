import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
  proxyActivities,
  setCurrentDetails,
  startChild,
  upsertMemo,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import type { Activities } from '../../activities/activities.js';
import { absorb, type ClusterRecord, viewOf } from '../../rule/cluster.js';
import { LIMITS } from '../../rule/limits.js';
import { type Operation, terminated, tokenOf } from '../../rule/operation.js';
import { type ClusterState, type OperationState, type Outcome, supersedeSignal } from '../definitions/messages.js';
import { ABSENT, attributes } from '../definitions/names.js';
import { clusterDetailsOf, summaryOf } from '../details.js';
import { broadcast } from '../events.js';

// It mostly waits, but not on the watch queue: the cluster's next start depends on it.
const { awaitOutcome } = proxyActivities<Activities>({
  summary: 'wait for the open operation',
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '30 seconds',
  retry: { maximumInterval: '5 seconds' },
});

/** Holds a cluster's state, and keeps it in step with the workflow of its one open operation. */
export class Keeper {
  /** What readers see. It names an operation only once that can be read too. */
  published: ClusterRecord | null;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(readonly state: ClusterState) {
    this.published = state.record;
    setCurrentDetails(clusterDetailsOf(state.record));
    if (state.child) void this.follow(state.child, awaitOutcome(state.child.workflowId));
  }

  get vacant(): boolean {
    return !this.state.child && !viewOf(this.state.record);
  }

  /** Runs one piece of work at a time, in order of arrival. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.queue.then(() => CancellationScope.nonCancellable(work));
    this.queue = turn.catch(() => undefined);
    return turn;
  }

  hear(news: Operation | undefined): void {
    const { state } = this;
    if (!state.record || !state.child || news?.id !== state.child.id || !(news.revision >= state.child.revision))
      return;
    state.child = news;
    state.record = absorb(state.record, news);
    state.recent = state.recent.map((entry) => (entry.id === news.id ? { ...entry, status: news.status } : entry));
    this.publish();
  }

  /** Returns once no operation's workflow is open. */
  async supersede(successor: string, by?: string): Promise<void> {
    const { child } = this.state;
    if (!child) return;
    // The signal fails if the workflow has just closed, and then its outcome is on the way.
    const signal = getExternalWorkflowHandle(child.workflowId).signal(supersedeSignal, { successor, by });
    await signal.catch(() => undefined);
    await condition(() => !this.state.child);
  }

  async launch(
    record: ClusterRecord,
    plan: Pick<OperationState, 'operation' | 'phases' | 'pacing' | 'webhooks'>,
  ): Promise<void> {
    const { state } = this;
    const { tenant, name, spec } = state;
    const { operation } = plan;
    const { id, kind, status, submittedAt, workflowId } = operation;
    state.record = record;
    state.child = operation;
    state.webhooks = plan.webhooks;
    state.recent = [...state.recent, { id, status, submittedAt }].slice(-LIMITS.remembered);
    const cluster = { id: record.id, tenant, name, core: record.core };
    const child = await startChild<(state: OperationState) => Promise<Outcome>>(kind, {
      workflowId,
      args: [{ ...plan, cluster, spec, inherited: state.unstopped }],
      parentClosePolicy: 'ABANDON',
      memo: { operation },
      typedSearchAttributes: attributes({ tenant, cluster: name, kind, status }),
      staticSummary: summaryOf(operation),
    });
    this.publish();
    void this.follow(operation, child.result());
  }

  continueAsNew(): Promise<never> {
    return makeContinueAsNewFunc({ memo: { cluster: this.published } })(this.state);
  }

  private async follow(launched: Operation, result: Promise<Outcome | null>): Promise<void> {
    const outcome = (await result.catch(() => null)) ?? (await this.endedFromOutside(this.state.child ?? launched));
    this.hear(outcome.operation);
    this.state.unstopped = outcome.unstopped;
    this.state.child = null;
  }

  /** It may have restarted just before its end, with no time to report that. */
  private async endedFromOutside(last: Operation): Promise<Outcome> {
    const { tenant, record, webhooks, unstopped } = this.state;
    const operation = terminated(last, Date.now());
    if (record && operation !== last) await broadcast({ tenant, core: record.core, webhooks }, operation);
    const tokens = [last.attempt, last.attempt + 1].map((attempt) => tokenOf({ id: last.id, attempt }));
    return { operation, unstopped: [...unstopped, ...tokens] };
  }

  private publish(): void {
    const { record } = this.state;
    if (record === this.published) return;
    const [before, after] = [this.published, record].map((each) => viewOf(each)?.status ?? ABSENT);
    if (after !== before) upsertSearchAttributes(attributes({ status: after }));
    upsertMemo({ cluster: record });
    setCurrentDetails(clusterDetailsOf(record));
    this.published = record;
  }
}
