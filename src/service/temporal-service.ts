// The ClusterService on Temporal.
import type { Client, WorkflowHandle } from '@temporalio/client';
import { SingleFlight } from '../concurrency/single-flight.js';
import { applyOperation, operationsOf } from '../rule/cluster.js';
import { blockedRetry } from '../rule/conflicts.js';
import { authorOf, groupOf, isMigrated, type Operation } from '../rule/operation.js';
import type { Order } from '../rule/orders.js';
import { hasFeature, type Policy } from '../rule/policy.js';
import { type Refusal, Refused } from '../rule/refusal.js';
import { isFinal, offersRetry } from '../rule/status.js';
import { type Cluster, viewOf, withActionsOfCore } from '../rule/view.js';
import { nullIfNotFound, unavailable, withDeadline } from '../temporal/calls.js';
import { cancelSignal, retrySignal } from '../workflows/definitions/messages.js';
import { clusterWorkflowId, operationWorkflowId } from '../workflows/definitions/names.js';
import { Adoptions } from './adoptions.js';
import type { Caller, ClusterService, Keyed, MaybeStale, WaitOptions } from './cluster-service.js';
import { cachedCounts } from './counts.js';
import { expiredOperation } from './expired.js';
import { Lists } from './lists.js';
import { operationIn } from './memo.js';
import { type Found, OperationCache } from './operation-cache.js';
import { CLUSTER, OPERATION, QUERY_TIMEOUT_MS, WorkflowReader } from './reader.js';
import { Reports } from './report.js';
import { Submissions, WRITE_TIMEOUT_MS } from './submissions.js';
import { readSyncStatus } from './sync-status.js';
import { inDoubt } from './write-queue.js';

const OPERATION_TTL_MS = 500;

export function createClusterService({ client, policy }: { client: Client; policy: Policy }): ClusterService {
  const reader = new WorkflowReader(client);
  const lists = new Lists(client, policy);
  const reports = new Reports(client, lists);
  const submissions = new Submissions(client, reader, policy);
  const adoptions = new Adoptions(client, reader, submissions);
  const operations = new OperationCache(
    client,
    (workflowId) => reader.read(workflowId, OPERATION),
    Math.ceil(Math.min(OPERATION_TTL_MS, policy.pacing.pollInterval)),
    policy.pacing.pollInterval,
  );
  const offered = (view: MaybeStale<Cluster>): MaybeStale<Cluster> => withActionsOfCore(view, policy);
  const refreshes = new SingleFlight<void>();
  const counts = cachedCounts(lists);

  function operation({ tenant }: Caller, id: string, wait?: WaitOptions): Promise<MaybeStale<Operation>> {
    const workflowId = operationWorkflowId(tenant, id);
    return (wait ? operations.waitForChange(workflowId, wait) : operations.get(workflowId)).then(mustExist);
  }

  /** A write decides on, and answers with, a query that began after the write arrived. */
  function queryOperation({ tenant }: Caller, id: string, timeoutMs?: number): Promise<MaybeStale<Operation>> {
    return reader.query(operationWorkflowId(tenant, id), OPERATION, timeoutMs).then(mustExist);
  }

  async function cluster({ tenant }: Caller, name: string): Promise<MaybeStale<Cluster>> {
    const record = await reader.read(clusterWorkflowId(tenant, name), CLUSTER);
    // After a stale record, the operations come straight from their memos, to avoid a second wait for a Temporal worker.
    const found = await Promise.all(
      (record ? operationsOf(record) : []).map(({ workflowId }) =>
        record?.stale ? operationInMemo(workflowId) : operations.get(workflowId),
      ),
    );
    const latest = found.map((each) => each && { ...each, stale: undefined });
    const view = viewOf(record && latest.reduce(applyOperation, record), tenant);
    if (!view) throw new Refused({ code: 'not-found', message: 'There is no such cluster.' });
    return offered([record, ...found].some((each) => each?.stale) ? { ...view, stale: true } : view);
  }

  async function refresh(caller: Caller, name: string): Promise<MaybeStale<Cluster>> {
    await refreshes.run(clusterWorkflowId(caller.tenant, name), () => submissions.refresh(caller.tenant, name));
    return afterWrite(cluster(caller, name));
  }

  async function operationInMemo(workflowId: string): Promise<Found> {
    const execution = await reader.describe(workflowId);
    return execution && operationIn(execution);
  }

  async function submit(caller: Caller, name: string, order: Order, keyed?: Keyed): Promise<MaybeStale<Operation>> {
    const { receipt, superseded } = await submissions.submit(caller, name, order, keyed);
    if (superseded) await operations.waitForExpiry();
    return 'opened' in receipt ? receipt.opened : afterWrite(earlierOperation(caller, name, receipt.existing, order));
  }

  async function earlierOperation(
    { tenant }: Caller,
    name: string,
    id: string,
    order: Order,
  ): Promise<MaybeStale<Operation>> {
    const found = await reader.query(operationWorkflowId(tenant, id), OPERATION);
    return found ?? expiredOperation(client, { tenant, name, id }, order);
  }

  /** Temporal would keep a signal for a worker that comes back hours later, so it is sent only if a worker answers. */
  async function signal(
    caller: Caller,
    id: string,
    conflictWith: (current: Operation) => Refusal | null | Promise<Refusal | null>,
    send: (handle: WorkflowHandle, current: Operation) => Promise<void>,
  ): Promise<MaybeStale<Operation>> {
    const workflowId = operationWorkflowId(caller.tenant, id);
    const handle = client.workflow.getHandle(workflowId);
    const { answer, expiry } = await submissions.queue.run({ ...caller, workflowId }, async (turn) => {
      for (;;) {
        // A write waits longer for a Temporal worker than a read does, because it has no stale answer to give.
        const current = await queryOperation(caller, id, QUERY_TIMEOUT_MS);
        if (current.stale) throw unavailable('No Temporal worker answered, or the workflow is paused in Temporal.');
        const refusal = await conflictWith(current);
        if (refusal) throw new Refused(refusal);
        turn.mayHaveApplied = true;
        const sent = await withDeadline(client, WRITE_TIMEOUT_MS, () => send(handle, current)).catch(nullIfNotFound);
        // The workflow has just closed, so the next pass reports the conflict.
        if (sent === null) continue;
        const expiry = operations.waitForExpiry();
        return { expiry, answer: await queryOperation(caller, id).catch(() => ({ ...current, stale: true as const })) };
      }
    });
    await expiry;
    return answer;
  }

  async function conflictWithRetry(caller: Caller, current: Operation, wanted?: number): Promise<Refusal | null> {
    const { id, status, attempt, core = '' } = current;
    if (!offersRetry(status)) return conflict(`The operation is ${status}. Only failed and error offer retry.`);
    if ((wanted ?? attempt) !== attempt) return conflict(`The operation is at attempt ${attempt}, not ${wanted}.`);
    if (!isMigrated(current)) return migrate(caller, current);
    if (!groupOf(current) || current.readOnly || hasFeature(policy, core, 'concurrent-groups')) return null;
    // The cluster workflow has the last word, when the operation claims it. Asking here gives the caller a 409.
    const record = await reader.query(clusterWorkflowId(caller.tenant, current.cluster), CLUSTER);
    const others = (record ? operationsOf(record) : []).filter((other) => other.id !== id);
    return blockedRetry(id, await Promise.all(others.map((other) => queryOperation(caller, other.id))));
  }

  /** 0.1's retry trusts the record, so an operation that 0.1 opened is migrated before it is retried. */
  async function migrate(caller: Caller, { id, cluster: name }: Operation): Promise<null> {
    const end = Date.now() + QUERY_TIMEOUT_MS;
    while (await submissions.migrate(caller.tenant, name)) {
      const current = await queryOperation(caller, id);
      if (isMigrated(current) || isFinal(current.status)) break;
      const record = await reader.query(clusterWorkflowId(caller.tenant, name), CLUSTER);
      // If its cluster workflow was terminated and the name was used again, nothing can migrate the operation.
      if (!record || !operationsOf(record).some((each) => each.id === id)) break;
      if (Date.now() > end) throw unavailable('The operation is still being migrated.');
    }
    return null;
  }

  return {
    submit,
    cluster,
    refresh,
    operation,
    adopt: (caller, name, found) => adoptions.adopt(caller, name, found).then(() => afterWrite(cluster(caller, name))),
    forget: (caller, name) => adoptions.forget(caller, name).then(() => operations.waitForExpiry()),
    clusters: ({ tenant }, filter) =>
      lists.clusters(tenant, filter).then((page) => ({ ...page, items: page.items.map(offered) })),
    counts: ({ tenant }, filter) => counts(tenant, filter),
    operations: ({ tenant }, filter) => lists.operations(tenant, filter),
    report: ({ tenant }, period) => reports.of(tenant, period),
    addressOf: ({ tenant }, id) => lists.addresses.of(operationWorkflowId(tenant, id)).then(mustExist),
    async run({ tenant }, id) {
      const workflowId = operationWorkflowId(tenant, id);
      return { workflowId, runId: mustExist((await reader.describe(workflowId))?.runId) };
    },
    retry: (caller, id, wanted) =>
      signal(
        caller,
        id,
        (current) => conflictWithRetry(caller, current, wanted),
        (handle, { attempt }) => handle.signal(retrySignal, { attempt, ...authorOf(caller) }),
      ),
    cancel: (caller, id) =>
      signal(
        caller,
        id,
        ({ status }) => (isFinal(status) ? conflict(`The operation is already ${status}.`) : null),
        (handle) => handle.signal(cancelSignal, authorOf(caller)),
      ),
    syncStatus: () => readSyncStatus(client),
    ready: () => reader.ready(),
    endWaits() {
      operations.endWaits();
      submissions.queue.endWaits();
    },
  };
}

/** The read that makes a write's answer can fail too, and its 503 must not say that nothing was applied. */
function afterWrite<T>(read: Promise<T>): Promise<T> {
  return read.catch((error: unknown) => {
    throw inDoubt(error);
  });
}

function conflict(message: string): Refusal {
  return { code: 'conflict', message };
}

function mustExist<T>(found: T | null | undefined): T {
  if (!found) throw new Refused({ code: 'not-found', message: 'There is no such operation.' });
  return found;
}
