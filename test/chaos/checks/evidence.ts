// The journal, indexed for the checks.
import { isDeepStrictEqual as same } from 'node:util';
import { CALL_ERRORS, CALL_TIMEOUT_MS, type CoreEntry, isFinal, type Journal, latest, type Order } from '../journal.js';

type Entry<What> = CoreEntry & { what: What };

export class Evidence {
  /** The last state of each operation, by id. */
  readonly ends: Map<string, any>;
  /** Each order whose operation was read, with the operation's last state. */
  readonly outcomes: { order: Order; end: any }[];
  private readonly logs: Map<string, CoreEntry[]>;
  private readonly orders: Map<string, Order>;
  private readonly outcomesByCluster: Map<string, Evidence['outcomes']>;

  constructor(readonly journal: Journal) {
    this.ends = latest(journal);
    this.outcomes = journal.orders
      .map((order) => ({ order, end: this.ends.get(order.answers[0]) }))
      .filter(({ end }) => end);
    this.outcomesByCluster = groupBy(this.outcomes, ({ order }) => order.cluster);
    this.logs = groupBy(journal.core, ({ cluster }) => cluster);
    this.orders = new Map(journal.orders.map((order) => [order.answers[0], order]));
  }

  orderOf(id: string) {
    return this.orders.get(id);
  }

  /** The orders for a cluster that had been sent by this time, oldest first. */
  sentFor(cluster: string, time: number) {
    return this.outcomesByCluster.get(cluster)!.filter(({ order }) => order.sentAt <= time);
  }

  /** What the core logged about a cluster between two times. */
  logged<What extends CoreEntry['what']>(cluster: string, what: What, from = -Infinity, to = Infinity) {
    const log = this.logs.get(cluster) ?? [];
    return log.filter((entry) => entry.what === what && entry.at >= from && entry.at <= to) as Entry<What>[];
  }

  /** The facts that the core gave between two times. */
  shown(cluster: string, from = -Infinity, to = Infinity): any[] {
    return this.logged(cluster, 'showed', from, to).map(({ facts }) => facts);
  }

  /** Whether a read of the core that Dogwatch began between these times could have failed. */
  mayHaveFailed(cluster: string, from: number, to: number) {
    return to - from >= CALL_TIMEOUT_MS || CALL_ERRORS.some((what) => this.logged(cluster, what, from, to).length > 0);
  }

  /** The facts on which Dogwatch may have based an order: a fresh read, or if that may have failed, its record's. */
  basisOf(order: Order): any[] {
    if (order.kind === 'provision') return [null];
    const since = this.oldestBasis(order);
    return [...this.shown(order.cluster, since, order.answeredAt), ...(since === 0 ? [null] : [])];
  }

  /** The reading that the cluster showed may be that of another group's operation, which the record does not have yet. */
  private oldestBasis(order: Order): number {
    const { cluster, knownAt, sentAt, answeredAt } = order;
    if (!this.mayHaveFailed(cluster, sentAt, answeredAt)) return sentAt;
    const beside = this.sentFor(cluster, sentAt - 1).filter(
      ({ end }) =>
        end.kind === 'scale' &&
        endedAt(end) >= knownAt &&
        Object.keys(order.target).some((name) => !(name in end.target)),
    );
    return Math.min(knownAt, ...beside.map((other) => this.oldestBasis(other.order)));
  }

  /** Each attempt that began, with its operation and the time when the attempt was asked for. */
  *attempts() {
    for (const { order, end } of this.outcomes) {
      for (const began of this.logged(order.cluster, 'began')) {
        if (began.token.startsWith(end.id)) yield { order, end, began, askedAt: askedAt(end, began.job.attempt) };
      }
    }
  }
}

/** The time of the submission, or of the retry that restarted the operation. */
export function askedAt({ submittedAt, events }, attempt: number): number {
  return Date.parse(
    events.find((event) => event.cause === 'restarted' && event.attempt === attempt)?.at ?? submittedAt,
  );
}

export const endedAt = (end): number => (isFinal(end) ? Date.parse(end.events.at(-1).at) : Infinity);

/** A group of an absent cluster has no nodes. */
export function countsIn(facts, group: string): { ready: number; total: number; desired?: number; upToDate?: number } {
  return facts?.groups[group] ?? { ready: 0, total: 0 };
}

export const isSettled = ({ ready, total, desired = total }: ReturnType<typeof countsIn>) =>
  ready === total && total === desired;

export const sizeOf = ({ total, desired = total }: ReturnType<typeof countsIn>) => desired;

export const groupsIn = (facts) => Object.keys(facts?.groups ?? {}).map((name) => countsIn(facts, name));

/** The versions of a run differ only in their minor number. False if either is missing. */
export const isLater = (one?: string, other?: string) => Number(one?.split('.')[1]) > Number(other?.split('.')[1]);

/** Whether every node of a cluster runs this version, or a later one. */
export function hasUpgraded(cluster, version: string) {
  const upToDate = groupsIn(cluster).every((group) => isSettled(group) && group.upToDate === group.total);
  return cluster?.ready && upToDate && (cluster.version === version || isLater(cluster.version, version));
}

/** Whether a cluster has what a scale's `change` asks for. */
export function hasChanged(cluster, { target, change: { action, max, parameters } }) {
  const group = cluster?.groups[Object.keys(target)[0]];
  if (action === 'remove') return !group;
  if (group?.max !== max) return false;
  return !parameters || (same(group.parameters, parameters) && (action === 'add' || group.upToDate === group.total));
}

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** Whether a group has reached its target or gone past it, seen from its size when it was ordered. */
export function hasArrived(size: number, target: number, from: number) {
  return target < from ? size <= target : size >= target;
}

export function groupBy<T>(items: T[], keyOf: (item: T) => string) {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item))!.push(item);
  }
  return groups;
}
