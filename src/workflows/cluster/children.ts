// A cluster's open operation workflows, and the attempts that may still run on each group.
import { condition, getExternalWorkflowHandle, patched, proxyActivities, startChild } from '@temporalio/workflow';
import type { ClusterRecord } from '../../rule/cluster.js';
import { type Admitted, blockedRetry } from '../../rule/conflicts.js';
import { type Author, groupOf, isWriting, type Operation, ownTokens, terminated } from '../../rule/operation.js';
import type { Activities } from '../definitions/activities.js';
import { dismissSignal, displaceSignal, retrySignal, supersedeSignal } from '../definitions/messages.js';
import { attributes } from '../definitions/names.js';
import type {
  Child,
  ChildrenState,
  Claim,
  ClusterRecovery,
  Dismissal,
  Memo,
  OperationState,
  Outcome,
} from '../definitions/payloads.js';
import { summaryOf } from '../details.js';
import { broadcast } from '../events.js';
import { unstoppedAfterTermination } from '../operation/fencing.js';
import { type ClusterManager, READ_TIMEOUTS_MS } from './manager.js';
import { releaseOwnership } from './ownership.js';

// This activity mostly waits, but the cluster's next start depends on it, so it must not queue behind watches.
const { awaitOutcome } = proxyActivities<Activities>({
  summary: 'wait for an open operation',
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '30 seconds',
  retry: { maximumInterval: '5 seconds' },
});

/**
 * One step below the default, which clusters have. When many deadlines fall together, an order's workflow tasks then
 * go ahead of theirs. A Temporal server without priorities ignores this.
 */
const OPERATION_PRIORITY = { priorityKey: 4 };

export class Children {
  private readonly open: Map<string, Child>;
  /** Each unstopped token with its group, which is undefined if the attempt may touch any group. */
  private readonly unstopped: Map<string, string | undefined>;
  /** The id of the operation whose workflow is being started. */
  private starting?: string;

  constructor(
    { children, unstopped, tokenGroups }: ChildrenState,
    private readonly manager: ClusterManager,
  ) {
    this.open = new Map(children.map((child) => [child.id, child]));
    this.unstopped = new Map(unstopped.map((token) => [token, tokenGroups[token]]));
    for (const child of children) void this.awaitChild(child, awaitOutcome(child.workflowId));
  }

  get state(): ChildrenState {
    const grouped = [...this.unstopped].flatMap(([token, group]): [string, string][] =>
      group ? [[token, group]] : [],
    );
    const unstopped = [...this.unstopped.keys()];
    return { children: [...this.open.values()], unstopped, tokenGroups: Object.fromEntries(grouped) };
  }

  get anyOpen(): boolean {
    return this.open.size > 0;
  }

  /** A first report can arrive together with the news that its workflow has started. */
  async onReport(operation: Operation | undefined): Promise<void> {
    if (!operation?.id) return;
    if (operation.id === this.starting) await condition(() => operation.id !== this.starting);
    this.onOperationUpdate(operation);
  }

  onOperationUpdate(operation: Operation): void {
    const child = this.open.get(operation.id);
    if (!child) return;
    if (operation.attempt > child.attempt) child.attempt = operation.attempt;
    this.manager.onOperationUpdate(operation);
  }

  /** Once a claim is granted, the record shows the operation as retrying, and so it is in the way of the others. */
  claim(operation: Operation): Claim {
    this.onOperationUpdate(operation);
    const { concurrent } = this.manager.state;
    // An operation that has only followed so far inherited no token when it opened.
    if (concurrent && !operation.readOnly) return { tokens: [] };
    const blocked = blockedRetry(operation.id, this.manager.unfinished, concurrent);
    if (blocked) return { tokens: [], refusal: { code: 'blocked', message: blocked.message } };
    return { tokens: this.tokensInTheWay(operation) };
  }

  /** Returns, with whether it changed any, once no operation that is in the plan's way can start an attempt. */
  async makeWay(admitted: Admitted, successor: string, author: Author): Promise<boolean> {
    const { plan, supersedes = [], displaces = [], spares = [] } = admitted;
    const group = groupOf(plan);
    const children = [...this.open.values()].filter(({ id }) => !spares.includes(id));
    const superseded = children.filter((child) => overlap(child.group, group) || supersedes.includes(child.id));
    const displaced = children.filter(({ id }) => displaces.includes(id));
    const signals = [
      ...superseded.map((child) =>
        getExternalWorkflowHandle(child.workflowId).signal(supersedeSignal, { successor, ...author }),
      ),
      ...displaced.map((child) =>
        getExternalWorkflowHandle(child.workflowId).signal(displaceSignal, { successor, ...author }),
      ),
    ];
    if (signals.length === 0) return false;
    const changes = this.manager.unfinished.some(({ id }) =>
      [...superseded, ...displaced].some((each) => each.id === id),
    );
    // A signal fails if its workflow has just closed. The outcome is then on the way.
    await Promise.allSettled(signals);
    this.manager.markTask();
    const stillWrites = (operation: Operation): boolean => displaces.includes(operation.id) && isWriting(operation);
    await condition(
      () => !superseded.some(({ id }) => this.open.has(id)) && !this.manager.unfinished.some(stillWrites),
    );
    return changes;
  }

  /** Returns once none of these operations is unfinished. Their workflows stay open while they stop their attempts. */
  async dismiss(operations: Operation[], dismissal: Dismissal): Promise<void> {
    if (operations.length === 0) return;
    const handles = operations.map(({ workflowId }) => getExternalWorkflowHandle(workflowId));
    await Promise.allSettled(handles.map((handle) => handle.signal(dismissSignal, dismissal)));
    this.manager.markTask();
    await condition(() => !this.manager.unfinished.some(({ id }) => operations.some((each) => each.id === id)));
  }

  async retry({ workflowId, attempt }: Operation): Promise<void> {
    await Promise.allSettled([getExternalWorkflowHandle(workflowId).signal(retrySignal, { attempt })]);
  }

  /** Lets go of the last cluster's workflows and tokens, which must not be handed to another cluster of this name. */
  startOver(unstopped: string[]): void {
    this.open.clear();
    this.unstopped.clear();
    for (const token of unstopped) this.unstopped.set(token, undefined);
  }

  /** After a restore, no open operation stops an attempt any more, so every token is left to the next order. */
  recover(attempts: ClusterRecovery['attempts']): void {
    for (const child of this.open.values()) {
      for (const token of child.inherited) if (!this.unstopped.has(token)) this.unstopped.set(token, undefined);
      Object.assign(child, { inherited: [], readOnly: true });
    }
    for (const { token, group } of attempts) if (!this.unstopped.has(token)) this.unstopped.set(token, group);
  }

  /** Changes nothing unless the workflow starts. */
  async start(record: ClusterRecord, input: Omit<OperationState, 'inherited' | 'cluster'>): Promise<void> {
    const { operation, webhooks, restartWrites } = input;
    const { id, kind, status, workflowId, attempt } = operation;
    const cluster = this.manager.addressOf(record);
    const inherited = operation.readOnly ? [] : this.tokensInTheWay(operation);
    this.starting = id;
    try {
      const handle = await startChild<(state: OperationState) => Promise<Outcome>>(kind, {
        workflowId,
        args: [{ ...input, cluster, inherited }],
        parentClosePolicy: 'ABANDON',
        priority: OPERATION_PRIORITY,
        memo: { operation } satisfies Memo,
        typedSearchAttributes: [
          ...attributes({ tenant: cluster.tenant, cluster: cluster.name, kind, status }),
          ...this.manager.coreAttribute(record),
        ],
        staticSummary: summaryOf(operation),
      });
      const readOnly = operation.readOnly && !restartWrites;
      const child = { id, workflowId, group: groupOf(operation), attempt, inherited, webhooks, readOnly };
      this.open.set(id, child);
      this.manager.recordOperation(record, operation);
      void this.awaitChild(child, handle.result());
    } finally {
      this.starting = undefined;
    }
  }

  /** Without `concurrent-groups`, every other attempt is in the way, also that of a stalled operation on another group. */
  private tokensInTheWay(operation: Operation): string[] {
    const group = this.manager.state.concurrent ? groupOf(operation) : undefined;
    const left = [...this.unstopped].filter(([, other]) => overlap(other, group)).map(([token]) => token);
    const siblings = [...this.open.values()].filter(
      (child) => child.id !== operation.id && overlap(child.group, group),
    );
    return [...new Set([...left, ...siblings.flatMap(ownTokens)])];
  }

  private async awaitChild(child: Child, result: Promise<Outcome | null>): Promise<void> {
    const outcome = await result.catch(() => null);
    if (!this.manager.unfinished.some(({ id }) => id === child.id)) this.manager.markTask();
    if (!this.open.has(child.id)) return;
    const operation = outcome?.operation ?? (await this.onTerminated(child));
    const unstopped = outcome?.unstopped ?? unstoppedAfterTermination(child, child.inherited);
    if (operation) this.onOperationUpdate(operation);
    this.recordUnstopped(child, unstopped);
    this.open.delete(child.id);
    return this.afterClose(child, !outcome || operation?.events.at(-1)?.cause === 'canceled');
  }

  /** Nothing says how far a canceled attempt got, so the core is read. */
  private async afterClose(child: Child, canceled: boolean): Promise<void> {
    const { record, ownership } = this.manager.state;
    if (record?.stage === 'deleted' && ownership) await releaseOwnership(ownership, { clusterId: record.id });
    const stopped = this.additionsToCheckAfter(child);
    const read = canceled || stopped.length > 0 ? this.manager.readCore(READ_TIMEOUTS_MS.cancel) : undefined;
    const observed = canceled ? await read : record?.observed;
    this.manager.recordHoldReleased(child.id, observed?.snapshot);
    // Only a reading from after the stop shows that a group was never made. Without one, the next close reads again.
    if (stopped.length === 0 || !(await read)?.snapshot) return;
    this.manager.recordNeverMade(stopped.filter((name) => this.stoppedAdditions.includes(name)));
  }

  private additionsToCheckAfter(child: Child): string[] {
    const anyStopping = this.manager.state.record?.groups.some(({ stopping }) => stopping);
    if (anyStopping && patched('additions-await-stop')) return this.stoppedAdditions;
    this.manager.recordAdditionStopped(child.group);
    return [];
  }

  /** The groups whose addition was canceled or superseded, and which no attempt can make any more. */
  private get stoppedAdditions(): string[] {
    const mayBeMade = (name: string): boolean =>
      [...this.unstopped.values()].some((group) => overlap(group, name)) ||
      [...this.open.values()].some(({ group }) => group === name);
    const groups = this.manager.state.record?.groups ?? [];
    return groups.flatMap(({ name, stopping }) => (stopping && !mayBeMade(name) ? name : []));
  }

  private recordUnstopped(child: Child, unstopped: string[]): void {
    for (const token of child.inherited) if (!unstopped.includes(token)) this.unstopped.delete(token);
    for (const token of unstopped) {
      // An inherited token that is not listed yet was an open sibling's, and its group is no longer known.
      if (!this.unstopped.has(token))
        this.unstopped.set(token, child.inherited.includes(token) ? undefined : child.group);
    }
  }

  /** A terminated workflow has no result and cannot broadcast its last event, so the cluster workflow does both. */
  private async onTerminated({ id, webhooks }: Child): Promise<Operation | undefined> {
    const { tenant, record } = this.manager.state;
    const last = this.manager.unfinished.find((operation) => operation.id === id);
    if (!record || !last) return undefined;
    const operation = terminated(last, Date.now());
    await broadcast({ tenant, core: record.core, webhooks }, operation);
    return operation;
  }
}

/** Undefined stands for the whole cluster. */
function overlap(a: string | undefined, b: string | undefined): boolean {
  return a === undefined || b === undefined || a === b;
}
