// Lists and counts of clusters and operations. Search attributes narrow a list down, and the memos decide the rest.
import type { Client } from '@temporalio/client';
import { applyOperation, type ClusterRecord, operationsOf } from '../rule/cluster.js';
import { sum } from '../rule/facts.js';
import { ALL_TENANTS } from '../rule/limits.js';
import { type Health, HEALTHS, healthOf } from '../rule/observed.js';
import type { Operation } from '../rule/operation.js';
import type { Indexes } from '../rule/policy.js';
import { CLUSTER_STATUSES, type ClusterStatus, isFinal, type Status, STATUSES } from '../rule/status.js';
import { type Cluster, viewOf } from '../rule/view.js';
import { OPEN } from '../temporal/statuses.js';
import { Addresses } from './addresses.js';
import type { ClusterFilter, CountFilter, MaybeStale, OperationFilter, Page, Paging } from './cluster-service.js';
import { GroupedCounts } from './grouped-counts.js';
import { type Execution, operationIn, recordIn, staleIf } from './memo.js';
import { SharedAnswers } from './shared-answers.js';
import { anyOf, clusterTerms, indexedCluster, operationTerms } from './terms.js';
import { METRICS, SYNC } from './visibility-budget.js';
import { budgetOf, Visibility } from './visibility.js';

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
  /** Its workflow is paused in Temporal, so nothing changes the record. */
  paused?: boolean;
}

export class Lists {
  readonly addresses: Addresses;
  private readonly answers: SharedAnswers;
  private readonly grouped = new GroupedCounts();

  constructor(
    private readonly client: Client,
    private readonly indexes: Indexes = {},
  ) {
    this.addresses = new Addresses(client);
    this.answers = new SharedAnswers(budgetOf(client));
  }

  clusters(tenant: string, filter: Paging & ClusterFilter): Promise<Page<MaybeStale<Cluster>>> {
    const { core, health } = filter;
    const indexed = (core ?? health) && indexedCluster(filter, this.indexes);
    const terms = clusterTerms(tenant, filter);
    if (indexed) terms.push(anyOf([indexed.matching.join(' AND '), indexed.undecided]));
    const select = (executions: Execution[]): Promise<(Cluster | null)[]> =>
      this.selectClusters(tenant, executions, filter);
    return this.answers.get(['clusters', tenant, filter], () =>
      this.visibility(tenant).search({ terms, select, selectsBy: [core, health] }, filter),
    );
  }

  operations(tenant: string, filter: Paging & OperationFilter): Promise<Page<MaybeStale<Operation>>> {
    const { core, since, until } = filter;
    const terms = operationTerms(tenant, filter, this.indexes);
    const select = async (executions: Execution[]): Promise<(Operation | null)[]> => {
      const operations = executions.map((execution) => operationWithin(execution, filter));
      return core === undefined ? operations : this.onCore(operations, core);
    };
    return this.answers.get(['operations', tenant, filter], () =>
      this.visibility(tenant).search({ terms, select, selectsBy: [core, since, until] }, filter),
    );
  }

  counts(tenant: string, filter: CountFilter): Promise<Counts> {
    const terms = clusterTerms(tenant, filter);
    return this.answers.get(['counts', tenant, filter], () =>
      (filter.core ?? filter.health)
        ? this.countSelected(tenant, filter)
        : this.grouped.read(this.visibility(tenant), { terms, by: 'status', values: CLUSTER_STATUSES }),
    );
  }

  /** For the metrics, across all tenants. */
  unfinishedByStatus(): Promise<Partial<Record<Status, number>>> {
    const terms = [...operationTerms(ALL_TENANTS, {}), OPEN];
    const values = STATUSES.filter((status) => !isFinal(status));
    return this.answers.get(['unfinished'], () =>
      this.grouped.read(this.visibility(METRICS), { terms, by: 'status', values }),
    );
  }

  /** For the metrics, across all tenants. */
  clustersByHealth(): Promise<Record<Health, number>> {
    const [visibility, terms] = [this.visibility(METRICS), clusterTerms(ALL_TENANTS)];
    const values = HEALTHS.filter((health) => health !== 'unknown');
    return this.answers.get(['healths'], async () => {
      const known = await this.grouped.read(visibility, { terms, by: 'health', values });
      // A cluster that has never been read has no health in Temporal, so `unknown` is what the others leave.
      const unknown = (await visibility.count(terms)) - sum(Object.values(known));
      return { ...known, unknown: Math.max(0, unknown) };
    });
  }

  /** Across all tenants. */
  countClusters(): Promise<number> {
    return this.visibility(SYNC).count(clusterTerms(ALL_TENANTS));
  }

  /** Across all tenants. */
  async *allClusters(): AsyncGenerator<ListedCluster> {
    for await (const page of this.visibility(SYNC).pages(clusterTerms(ALL_TENANTS))) yield* page.flatMap(listedCluster);
  }

  /** Each operation has its `core`, also if it finished under 0.1. */
  async *allOperations(tenant: string, period: Pick<OperationFilter, 'since'>): AsyncGenerator<Operation> {
    for await (const page of this.visibility(tenant).pages(operationTerms(tenant, period))) {
      const operations = page.flatMap((execution) => operationWithin(execution, period) ?? []);
      yield* await Promise.all(operations.map((operation) => this.withCore(operation)));
    }
  }

  private visibility(caller: string): Visibility {
    return new Visibility(this.client, caller);
  }

  private async countSelected(tenant: string, filter: CountFilter): Promise<Counts> {
    const terms = clusterTerms(tenant, filter);
    const indexed = indexedCluster(filter, this.indexes);
    const counts = Object.fromEntries(CLUSTER_STATUSES.map((status) => [status, 0])) as Counts;
    if (indexed) counts.running = await this.visibility(tenant).count([...terms, ...indexed.matching]);
    for await (const page of this.visibility(tenant).pages(indexed ? [...terms, indexed.undecided] : terms)) {
      for (const cluster of await this.selectClusters(tenant, page, filter)) if (cluster) counts[cluster.status] += 1;
    }
    return counts;
  }

  private async selectClusters(
    caller: string,
    executions: Execution[],
    { core, health }: ClusterFilter,
  ): Promise<(Cluster | null)[]> {
    const listed = executions.map((execution) =>
      listedCluster(execution).find(({ record }) => record.core === (core ?? record.core)),
    );
    // A cluster's memo has its operations' statuses, but not each step of their progress.
    const latest = await this.openOperations(
      caller,
      listed.flatMap((each) => (each ? operationsOf(each.record) : [])),
    );
    return listed.map((each) => {
      if (!each) return null;
      const { tenant, record, paused } = each;
      const newer = operationsOf(record).map((known) =>
        latest.find(({ id, status }) => id === known.id && status === known.status),
      );
      const view = viewOf(
        newer.map((one) => one && { ...one, stale: undefined }).reduce(applyOperation, record),
        tenant,
      );
      // A `running` cluster is selected by its record, as the search attribute is, so that lists and counts agree.
      const selectedBy = view?.status === 'running' ? healthOf(record.observed) : view?.health;
      if (!view || selectedBy !== (health ?? selectedBy)) return null;
      return staleIf(paused || newer.some((one) => one?.stale), view);
    });
  }

  private async openOperations(caller: string, known: Operation[]): Promise<MaybeStale<Operation>[]> {
    const operations: Operation[] = [];
    for (let first = 0; first < known.length; first += MAX_IDS_IN_QUERY) {
      const ids = known.slice(first, first + MAX_IDS_IN_QUERY).map(({ workflowId }) => `'${workflowId}'`);
      const { items } = await this.visibility(caller).page([OPEN, `WorkflowId IN (${ids.join(', ')})`], {
        limit: ids.length,
      });
      for (const execution of items) {
        const operation = operationIn(execution);
        if (operation) operations.push(staleIf(execution.paused, operation));
      }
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
  return record && tenant ? [{ tenant, record, indexed, paused: execution.paused }] : [];
}

/** An operation that finished under 0.1 does not name its tenant, which a list of all tenants has to show. */
function operationWithin(
  execution: Execution,
  { since = -Infinity, until = Infinity }: OperationFilter,
): Operation | null {
  const operation = operationIn(execution);
  const submitted = Date.parse(operation?.submittedAt ?? '');
  return operation && submitted >= since && submitted < until
    ? staleIf(execution.paused, { ...operation, tenant: execution.attributes.tenant })
    : null;
}
