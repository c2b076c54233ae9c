import type { Client, WorkflowHandle } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import type { Order } from '../rule/admission.js';
import { absorb, type Cluster, viewOf } from '../rule/cluster.js';
import type { Operation } from '../rule/operation.js';
import type { Policy } from '../rule/policy.js';
import { type ClusterStatus, isFinal, offersRetry } from '../rule/status.js';
import { cancelSignal, retrySignal } from '../workflows/definitions/messages.js';
import { clusterWorkflowId, operationWorkflowId } from '../workflows/definitions/names.js';
import { unavailable, unlessMissing, within } from '../temporal/calls.js';
import { Crowd } from '../fleet/crowd.js';
import { type Caller, type Fleet, type Keyed, type Known, Refused, type Waiting } from './cluster-service.js';
import { Lists } from './lists.js';
import { ping } from '../temporal/namespace.js';
import { type Found, Operations } from './operation-cache.js';
import { QUERY_LIMIT, Reads } from './reader.js';
import { SharedReads } from '../fleet/shared-reads.js';
import { operationIn } from './memo.js';
import { Submissions, WRITE_LIMIT } from './submissions.js';

/** How long one read of an operation, and one count of a tenant's clusters, serve all who ask. In milliseconds. */
const SHARED_FOR = { operation: 500, counts: 1000 };

export function createFleet({ client, policy }: { client: Client; policy: Policy }): Fleet {
  const readiness = new LRUCache<'ready', true>({
    max: 1,
    ttl: 1000,
    fetchMethod: () => ping(client).then(() => true),
  });
  const ready = async (): Promise<void> => void (await readiness.fetch('ready'));
  const reads = new Reads(client);
  const crowd = new Crowd(reads, ready);
  const lists = new Lists(client);
  const operations = new Operations(
    client,
    crowd,
    Math.ceil(Math.min(SHARED_FOR.operation, policy.pacing.pollInterval)),
  );
  const counts = new SharedReads<Record<ClusterStatus, number>>(SHARED_FOR.counts);
  const submissions = new Submissions(client, reads, policy);

  function operation({ tenant }: Caller, id: string, waiting?: Waiting): Promise<Known<Operation>> {
    const workflowId = operationWorkflowId(tenant, id);
    return (waiting ? operations.next(workflowId, waiting) : operations.recent(workflowId)).then(mustExist);
  }

  /** Writes decide on, and answer with, a read that began after them. */
  function fresh({ tenant }: Caller, id: string, patience?: number): Promise<Known<Operation>> {
    return reads.operation(operationWorkflowId(tenant, id), patience).then(mustExist);
  }

  async function lastStored(workflowId: string): Promise<Found> {
    const stored = await reads.stored(workflowId);
    return stored && operationIn(stored);
  }

  async function cluster({ tenant }: Caller, name: string): Promise<Known<Cluster>> {
    const record = await crowd.record(clusterWorkflowId(tenant, name));
    const workflowId = record?.operation?.workflowId;
    const read = workflowId ? await (record.stale ? lastStored(workflowId) : operations.recent(workflowId)) : null;
    const { stale, ...news } = read ?? {};
    const view = viewOf(record && absorb(record, read && (news as Operation)));
    if (!view) throw new Refused({ code: 'not-found', message: 'There is no such cluster.' });
    return (record?.stale ?? stale) ? { ...view, stale: true } : view;
  }

  async function submit(caller: Caller, name: string, order: Order, keyed?: Keyed): Promise<Known<Operation>> {
    const { receipt, superseded } = await submissions.submit(caller, name, order, keyed);
    if (superseded) await operations.shared.outwait();
    return 'opened' in receipt ? receipt.opened : fresh(caller, receipt.existing);
  }

  /** Temporal would keep a signal for a worker that comes back hours later, so one is sent only if a worker answers. */
  async function signal(
    caller: Caller,
    id: string,
    objection: (current: Operation) => string | false,
    send: (handle: WorkflowHandle, current: Operation) => Promise<void>,
  ): Promise<Known<Operation>> {
    for (;;) {
      // A write waits longer for a Temporal worker than a read does, since it has no stale answer to give.
      const current = await fresh(caller, id, QUERY_LIMIT);
      if (current.stale) throw unavailable('No Temporal worker answered.');
      const message = objection(current);
      if (message) throw new Refused({ code: 'conflict', message });
      const handle = client.workflow.getHandle(current.workflowId);
      // Null if the workflow has just closed. The next round then objects.
      const sent = await within(client, WRITE_LIMIT, () => send(handle, current)).catch(unlessMissing);
      if (sent === null) continue;
      const answer = fresh(caller, id).catch(() => ({ ...current, stale: true as const }));
      await operations.shared.outwait();
      return answer;
    }
  }

  return {
    submit,
    cluster,
    operation,
    clusters: ({ tenant }, filter) => lists.clusters(tenant, filter),
    counts: ({ tenant }, filter) => counts.take(`${tenant}/${filter.prefix ?? ''}`, () => lists.counts(tenant, filter)),
    operations: ({ tenant }, filter) => lists.operations(tenant, filter),
    retry: (caller, id, wanted) =>
      signal(
        caller,
        id,
        ({ status, attempt }) =>
          offersRetry(status)
            ? (wanted ?? attempt) !== attempt && `The operation is at attempt ${attempt}, not ${wanted}.`
            : `The operation is ${status}. Only failed and error offer retry.`,
        (handle, { attempt }) => handle.signal(retrySignal, { attempt, by: caller.by }),
      ),
    cancel: (caller, id) =>
      signal(
        caller,
        id,
        ({ status }) => isFinal(status) && `The operation is already ${status}.`,
        (handle) => handle.signal(cancelSignal, { by: caller.by }),
      ),
    ready,
    release: () => operations.release(),
  };
}

function mustExist(found: Found): Known<Operation> {
  if (!found) throw new Refused({ code: 'not-found', message: 'There is no such operation.' });
  return found;
}
