// Lists come from Temporal's visibility store, so they need no Temporal worker and may lag a little.
import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { applyOperation, type ClusterRecord, operationsOf, statusOf } from '../rule/cluster.js';
import { KINDS } from '../rule/kinds.js';
import { ALL_TENANTS, LABEL_PREFIX } from '../rule/limits.js';
import type { Health } from '../rule/observed.js';
import type { Operation } from '../rule/operation.js';
import { Refused } from '../rule/refusal.js';
import { CLUSTER_STATUSES, type ClusterStatus, type Status } from '../rule/status.js';
import { type Cluster, viewOf } from '../rule/view.js';
import { withDeadline } from '../temporal/calls.js';
import { ABSENT, ATTRIBUTES, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import type { ClusterFilter, Page, Paging } from './cluster-service.js';
import { type Execution, executionOf, operationIn, recordIn } from './memo.js';

const LIST_TIMEOUT_MS = 5000;
const MAX_COUNTED_LOCALLY = 50;
/** How many workflow ids one visibility query names. */
const MAX_IDS_IN_QUERY = 100;
const SYNC_PAGE_SIZE = 100;
const [TENANT, CLUSTER, KIND, STATUS] = (['tenant', 'cluster', 'kind', 'status'] as const).map(
  (name) => ATTRIBUTES[name].name,
);
const OPEN = "ExecutionStatus = 'Running'";
const OPERATIONS = `${KIND} IN (${KINDS.map(label).join(', ')})`;
const CLUSTERS = [`${KIND} = 'cluster'`, OPEN, `${STATUS} != '${ABSENT}'`];

export interface ListedCluster {
  tenant: string;
  record: ClusterRecord;
  /** Whether its workflow has the search attribute for health. */
  healthIndexed: boolean;
  /** Its workflow has work waiting, which the record does not show yet. A list cannot tell. */
  taskPending?: boolean;
}

export class Lists {
  constructor(private readonly client: Client) {}

  async clusters(tenant: string, filter: Paging & ClusterFilter): Promise<Page<Cluster>> {
    const page = await this.page(clustersOf(tenant, filter), filter);
    const listed = page.items.flatMap(listedCluster);
    const ids = listed.flatMap(({ record }) => operationsOf(record)).map(({ workflowId }) => workflowId);
    // A cluster's memo has its operations' statuses, but not each step of their progress.
    const latest = await this.openOperations(ids);
    const items = listed.flatMap(({ tenant: owner, record }) => {
      const newer = operationsOf(record).map((known) =>
        latest.find(({ id, status }) => id === known.id && status === known.status),
      );
      return viewOf(newer.reduce(applyOperation, record), owner) ?? [];
    });
    return { ...page, items };
  }

  async operations(tenant: string, filter: Paging & { cluster?: string; status?: Status }): Promise<Page<Operation>> {
    const terms = [...ofTenant(tenant), OPERATIONS];
    if (filter.cluster) terms.push(`${CLUSTER} = ${label(filter.cluster)}`);
    terms.push("ExecutionStatus != 'ContinuedAsNew'");
    if (filter.status) terms.push(operationsIn(filter.status));
    const page = await this.page(terms, filter);
    return { ...page, items: page.items.flatMap(listedOperation) };
  }

  /**
   * Temporal cannot group by a custom attribute, and allows few visibility calls a second. So while few clusters have
   * a status other than `running`, they are listed in one call and counted here.
   */
  async counts(tenant: string, { prefix }: ClusterFilter): Promise<Record<ClusterStatus, number>> {
    const busy = await this.page([...clustersOf(tenant, { prefix }), `${STATUS} != 'running'`], {
      limit: MAX_COUNTED_LOCALLY,
    });
    const statuses = busy.items.map((execution) => statusOf(recordIn(execution)));
    const countOf = (status: ClusterStatus): number | Promise<number> =>
      status === 'running' || busy.nextCursor
        ? this.count(clustersOf(tenant, { status, prefix }))
        : statuses.filter((each) => each === status).length;
    const counts = await Promise.all(CLUSTER_STATUSES.map(async (status) => [status, await countOf(status)]));
    return Object.fromEntries(counts) as Record<ClusterStatus, number>;
  }

  /** Across all tenants. */
  countUnfinished(status: Status): Promise<number> {
    return this.count([OPERATIONS, OPEN, `${STATUS} = ${label(status)}`]);
  }

  /** Across all tenants. */
  countClusters(health?: Health): Promise<number> {
    return this.count(health ? [...CLUSTERS, `${HEALTH_ATTRIBUTE.name} = ${label(health)}`] : CLUSTERS);
  }

  /** Across all tenants. Each page is fetched only when the one before it has been used. */
  async *allClusters(): AsyncGenerator<ListedCluster> {
    let cursor: string | null | undefined;
    do {
      const page: Page<Execution> = await this.page(CLUSTERS, { limit: SYNC_PAGE_SIZE, cursor: cursor ?? undefined });
      yield* page.items.flatMap(listedCluster);
      cursor = page.nextCursor;
    } while (cursor);
  }

  private async count(terms: string[]): Promise<number> {
    return (await withDeadline(this.client, LIST_TIMEOUT_MS, () => this.client.workflow.count(terms.join(' AND '))))
      .count;
  }

  private async openOperations(workflowIds: string[]): Promise<Operation[]> {
    const operations: Operation[] = [];
    for (let first = 0; first < workflowIds.length; first += MAX_IDS_IN_QUERY) {
      const ids = workflowIds.slice(first, first + MAX_IDS_IN_QUERY);
      const terms = [OPEN, `WorkflowId IN (${ids.map((id) => `'${id}'`).join(', ')})`];
      const { items } = await this.page(terms, { limit: ids.length });
      operations.push(...items.flatMap((execution) => operationIn(execution) ?? []));
    }
    return operations;
  }

  private async page(terms: string[], { limit, cursor }: Paging): Promise<Page<Execution>> {
    const { workflowService, options } = this.client;
    const query = terms.join(' AND ');
    const nextPageToken = cursor ? tokenIn(cursor, query) : undefined;
    const reply = await withDeadline(this.client, LIST_TIMEOUT_MS, () =>
      workflowService.listWorkflowExecutions({ namespace: options.namespace, query, pageSize: limit, nextPageToken }),
    );
    const items = reply.executions.map(executionOf);
    return { items, nextCursor: reply.nextPageToken.length > 0 ? cursorOf(reply.nextPageToken, query) : null };
  }
}

export function listedCluster(execution: Execution): ListedCluster[] {
  const [record, { tenant, health }] = [recordIn(execution), execution.attributes];
  return record && tenant ? [{ tenant, record, healthIndexed: health !== undefined }] : [];
}

/** An operation that finished under 0.1 does not name its tenant, which a list of all tenants has to show. */
function listedOperation(execution: Execution): Operation[] {
  const operation = operationIn(execution);
  return operation ? [{ ...operation, tenant: execution.attributes.tenant }] : [];
}

function ofTenant(tenant: string): string[] {
  return tenant === ALL_TENANTS ? [] : [`${TENANT} = ${label(tenant)}`];
}

function clustersOf(tenant: string, { status, prefix }: ClusterFilter): string[] {
  return [
    ...ofTenant(tenant),
    `${KIND} = 'cluster'`,
    OPEN,
    status ? `${STATUS} = ${label(status)}` : `${STATUS} != '${ABSENT}'`,
    ...(prefix ? [`${CLUSTER} STARTS_WITH ${label(prefix)}`] : []),
  ];
}

/** A terminated workflow keeps its last status attribute, but its operation is canceled. */
function operationsIn(status: Status): string {
  if (status === 'canceled') return `(${STATUS} = 'canceled' OR ExecutionStatus = 'Terminated')`;
  return `${STATUS} = ${label(status)} AND ExecutionStatus != 'Terminated'`;
}

/** Only the characters of DNS labels enter a visibility query, so nothing in one needs escaping. */
function label(value: string): string {
  if (!LABEL_PREFIX.test(value)) throw new Refused({ code: 'invalid', message: 'A filter must be a-z, 0-9 and "-".' });
  return `'${value}'`;
}

/** The checksum turns a mangled cursor, or one from another list, into a 400 instead of an error from Temporal. */
function cursorOf(token: Uint8Array, query: string): string {
  const checksum = createHash('sha256').update(query).update(token).digest('base64url').slice(0, 8);
  return `${checksum}${Buffer.from(token).toString('base64url')}`;
}

function tokenIn(cursor: string, query: string): Uint8Array {
  const token = Buffer.from(cursor.slice(8), 'base64url');
  if (cursorOf(token, query) === cursor) return token;
  throw new Refused({ code: 'invalid', message: 'cursor: not a nextCursor of this list with these filters' });
}
