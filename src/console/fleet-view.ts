// Reads what the fleet page shows. The API cannot sort, so a page is cut from the clusters of each status, worst first.
import { keyOf, WORST_FIRST } from '../client/display/fleet.js';
import type { Cluster, Counts, CountsQuery, Dogwatch } from '../client/index.js';
import { sum } from '../rule/facts.js';
import { DNS_LABEL, LABEL_PREFIX } from '../rule/limits.js';
import { type ClusterStatus, offersRetry } from '../rule/status.js';
import type { FleetFilter } from './address.js';

const PAGE_SIZE = 25;
const MAX_API_PAGE_SIZE = 100;
const NO_COUNTS = Object.fromEntries(WORST_FIRST.map((status) => [status, 0])) as Counts;

/** A cluster shows its worst operation's status, so these are the clusters that have an operation to retry. */
export const NEED_A_PERSON = WORST_FIRST.filter((status) => status !== 'running' && offersRetry(status));

export interface FleetView {
  /** They cover every status, whichever the filter names. */
  counts: Counts;
  clusters: Cluster[];
  /** The last page, if the filter names a page beyond it. */
  page: number;
  pages: number;
}

/** The positions that a page shows of the clusters in one status. */
interface Cut {
  status: ClusterStatus;
  from: number;
  to: number;
}

/** A page is a range of positions, and not a cursor, so that the pages always divide up the fleet as it is now. */
export async function readFleet(api: Dogwatch, filter: FleetFilter, signal: AbortSignal): Promise<FleetView> {
  const scope = scopeOf(api, filter);
  if (!scope) return { counts: NO_COUNTS, clusters: [], page: 1, pages: 1 };
  const counts = await scope.api.counts(scope.query, { signal });
  const statuses = within(filter, WORST_FIRST);
  const pages = Math.max(1, Math.ceil(countOf(counts, statuses) / PAGE_SIZE));
  const page = Math.min(filter.page, pages);
  const cuts: Cut[] = [];
  let first = (page - 1) * PAGE_SIZE;
  for (const status of statuses) {
    const [from, to] = [Math.max(first, 0), Math.min(first + PAGE_SIZE, counts[status])];
    first -= counts[status];
    if (from < to) cuts.push({ status, from, to });
  }
  const listed: Cluster[] = [];
  for (const { status, length } of listsFor(cuts, counts)) {
    const query = { ...scope.query, status, limit: Math.min(length, MAX_API_PAGE_SIZE) };
    listed.push(...(await take(scope.api.allClusters(query, { signal }), length)));
  }
  const shown = cuts.flatMap(({ status, from, to }) => listed.filter((each) => each.status === status).slice(from, to));
  // A cluster may change its status between two reads, and be listed twice.
  return { counts, clusters: [...new Map(shown.map((cluster) => [keyOf(cluster), cluster])).values()], page, pages };
}

/** Temporal allows few lists a second, so the statuses with few clusters share one. Any other has its own. */
function listsFor(cuts: Cut[], counts: Counts): { status: ClusterStatus[]; length: number }[] {
  const shared: ClusterStatus[] = [];
  const own = [];
  for (const { status, to } of cuts) {
    if (countOf(counts, [...shared, status]) <= 2 * PAGE_SIZE) shared.push(status);
    else own.push({ status: [status], length: to });
  }
  // The shared list has room for clusters that have entered its statuses since they were counted.
  return shared.length > 0 ? [{ status: shared, length: MAX_API_PAGE_SIZE }, ...own] : own;
}

/** The clusters of all pages that have an operation to retry. */
export async function readRetryable(api: Dogwatch, filter: FleetFilter): Promise<Cluster[]> {
  const [scope, status] = [scopeOf(api, filter), within(filter, NEED_A_PERSON)];
  return scope && status.length > 0 ? take(scope.api.allClusters({ ...scope.query, status }), Infinity) : [];
}

/** Those of the statuses that the filter lets through. */
export function within({ statuses: chosen }: FleetFilter, statuses: ClusterStatus[]): ClusterStatus[] {
  return statuses.filter((status) => chosen.length === 0 || chosen.includes(status));
}

export function countOf(counts: Counts, statuses: ClusterStatus[]): number {
  return sum(statuses.map((status) => counts[status]));
}

/** Null if the filter holds text that no name, tenant or core can match. */
function scopeOf(api: Dogwatch, filter: FleetFilter): { api: Dogwatch; query: CountsQuery } | null {
  const [prefix, tenant, core] = [filter.name, filter.tenant, filter.core].map(
    (text) => text.trim().toLowerCase() || undefined,
  );
  if (!LABEL_PREFIX.test(prefix ?? '') || [tenant, core].some((label) => label && !DNS_LABEL.test(label))) return null;
  return { api: api.forTenant(tenant), query: { prefix, core, health: filter.health || undefined } };
}

async function take<T>(source: AsyncIterable<T>, count: number): Promise<T[]> {
  const items: T[] = [];
  for await (const item of source) if (items.push(item) >= count) break;
  return items;
}
