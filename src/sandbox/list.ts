// The two forms of GET /clusters: the protocol's list, and every cluster that the sandbox has ever seen.
import { z } from 'zod';
import type { Facts } from '../rule/facts.js';
import { type AttemptSummary, attemptsOf, factsOf } from './facts.js';
import { exists } from './simulation.js';
import { EMPTY_STATE, identityOf } from './state.js';
import type { Store } from './store.js';

const PAGE_SIZE = 500;

export const listQuery = z.object({ cursor: z.string().optional() });

interface Page<Item> {
  items: ({ id: string } & Item)[];
  nextCursor: string | null;
}

/** The cursor is the last id of the previous page, so a cluster that comes or goes shifts no other. */
export async function listPage(store: Store, cursor = ''): Promise<Page<Facts>> {
  const items: Page<Facts>['items'] = [];
  for (const id of (await store.ids()).filter((each) => each > cursor)) {
    // One damaged file must not hide the other clusters. A direct read of its cluster reports it.
    const state = await store.read(id).catch(() => EMPTY_STATE);
    const facts = factsOf(state, Date.now());
    if (facts && items.push({ id, ...identityOf(state), ...facts }) === PAGE_SIZE) return { items, nextCursor: id };
  }
  return { items, nextCursor: null };
}

/** One page, in which a deleted cluster has no facts. */
export async function listEverySeen(store: Store): Promise<Page<{ exists: boolean; attempts: AttemptSummary[] }>> {
  const items = [];
  for (const id of await store.ids()) {
    const state = await store.read(id);
    const [identity, now] = [identityOf(state), Date.now()];
    if (!identity) continue;
    items.push({
      id,
      ...identity,
      exists: exists(state, now),
      attempts: attemptsOf(state, now),
      ...factsOf(state, now),
    });
  }
  return { items, nextCursor: null };
}
