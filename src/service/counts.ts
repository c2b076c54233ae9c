// The fleet's counts by status. Callers that ask within one second share an answer.
import { LRUCache } from 'lru-cache';
import type { Lists } from './lists.js';

const COUNTS_TTL_MS = 1000;

type Count = Lists['counts'];
type Counts = ReturnType<Count>;

export function cachedCounts(lists: Lists): Count {
  const counts = new LRUCache<string, Counts, () => Counts>({
    max: 2000,
    ttl: COUNTS_TTL_MS,
    memoMethod: (_key, _expired, { context: count }) => count(),
  });
  return (tenant, filter) =>
    counts.memo([tenant, filter.prefix, filter.core, filter.health].join('/'), {
      context: () => lists.counts(tenant, filter),
    });
}
