// On a core with `list`, all the watches of one process and the sync share one list in each interval.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { SingleFlight } from '../concurrency/single-flight.js';
import { withTimeout } from '../concurrency/timeout.js';
import type { Facts } from '../rule/facts.js';
import { type Call, type Core, CoreBusy, type Listing } from './core.js';

/** Covers all pages of one list. */
const LIST_TIMEOUT_MS = 120_000;
/** A watch gives a read one minute, and must not spend it all in waiting for a list to begin. */
const MAX_SPACING_MS = 20_000;
/** While the list fails, the core may be overloaded, and must not get a read from every watch at once. */
const MAX_READS_WITHOUT_LIST = 2;

/** One list runs at a time, and none unless somebody asks. Each caller gets a list that began after its call. */
export function withSharedList(core: Core, pollInterval: number): Core {
  const list = core.list?.bind(core);
  if (!list) return core;
  const spacing = Math.min(pollInterval, MAX_SPACING_MS);
  const lists = new SingleFlight<{ listing: Listing; byId: Map<string, Facts> }>((ended) =>
    Promise.all([ended, sleep(spacing)]),
  );
  // A caller who gives up does not abort the list, which others share.
  const shared = ({ signal }: Call): ReturnType<typeof lists.run> =>
    withTimeout({ signal }, () =>
      lists.run('all', async () => {
        const message = 'The core took too long to list its clusters.';
        const listing = await withTimeout({ timeoutMs: LIST_TIMEOUT_MS, message }, (own) => list({ signal: own }));
        return { listing, byId: new Map(listing.items.map(({ id, facts }) => [id, facts])) };
      }),
    );

  const limiter = pLimit(MAX_READS_WITHOUT_LIST);

  return {
    ...core,
    list: async (call) => (await shared(call)).listing,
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
