import type { SearchAttributePair } from '@temporalio/common';
import {
  CancellationScope,
  makeContinueAsNewFunc,
  proxyActivities,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { NO_ACCOUNTS, withGroup, withHold } from '../../rule/accounts.js';
import {
  applyObserved,
  applyOperation,
  type ClusterRecord,
  countedHealth,
  operationsOf,
  releaseHold,
  statusOf,
  withGroupOf,
  withOperations,
} from '../../rule/cluster.js';
import { groupIn } from '../../rule/facts.js';
import type { Step } from '../../rule/follow.js';
import { type Group, groupFrom } from '../../rule/groups.js';
import { LIMITS } from '../../rule/limits.js';
import type { ObservedState, Snapshot } from '../../rule/observed.js';
import type { Operation } from '../../rule/operation.js';
import type { ProvisionOrder } from '../../rule/orders.js';
import { hasFeature, type Indexes, type Policy } from '../../rule/policy.js';
import { type CatchUp, caughtUp } from '../../rule/recovery.js';
import { autoscaledOf, boundsOf } from '../../rule/shape.js';
import { isFinal } from '../../rule/status.js';
import { iso } from '../../rule/time.js';
import type { Activities } from '../definitions/activities.js';
import { ABSENT, attributes, ATTRIBUTES, CORE_ATTRIBUTE, HEALTH_ATTRIBUTE } from '../definitions/names.js';
import type {
  ChildrenState,
  ClusterAddress,
  ClusterSpec,
  ClusterState,
  Memo,
  SubmitRequest,
  SyncReport,
} from '../definitions/payloads.js';
import { clusterDetailsOf } from '../details.js';

/** How long each occasion waits for the core. */
export const READ_TIMEOUTS_MS = { submit: 2000, refresh: 5000, cancel: 30_000, follow: 20_000 };
/** How much longer than its read an activity may take, on a Temporal worker that is busy or has died. */
const READ_SLACK_MS = 750;

export type RecordState = Omit<ClusterState, keyof ChildrenState>;

/** Holds a cluster's record, and publishes each change to the memo, the search attributes and the web UI. */
export class ClusterManager {
  private readonly current: RecordState;
  private queue: Promise<unknown> = Promise.resolve();
  private readsInFlight = 0;
  private recoveryCount = 0;

  constructor(state: RecordState) {
    this.current = state;
    setCurrentDetails(clusterDetailsOf(state.record));
    if (workflowInfo().continuedFromExecutionRunId) this.markTask();
  }

  get state(): Readonly<RecordState> {
    return this.current;
  }

  get exists(): boolean {
    return statusOf(this.current.record) !== null;
  }

  get reading(): boolean {
    return this.readsInFlight > 0;
  }

  /** An order that finds this changed since its arrival was under way in a backup that has been restored. */
  get recoveries(): number {
    return this.recoveryCount;
  }

  get unfinished(): Operation[] {
    return this.current.record ? operationsOf(this.current.record) : [];
  }

  /** Empty unless Temporal is known to have the search attribute. */
  coreAttribute({ core }: ClusterRecord): SearchAttributePair[] {
    return this.current.indexCore ? [{ key: CORE_ATTRIBUTE, value: core }] : [];
  }

  addressOf({ id, core, externalId }: ClusterRecord): ClusterAddress {
    return { id, core, tenant: this.current.tenant, name: this.current.name, externalId };
  }

  /**
   * Gives the current workflow task a command. A replay takes a task that made none for a heartbeat if an update follows
   * at once, merges the two, and so handles their signals, updates and results in another order.
   */
  markTask(): void {
    upsertMemo({ cluster: this.current.record } satisfies Memo);
  }

  /** Runs one piece of work at a time, in order of arrival. */
  runExclusive<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.queue.then(() => CancellationScope.nonCancellable(async () => work()));
    this.queue = result.catch(() => undefined);
    return result;
  }

  /** Resolves with nothing if there is no cluster, or no Temporal worker made the read in time. */
  async readCore(limit: number): Promise<ObservedState | undefined> {
    const { record } = this.current;
    if (!record || !this.exists) return undefined;
    const { read } = proxyActivities<Activities>({
      summary: 'the real cluster',
      scheduleToCloseTimeout: limit + READ_SLACK_MS,
      retry: { maximumAttempts: 1 },
    });
    this.readsInFlight += 1;
    const observed = await CancellationScope.nonCancellable(() =>
      read(this.addressOf(record), { known: record.observed, limit }),
    ).catch(() => undefined);
    this.readsInFlight -= 1;
    if (observed && this.current.record?.id === record.id) this.recordObserved(record.id, observed);
    else this.markTask();
    return observed;
  }

  /** A read that no Temporal worker made in time has failed too, so the order does not take old counts for fresh ones. */
  recordMissedRead(at: number): void {
    if (this.exists) this.recordObserved(this.current.record?.id, { failedAt: iso(at) });
  }

  /** Anyone can send a signal from the web UI, so the report may be anything. */
  onSync(report: SyncReport | undefined): void {
    this.recordIndexes(report ?? {});
    this.recordObserved(report?.clusterId, report?.observed);
  }

  /** Ignores an update that is about a finished operation, or is older than what the cluster already knows. */
  onOperationUpdate(operation: Operation): void {
    const { current } = this;
    const known = this.unfinished.find(({ id }) => id === operation.id);
    if (!current.record || !known || !(isFinal(operation.status) || operation.revision > known.revision)) return;
    const { id, status } = operation;
    current.recent = current.recent.map((entry) => (entry.id === id ? { ...entry, status } : entry));
    this.publish(applyOperation(current.record, operation));
  }

  /** Takes what a request says about the config. A 0.1 API says nothing. */
  recordPolicy(indexes: Indexes, concurrent?: boolean): void {
    this.current.concurrent = concurrent;
    this.recordIndexes(indexes);
  }

  /** Keeps what later requests need of an accepted one: its idempotency key, and what it says of a new cluster. */
  recordRequest({ order, idempotency, ownership }: SubmitRequest, operation: string): void {
    const { current } = this;
    if (idempotency) current.receipts = [...current.receipts, { ...idempotency, operation }].slice(-LIMITS.remembered);
    if (order.kind === 'provision') Object.assign(current, { spec: specOf(order), followed: {}, ownership });
  }

  recordAdoption(record: ClusterRecord, spec: ClusterSpec, ownership: string): void {
    Object.assign(this.current, { spec, ownership });
    this.publish(record);
  }

  /** The record stays as that of a deleted cluster, so that the name's idempotency keys still hold. */
  recordForget(): void {
    const { record } = this.current;
    this.current.ownership = undefined;
    if (record) this.publish(withOperations({ ...record, stage: 'deleted', accounts: undefined }, []));
  }

  recordRecovery(): void {
    this.recoveryCount += 1;
  }

  recordCatchUp(catchUp: CatchUp, policy: Policy): void {
    const { record } = this.current;
    if (record) this.publish(caughtUp(record, catchUp, hasFeature(policy, record.core, 'groups') === true));
  }

  /** Adds a group that has appeared at the core of a cluster that Dogwatch created. */
  recordGroup(name: string): void {
    const { record } = this.current;
    if (!record || record.groups.some((group) => group.name === name)) return;
    this.publish({ ...record, groups: [...record.groups, groupFrom(name, groupIn(record.observed?.snapshot, name))] });
  }

  recordStep({ group, provisioned, version }: Step): void {
    const { record } = this.current;
    if (!record) return;
    const accounted = { ...(provisioned !== undefined && { provisioned }), ...(version && { version }) };
    const accounts = { ...NO_ACCOUNTS, ...record.accounts, ...accounted };
    this.publish({
      ...record,
      accounts: group ? withGroup(accounts, group.name, group.size, group.abandoned) : accounts,
    });
  }

  recordNeverMade(names: string[]): void {
    const { record } = this.current;
    if (!record || names.length === 0) return;
    this.publish({ ...record, groups: record.groups.filter(({ name }) => !names.includes(name)) });
  }

  /** Only for histories without the patch `additions-await-stop`, where any next reading may drop the group. */
  recordAdditionStopped(name: string | undefined): void {
    const { record } = this.current;
    if (!record?.groups.some((group) => group.name === name && group.stopping)) return;
    const groups = record.groups.map((group) => (group.name === name ? { ...group, stopping: undefined } : group));
    this.publish({ ...record, groups });
  }

  /** For an operation that did not succeed, once its workflow has closed. */
  recordHoldReleased(id: string, snapshot: Snapshot | undefined): void {
    const { record } = this.current;
    if (record?.accounts?.holds.some((hold) => hold.id === id)) this.publish(releaseHold(record, id, snapshot));
  }

  /** Called once the operation's workflow has started, so that the record names only operations that can be read. */
  recordOperation(openedOn: ClusterRecord, operation: Operation): void {
    const { current } = this;
    const { id, status, submittedAt, version, readOnly } = operation;
    const latest = withGroupOf(current.record?.id === openedOn.id ? current.record : openedOn, operation);
    const record = version && !readOnly ? { ...latest, orderedVersion: version } : latest;
    // A stalled operation is remembered however many others have come since, because its successor may keep its clock.
    current.recent = [...current.recent, { id, status, submittedAt }].filter(
      (entry, index, all) => index >= all.length - LIMITS.remembered || !isFinal(entry.status),
    );
    const accounts = record.accounts ?? openedOn.accounts;
    const held = accounts ? { ...record, accounts: withHold(accounts, operation) } : record;
    this.publish(withOperations(held, [...operationsOf(record), operation]));
  }

  continueAsNew(children: ChildrenState): Promise<never> {
    const state: ClusterState = { ...this.current, ...children };
    return makeContinueAsNewFunc({ memo: { cluster: state.record } satisfies Memo })(state);
  }

  private recordIndexes({ indexHealth, indexCore }: Indexes): void {
    if (indexHealth === true) this.current.indexHealth = true;
    if (indexCore === true) this.current.indexCore = true;
  }

  private recordObserved(clusterId: string | undefined, observed: ObservedState | undefined): void {
    const { record } = this.current;
    if (record && record.id === clusterId && observed) this.publish(applyObserved(record, observed));
  }

  private publish(next: ClusterRecord): void {
    const record = withOperations(next, operationsOf(next).map(abridged));
    this.current.record = record;
    const indexed = workflowInfo().typedSearchAttributes;
    const [status, health] = [statusOf(record) ?? ABSENT, countedHealth(record)];
    const changes = indexed.get(ATTRIBUTES.status) === status ? [] : attributes({ status });
    if (this.current.indexHealth && indexed.get(HEALTH_ATTRIBUTE) !== health) {
      changes.push({ key: HEALTH_ATTRIBUTE, value: health });
    }
    if (indexed.get(CORE_ATTRIBUTE) !== record.core) changes.push(...this.coreAttribute(record));
    if (changes.length > 0) upsertSearchAttributes(changes);
    upsertMemo({ cluster: record } satisfies Memo);
    setCurrentDetails(clusterDetailsOf(record));
  }
}

export function specOf({ version, parameters, groups }: ProvisionOrder): ClusterSpec {
  return { version, parameters, ...groupSpecsOf(groups) };
}

export function groupSpecsOf(groups: Group[]): Pick<ClusterSpec, 'bounds' | 'autoscaled'> {
  return { bounds: boundsOf(groups), autoscaled: autoscaledOf(groups) };
}

/** A record may hold an operation for each of many groups, so it leaves the bulky parts to the operations' own memos. */
function abridged(operation: Operation): Operation {
  const events = operation.events.map((event) => ({ ...event, reason: undefined }));
  return { ...operation, observed: undefined, events };
}
