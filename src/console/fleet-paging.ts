// The API lists one status at a time. To show the worst statuses first, one console page combines several API pages.
import { keyOf, WORST_FIRST } from '../client/display/fleet.js';
import type { Cluster, Counts, Dogwatch } from '../client/index.js';
import type { ClusterStatus } from '../rule/status.js';

const PAGE_SIZE = 25;

/** Where a page begins. */
export interface PageStart {
  status: ClusterStatus;
  cursor?: string;
}

export interface View {
  status?: ClusterStatus;
  prefix: string;
  from?: PageStart;
}

export interface FleetView {
  counts: Counts;
  clusters: Cluster[];
  next?: PageStart;
}

export async function readFleet(
  api: Dogwatch,
  { status: only, prefix, from }: View,
  signal: AbortSignal,
): Promise<FleetView> {
  const counts = await api.counts({ prefix }, { signal });
  const statuses = WORST_FIRST.slice(from ? WORST_FIRST.indexOf(from.status) : 0).filter(
    (status) => status === (only ?? status) && counts[status] > 0,
  );
  // A map, because a cluster may change its status between two reads and be listed twice.
  const found = new Map<string, Cluster>();
  const page = (next?: PageStart): FleetView => ({ counts, clusters: [...found.values()], next });
  for (const status of statuses) {
    const limit = PAGE_SIZE - found.size;
    if (limit === 0) return page({ status });
    const cursor = status === from?.status ? from.cursor : undefined;
    const { items, nextCursor } = await api.clusters({ status, prefix, cursor, limit }, { signal });
    for (const cluster of items) found.set(keyOf(cluster), cluster);
    // Temporal returns a cursor after every full page, even after the last page.
    if (nextCursor && (cursor || counts[status] > items.length)) return page({ status, cursor: nextCursor });
  }
  return page();
}
