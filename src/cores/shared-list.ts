// On a core with `list`, all the watches of one process and the sync share one list in each interval.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { SingleFlight } from '../concurrency/single-flight.js';
import { withTimeout } from '../concurrency/timeout.js';
import type { Facts } from '../rule/facts.js';
import { type Call, type Core, CoreBusy, type Listing, type ObserveCall } from './core.js';

/** Covers all pages of one list. */
const LIST_TIMEOUT_MS = 120_000;
/** A watch gives a read one minute, and must not spend it all in waiting for a list to begin. */
const MAX_SPACING_MS = 20_000;
/** While the list fails, the core may be overloaded, and must not get a read from every watch at once. */
const MAX_READS_WITHOUT_LIST = 2;
/** A watch that waits for news hears of a list that hangs after this long, and then finds out for itself. */
const NEWS_TIMEOUT_MS = 30_000;

interface SharedList {
  listing: Listing;
  byId: Map<string, Facts>;
}

interface Waiter {
  id: string;
  joinedAt: number;
  isNews: (facts: Facts) => boolean;
  wake: (since: number) => void;
}

/** One list runs at a time, and none unless somebody asks. Each caller gets a list that began after its call. */
export function withSharedList(core: Core, pollInterval: number): Core {
  const list = core.list?.bind(core);
  if (!list) return core;
  const spacing = Math.min(pollInterval, MAX_SPACING_MS);
  const lists = new SingleFlight<SharedList>((ended) => Promise.all([ended, sleep(spacing)]));
  let latest: { beganAt: number; result: Promise<SharedList> } | undefined;

  const readList = async (): Promise<SharedList> => {
    const message = 'The core took too long to list its clusters.';
    const listing = await withTimeout({ timeoutMs: LIST_TIMEOUT_MS, message }, (own) => list({ signal: own }));
    return { listing, byId: new Map(listing.items.map(({ id, facts }) => [id, facts])) };
  };
  const next = (): Promise<SharedList> =>
    lists.run('all', () => (latest = { beganAt: Date.now(), result: readList() }).result);
  // A caller who gives up does not abort the list, which others share.
  const shared = ({ signal, since = Infinity }: Call & Pick<ObserveCall, 'since'>): Promise<SharedList> =>
    withTimeout({ signal }, () => (latest && latest.beganAt >= since ? latest.result : next()));

  const waiters = new Set<Waiter>();
  let listsForWaiters = false;

  /** Thousands of watches that find nothing new cost one function call each, and no timer or promise. */
  async function listForWaiters(): Promise<void> {
    listsForWaiters = true;
    while (waiters.size > 0) {
      const askedAt = Date.now();
      const answer = await withTimeout({ timeoutMs: NEWS_TIMEOUT_MS }, next).catch(() => undefined);
      const since = Math.max(askedAt, latest?.beganAt ?? 0);
      for (const { id, isNews, wake, joinedAt } of waiters) {
        if (joinedAt > since) continue;
        const facts = answer?.byId.get(id);
        if (!facts || isNews(facts)) wake(since);
      }
      await sleep(pollInterval - spacing);
    }
    listsForWaiters = false;
  }

  const limiter = pLimit(MAX_READS_WITHOUT_LIST);

  return {
    ...core,
    list: async (call) => (await shared(call)).listing,

    async untilNews({ id }, isNews, { signal }) {
      const waiter: Waiter = { id, joinedAt: Date.now(), isNews, wake: () => undefined };
      const woken = new Promise<number>((resolve) => (waiter.wake = resolve));
      waiters.add(waiter);
      if (!listsForWaiters) void listForWaiters();
      return withTimeout({ signal }, () => woken).finally(() => waiters.delete(waiter));
    },

    async observe(cluster, call) {
      if (call.resync || call.direct) return core.observe(cluster, call);
      const answer = await shared(call).catch((error: unknown) => {
        if (error instanceof CoreBusy || call.signal.aborted) throw error;
      });
      // Neither a list that fails nor absence from a list proves anything.
      if (answer) return answer.byId.get(cluster.id) ?? core.observe(cluster, call);
      return limiter(() => withTimeout(call, () => core.observe(cluster, call)));
    },
  };
}
