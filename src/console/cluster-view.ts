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
  /** Why the chosen operation is not one of this cluster's. That of an earlier cluster of this name is shown. */
  chosenProblem?: 'not-found' | 'earlier';
}

export interface Wanted {
  name: string;
  /** The id of an operation to show first, whatever its status. */
  chosen?: string;
  /** The cards that the page shows now. */
  before: Operation[];
}

export async function readCluster(api: Dogwatch, wanted: Wanted, signal: AbortSignal): Promise<ClusterView> {
  const { name, chosen, before } = wanted;
  const [cluster, { items }, named] = await Promise.all([
    api.cluster(name, { signal }).catch(nullIfNotFound),
    api.operations({ cluster: name, limit: 10 }, { signal }),
    chosen === undefined ? null : api.operation(chosen, { signal }).catch(nullIfNotFound),
  ]);
  const first = named?.cluster === name ? [named] : [];
  const own = new Set(ownedBy(cluster, [...items, ...before, ...first]).map(({ id }) => id));
  const isOwn = ({ id }: Operation): boolean => own.has(id);
  const [open, listed] = [cluster?.operations ?? [], items.filter(isOwn)];
  // The list may lag, so any other operation is read by its id, until it can change no more.
  const current = [...first, ...open, ...before.filter(({ status, stopping }) => isFinal(status) && !stopping)];
  const cards = await Promise.all(
    cardIds({ chosen: first[0]?.id, before: before.filter(isOwn) }, open, listed).map(
      async (id) => current.find((each) => each.id === id) ?? api.operation(id, { signal }),
    ),
  );
  const earlier = first.find((operation) => !isOwn(operation));
  const byId = new Map([...listed, ...cards].map((operation) => [operation.id, operation]));
  const history = latestFirst([...byId.values()].filter((operation) => operation !== earlier));
  if (chosen !== undefined && first.length === 0) return { cluster, history, cards, chosenProblem: 'not-found' };
  return { cluster, history, cards, chosenProblem: earlier && 'earlier' };
}

/** The API answers 400 to an id that no operation can have. */
function nullIfNotFound(error: unknown): null {
  if (error instanceof DogwatchError && (error.status === 404 || error.status === 400)) return null;
  throw error;
}

/**
 * Every operation that is unfinished or stopping has a card, or else the latest does. A card keeps its place, so that
 * no button moves under the pointer. A card also stays to show its outcome, until a later operation takes its group.
 */
function cardIds({ chosen, before }: Omit<Wanted, 'name'>, open: Operation[], listed: Operation[]): string[] {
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
