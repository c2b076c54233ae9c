// Lists and counts of clusters and operations. Search attributes narrow a list down, and the memos decide the rest.
import type { Client } from '@temporalio/client';
import { applyOperation, type ClusterRecord, operationsOf, statusOf } from '../rule/cluster.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { type Health, healthOf } from '../rule/observed.js';
import type { Operation } from '../rule/operation.js';
import type { Indexes } from '../rule/policy.js';
import { CLUSTER_STATUSES, type ClusterStatus, type Status } from '../rule/status.js';
import { type Cluster, viewOf } from '../rule/view.js';
import { HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import { Addresses } from './addresses.js';
import type { ClusterFilter, CountFilter, OperationFilter, Page, Paging } from './cluster-service.js';
import { type Execution, operationIn, recordIn } from './memo.js';
import { anyOf, clusterTerms, indexedCluster, OPEN, operationTerms, STATUS } from './terms.js';
import { label, Visibility } from './visibility.js';

const MAX_COUNTED_LOCALLY = 50;
/** How many workflow ids one visibility query names. */
const MAX_IDS_IN_QUERY = 100;

type Counts = Record<ClusterStatus, number>;

export interface ListedCluster {
  tenant: string;
  record: ClusterRecord;
  /** Which of the optional search attributes its workflow has. */
  indexed: Indexes;
  /** Its workflow has work waiting, which the record does not show yet. A list cannot tell. */
  taskPending?: boolean;
}

export class Lists {
  readonly addresses: Addresses;
  private readonly visibility: Visibility;

  constructor(
    client: Client,
    private readonly indexes: Indexes = {},
  ) {
    this.addresses = new Addresses(client);
    this.visibility = new Visibility(client);
  }

  clusters(tenant: string, filter: Paging & ClusterFilter): Promise<Page<Cluster>> {
    const { core, health } = filter;
    const indexed = (core ?? health) && indexedCluster(filter, this.indexes);
    const terms = clusterTerms(tenant, filter);
    if (indexed) terms.push(anyOf([indexed.matching.join(' AND '), indexed.undecided]));
    const select = (executions: Execution[]): Promise<(Cluster | null)[]> => this.selectClusters(executions, filter);
    return this.visibility.search({ terms, select, selectsBy: [core, health] }, filter);
  }

  operations(tenant: string, filter: Paging & OperationFilter): Promise<Page<Operation>> {
    const { core, since, until } = filter;
    const terms = operationTerms(tenant, filter, this.indexes);
    const select = async (executions: Execution[]): Promise<(Operation | null)[]> => {
      const operations = executions.map((execution) => operationWithin(execution, filter));
      return core === undefined ? operations : this.onCore(operations, core);
    };
    return this.visibility.search({ terms, select, selectsBy: [core, since, until] }, filter);
  }

  /**
   * Temporal cannot group by a custom attribute, and allows few visibility calls a second. So while few clusters have
   * a status other than `running`, they are listed in one call and counted here.
   */
  async counts(tenant: string, filter: CountFilter): Promise<Counts> {
    if (filter.core ?? filter.health) return this.countSelected(tenant, filter);
    const terms = [...clusterTerms(tenant, filter), `${STATUS} != 'running'`];
    const busy = await this.visibility.page(terms, { limit: MAX_COUNTED_LOCALLY });
    const statuses = busy.items.map((execution) => statusOf(recordIn(execution)));
    const countOf = (status: ClusterStatus): number | Promise<number> =>
      status === 'running' || busy.nextCursor
        ? this.visibility.count(clusterTerms(tenant, { ...filter, status: [status] }))
        : statuses.filter((each) => each === status).length;
    const counts = await Promise.all(CLUSTER_STATUSES.map(async (status) => [status, await countOf(status)]));
    return Object.fromEntries(counts) as Counts;
  }

  /** Across all tenants. */
  countUnfinished(status: Status): Promise<number> {
    return this.visibility.count([...operationTerms(ALL_TENANTS, {}), OPEN, `${STATUS} = ${label(status)}`]);
  }

  /** Across all tenants. */
  countClusters(health?: Health): Promise<number> {
    const terms = clusterTerms(ALL_TENANTS);
    return this.visibility.count(health ? [...terms, `${HEALTH_ATTRIBUTE.name} = ${label(health)}`] : terms);
  }

  /** Across all tenants. */
  async *allClusters(): AsyncGenerator<ListedCluster> {
    for await (const page of this.visibility.pages(clusterTerms(ALL_TENANTS))) yield* page.flatMap(listedCluster);
  }

  /** Each operation has its `core`, also if it finished under 0.1. */
  async *allOperations(tenant: string, period: Pick<OperationFilter, 'since'>): AsyncGenerator<Operation> {
    for await (const page of this.visibility.pages(operationTerms(tenant, period))) {
      const operations = page.flatMap((execution) => operationWithin(execution, period) ?? []);
      yield* await Promise.all(operations.map((operation) => this.withCore(operation)));
    }
  }

  private async countSelected(tenant: string, filter: CountFilter): Promise<Counts> {
    const terms = clusterTerms(tenant, filter);
    const indexed = indexedCluster(filter, this.indexes);
    const counts = Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, 0])) as Counts;
    if (indexed) counts.running = await this.visibility.count([...terms, ...indexed.matching]);
    for await (const page of this.visibility.pages(indexed ? [...terms, indexed.undecided] : terms)) {
      for (const cluster of await this.selectClusters(page, filter)) if (cluster) counts[cluster.status] += 1;
    }
    return counts;
  }

  private async selectClusters(executions: Execution[], { core, health }: ClusterFilter): Promise<(Cluster | null)[]> {
    const listed = executions.map((execution) =>
      listedCluster(execution).find(({ record }) => record.core === (core ?? record.core)),
    );
    // A cluster's memo has its operations' statuses, but not each step of their progress.
    const latest = await this.openOperations(listed.flatMap((each) => (each ? operationsOf(each.record) : [])));
    return listed.map((each) => {
      if (!each) return null;
      const { tenant, record } = each;
      const newer = operationsOf(record).map((known) =>
        latest.find(({ id, status }) => id === known.id && status === known.status),
      );
      const view = viewOf(newer.reduce(applyOperation, record), tenant);
      // A `running` cluster is selected by its record, as the search attribute is, so that lists and counts agree.
      const selectedBy = view?.status === 'running' ? healthOf(record.observed) : view?.health;
      return selectedBy === (health ?? selectedBy) ? view : null;
    });
  }

  private async openOperations(known: Operation[]): Promise<Operation[]> {
    const operations: Operation[] = [];
    for (let first = 0; first < known.length; first += MAX_IDS_IN_QUERY) {
      const ids = known.slice(first, first + MAX_IDS_IN_QUERY).map(({ workflowId }) => `'${workflowId}'`);
      const { items } = await this.visibility.page([OPEN, `WorkflowId IN (${ids.join(', ')})`], { limit: ids.length });
      operations.push(...items.flatMap((execution) => operationIn(execution) ?? []));
    }
    return operations;
  }

  private async onCore(operations: (Operation | null)[], core: string): Promise<(Operation | null)[]> {
    const named = await Promise.all(operations.map(async (operation) => operation && this.withCore(operation)));
    return named.map((operation) => (operation?.core === core ? operation : null));
  }

  private async withCore(operation: Operation): Promise<Operation> {
    return operation.core ? operation : { ...operation, core: (await this.addresses.of(operation.workflowId))?.core };
  }
}

export function listedCluster(execution: Execution): ListedCluster[] {
  const [record, { tenant, health, core }] = [recordIn(execution), execution.attributes];
  const indexed = { indexHealth: health !== undefined, indexCore: core !== undefined };
  return record && tenant ? [{ tenant, record, indexed }] : [];
}

/** An operation that finished under 0.1 does not name its tenant, which a list of all tenants has to show. */
function operationWithin(
  execution: Execution,
  { since = -Infinity, until = Infinity }: OperationFilter,
): Operation | null {
  const operation = operationIn(execution);
  const submitted = Date.parse(operation?.submittedAt ?? '');
  return operation && submitted >= since && submitted < until
    ? { ...operation, tenant: execution.attributes.tenant }
    : null;
}
