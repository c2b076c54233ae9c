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
import type { ClusterRecord } from '../../rule/cluster.js';
import { LIMITS } from '../../rule/limits.js';
import { type Operation, terminated } from '../../rule/operation.js';
import type { Activities } from '../definitions/activities.js';
import { supersedeSignal } from '../definitions/messages.js';
import { ABSENT, attributes } from '../definitions/names.js';
import type { ClusterStateV1, Memo, OperationState, Outcome, SubmitRequest } from '../definitions/payloads.js';
import { clusterDetailsOf, summaryOf } from '../details.js';
import { broadcast } from '../events.js';
import { unstoppedAfterTermination } from '../operation/fencing.js';
import { applyOperation, statusOf } from './record.js';

// This activity mostly waits, but the cluster's next start depends on it, so it must not queue behind watches.
const { awaitOutcome } = proxyActivities<Activities>({
  summary: 'wait for the open operation',
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '30 seconds',
  retry: { maximumInterval: '5 seconds' },
});

/** Holds a cluster's state, and keeps it in step with the workflow of the cluster's one open operation. */
export class ClusterManager {
  private publishedRecord: ClusterRecord | null;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly current: ClusterStateV1) {
    this.publishedRecord = current.record;
    setCurrentDetails(clusterDetailsOf(current.record));
    if (current.child) void this.awaitChild(current.child, awaitOutcome(current.child.workflowId));
  }

  get state(): Readonly<ClusterStateV1> {
    return this.current;
  }

  /** The record that readers see. It names an operation only once that operation can be read too. */
  get published(): ClusterRecord | null {
    return this.publishedRecord;
  }

  /** True when there is no cluster of this name, and no open operation. */
  get vacant(): boolean {
    return !this.current.child && !statusOf(this.current.record);
  }

  /** Runs one piece of work at a time, in order of arrival. */
  runExclusive<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(() => CancellationScope.nonCancellable(work));
    this.queue = result.catch(() => undefined);
    return result;
  }

  /** Ignores an update that is about another operation, or is older than what the cluster already knows. */
  onOperationUpdate(operation: Operation | undefined): void {
    const { current } = this;
    const { record, child } = current;
    if (!record || !child || operation?.id !== child.id || !(operation.revision >= child.revision)) return;
    const { id, status } = operation;
    current.child = operation;
    current.record = applyOperation(record, operation);
    current.recent = current.recent.map((entry) => (entry.id === id ? { ...entry, status } : entry));
    this.publish();
  }

  /** Keeps what later requests need of an accepted one: its idempotency key, its spec, and the size that it followed. */
  recordRequest({ order, idempotency }: SubmitRequest, operation: string): void {
    const { current } = this;
    if (idempotency) current.receipts = [...current.receipts, { ...idempotency, operation }].slice(-LIMITS.remembered);
    if (order.kind === 'provision') {
      const { version, parameters } = order;
      const groups = order.groups.filter((group) => group.autoscaled);
      const autoscaled = Object.fromEntries(groups.map(({ name, min, max }) => [name, { min, max }]));
      current.spec = { version, parameters, ...(groups.length > 0 && { autoscaled }) };
      current.followed = {};
    } else if (order.kind === 'scale' && order.observed && order.group) {
      current.followed = { ...current.followed, [order.group]: order.observed.sequence };
    }
  }

  /** Returns once no operation's workflow is open. */
  async supersede(successor: string, by?: string): Promise<void> {
    const { child } = this.current;
    if (!child) return;
    // The signal fails if the workflow has just closed. Its outcome is then on the way.
    const signal = getExternalWorkflowHandle(child.workflowId).signal(supersedeSignal, { successor, by });
    await signal.catch(() => undefined);
    await condition(() => !this.current.child);
  }

  async startOperation(
    record: ClusterRecord,
    input: Pick<OperationState, 'operation' | 'phases' | 'pacing' | 'webhooks'>,
  ): Promise<void> {
    const { current } = this;
    const { tenant, name, spec } = current;
    const { operation } = input;
    const { id, kind, status, submittedAt, workflowId } = operation;
    current.record = record;
    current.child = operation;
    current.webhooks = input.webhooks;
    current.recent = [...current.recent, { id, status, submittedAt }].slice(-LIMITS.remembered);
    const cluster = { id: record.id, tenant, name, core: record.core };
    const child = await startChild<(state: OperationState) => Promise<Outcome>>(kind, {
      workflowId,
      args: [{ ...input, cluster, spec, inherited: current.unstopped }],
      parentClosePolicy: 'ABANDON',
      memo: { operation } satisfies Memo,
      typedSearchAttributes: attributes({ tenant, cluster: name, kind, status }),
      staticSummary: summaryOf(operation),
    });
    this.publish();
    void this.awaitChild(operation, child.result());
  }

  continueAsNew(): Promise<never> {
    return makeContinueAsNewFunc({ memo: { cluster: this.published } satisfies Memo })(this.current);
  }

  private async awaitChild(started: Operation, result: Promise<Outcome | null>): Promise<void> {
    const outcome = (await result.catch(() => null)) ?? (await this.onChildTerminated(this.current.child ?? started));
    this.onOperationUpdate(outcome.operation);
    this.current.unstopped = outcome.unstopped;
    this.current.child = null;
  }

  /** A terminated workflow has no result and cannot broadcast its last event, so the cluster workflow does both. */
  private async onChildTerminated(last: Operation): Promise<Outcome> {
    const { tenant, record, webhooks, unstopped } = this.current;
    const operation = terminated(last, Date.now());
    if (record && operation !== last) await broadcast({ tenant, core: record.core, webhooks }, operation);
    return { operation, unstopped: unstoppedAfterTermination(last, unstopped) };
  }

  private publish(): void {
    const { record } = this.current;
    if (record === this.published) return;
    const [before, after] = [this.published, record].map((each) => statusOf(each) ?? ABSENT);
    if (after !== before) upsertSearchAttributes(attributes({ status: after }));
    upsertMemo({ cluster: record } satisfies Memo);
    setCurrentDetails(clusterDetailsOf(record));
    this.publishedRecord = record;
  }
}
