// Reads what the cluster page shows.
import { latestFirst, ownedBy } from '../client/display/timeline.js';
import { type Cluster, type Dogwatch, DogwatchError, type Operation } from '../client/index.js';
import { changesVersion } from '../rule/kinds.js';
import { groupOf } from '../rule/operation.js';
import { isFinal } from '../rule/status.js';

export interface ClusterView {
  /** Null when there is no such cluster. Its operations outlive it. */
  cluster: Cluster | null;
  /** Latest first. */
  history: Operation[];
  /** The operations that are shown in full. */
  cards: Operation[];
}

export interface Wanted {
  name: string;
  /** The id of an operation to show first, whatever its status. */
  chosen?: string;
  /** The cards that the page shows now. */
  before: Operation[];
}

export async function readCluster(api: Dogwatch, wanted: Wanted, signal: AbortSignal): Promise<ClusterView> {
  const [cluster, { items }] = await Promise.all([
    api.cluster(wanted.name, { signal }).catch((error: unknown) => {
      if (error instanceof DogwatchError && error.status === 404) return null;
      throw error;
    }),
    api.operations({ cluster: wanted.name, limit: 10 }, { signal }),
  ]);
  const open = cluster?.operations ?? [];
  // The list may lag, so any other operation is read by its id, until it can change no more.
  const current = [...open, ...wanted.before.filter(({ status, stopping }) => isFinal(status) && !stopping)];
  const cards = await Promise.all(
    cardIds(wanted, open, cluster ? ownedBy(cluster, items) : items).map(
      async (id) => current.find((each) => each.id === id) ?? api.operation(id, { signal }),
    ),
  );
  const byId = new Map([...items, ...cards].map((operation) => [operation.id, operation]));
  return { cluster, history: latestFirst([...byId.values()]), cards };
}

/**
 * Every operation that is unfinished or stopping has a card, or else the latest does. A card keeps its place, so that
 * no button moves under the pointer. A card also stays to show its outcome, until a later operation takes its group.
 */
function cardIds({ chosen, before }: Wanted, open: Operation[], listed: Operation[]): string[] {
  const latest = chosen === undefined && open.length === 0 ? latestFirst(listed).slice(0, 1) : [];
  const due = [...open, ...listed.filter(({ stopping }) => stopping), ...latest];
  const isOpen = (card: Operation): boolean => open.some(({ id }) => id === card.id);
  const kept = before.filter((card) => isOpen(card) || ![...open, ...listed].some((other) => follows(other, card)));
  const added = due.filter(({ id }) => kept.every((card) => card.id !== id));
  const ids = [...added, ...kept].map(({ id }) => id);
  return [...new Set(chosen === undefined ? ids : [chosen, ...ids])];
}

function follows(later: Operation, earlier: Operation): boolean {
  const [one, other] = [groupOf(later), groupOf(earlier)];
  // A scale that only follows the core goes on beside an upgrade.
  if (changesVersion(earlier.kind) && later.readOnly && one !== undefined) return false;
  return later.submittedAt > earlier.submittedAt && (one === undefined || other === undefined || one === other);
}
