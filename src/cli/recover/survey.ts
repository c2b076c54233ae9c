// What the restored database holds. It needs no Temporal worker. The visibility store may be from another instant than
// the workflows, so it only supplies ids.
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import pLimit from 'p-limit';
import pRetry from 'p-retry';
import { type ClusterRecord, operationsOf, statusOf } from '../../rule/cluster.js';
import { KINDS } from '../../rule/kinds.js';
import type { Operation } from '../../rule/operation.js';
import { isFinal } from '../../rule/status.js';
import { type Execution, executionOf } from '../../service/memo.js';
import { nullIfNotFound, unavailable, withDeadline } from '../../temporal/calls.js';
import { ATTRIBUTES, clusterWorkflowId } from '../../workflows/definitions/names.js';
import type { ClusterAddress, OperationState } from '../../workflows/definitions/payloads.js';

export const CALL_TIMEOUT_MS = 30_000;
export const MAX_CONCURRENT_CALLS = 10;
/** Each wait for a workflow may take five minutes, because every other workflow's task may come first. */
export const PATIENCE = { retries: 300, minTimeout: 100, maxTimeout: 1000 };

/** An unfinished operation: the input of its workflow's run, with the operation as it stands. */
export type OpenOperation = OperationState & { runId?: string };

/** A cluster as the backup has it. An operation can be open without a record, as a provision is at its very start. */
export interface Subject {
  address: ClusterAddress;
  record?: ClusterRecord;
  operations: OpenOperation[];
}

export interface Survey {
  subjects: Subject[];
  /** The ids of the open cluster workflows that hold no cluster. One may have had a create under way. */
  vacant: string[];
}

type Described = Execution & { taskPending: boolean; children: string[]; starting: boolean };

/** `alsoAt` holds the ids of cluster workflows that may exist although the visibility store lacks them. */
export async function survey(client: Client, alsoAt: string[]): Promise<Survey> {
  const limit = pLimit(MAX_CONCURRENT_CALLS);
  const kind = ATTRIBUTES.kind.name;
  const listed = await idsOf(client, `${kind} IN ('${KINDS.join("', '")}') AND ExecutionStatus = 'Running'`);
  const operations = new Map<string, OpenOperation | null>();
  const readOperations = (ids: string[]): Promise<unknown> =>
    Promise.all(
      ids.map((id) => limit(async () => operations.has(id) || operations.set(id, await openOperation(client, id)))),
    );
  await readOperations(listed);

  const parents = [...operations.values()].flatMap((each) => (each ? workflowIdOf(each.cluster) : []));
  const ids = [...new Set([...(await idsOf(client, `${kind} = 'cluster'`)), ...parents, ...alsoAt])];
  const clusters = await Promise.all(ids.map((id) => limit(describeWithChildren, client, id)));
  const subjects = new Map<string, Subject>();
  const open = ids.filter((_, index) => clusters[index]?.open);
  for (const { memo, attributes, children } of clusters.flatMap((each) => (each?.open ? each : []))) {
    const { cluster: record } = memo;
    const unfinished = record ? operationsOf(record).map(({ workflowId }) => workflowId) : [];
    await readOperations([...unfinished, ...children.filter((id) => id.includes(':operation:'))]);
    if (!record || !statusOf(record)) continue;
    const { id, name, core, externalId } = record;
    subjects.set(id, {
      address: { id, tenant: attributes.tenant ?? '', name, core, externalId },
      record,
      operations: [],
    });
  }
  for (const operation of [...operations.values()].filter((each) => each !== null)) {
    const subject = subjects.get(operation.cluster.id) ?? { address: operation.cluster, operations: [] };
    subjects.set(operation.cluster.id, { ...subject, operations: [...subject.operations, operation] });
  }
  const held = new Set([...subjects.values()].map(({ address }) => workflowIdOf(address)));
  return { subjects: [...subjects.values()], vacant: open.filter((id) => !held.has(id)) };
}

export function workflowIdOf({ tenant, name }: Pick<ClusterAddress, 'tenant' | 'name'>): string {
  return clusterWorkflowId(tenant, name);
}

/** Null if there is no such workflow. */
export async function describe(client: Client, workflowId: string): Promise<Described | null> {
  const handle = client.workflow.getHandle(workflowId);
  const found = await withDeadline(client, CALL_TIMEOUT_MS, () => handle.describe()).catch(nullIfNotFound);
  if (!found) return null;
  const { workflowExecutionInfo, pendingWorkflowTask, pendingChildren } = found.raw;
  const children = (pendingChildren ?? []).map((child) => child.workflowId ?? '');
  const starting = (pendingChildren ?? []).some(({ runId }) => !runId);
  return { ...executionOf(workflowExecutionInfo ?? {}), taskPending: Boolean(pendingWorkflowTask), children, starting };
}

/** Temporal starts a child that the backup has only asked for, without any worker, soon after it comes up. */
function describeWithChildren(client: Client, workflowId: string): Promise<Described | null> {
  return pRetry(async () => {
    const found = await describe(client, workflowId);
    if (found?.open && found.starting) throw unavailable(`Temporal has not started a child of ${workflowId}.`);
    return found;
  }, PATIENCE);
}

export function unfinishedIn(execution: Execution | null): Operation | undefined {
  const operation = execution?.open ? execution.memo.operation : undefined;
  return operation && !isFinal(operation.status) ? operation : undefined;
}

async function idsOf(client: Client, query: string): Promise<string[]> {
  const ids = new Set<string>();
  for await (const { workflowId } of client.workflow.list({ query, pageSize: 1000 })) ids.add(workflowId);
  return [...ids];
}

async function openOperation(client: Client, workflowId: string): Promise<OpenOperation | null> {
  const execution = await describe(client, workflowId);
  const operation = unfinishedIn(execution);
  if (!operation) return null;
  const { namespace } = client.options;
  const { runId } = execution ?? {};
  const { history } = await withDeadline(client, CALL_TIMEOUT_MS, () =>
    client.workflowService.getWorkflowExecutionHistory({
      namespace,
      execution: { workflowId, runId },
      maximumPageSize: 1,
    }),
  );
  const input = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0];
  if (!input) throw new Error(`The history of ${workflowId} has no input.`);
  return { ...defaultPayloadConverter.fromPayload<OperationState>(input), operation, runId };
}
