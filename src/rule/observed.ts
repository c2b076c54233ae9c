// What Dogwatch keeps of its reads from a core.
import { type Facts, type GroupCounts, groupIn, type GroupState, sizeOf } from './facts.js';
import { iso } from './time.js';
import { isUpgrading } from './version.js';

export const HEALTHS = ['ok', 'degraded', 'missing', 'unknown'] as const;
export type Health = (typeof HEALTHS)[number];

/** One answer of a core, without what concerns only an attempt. */
export interface Snapshot extends Pick<
  Facts,
  | 'ready'
  | 'provisioned'
  | 'deleting'
  | 'version'
  | 'desiredVersion'
  | 'controlPlane'
  | 'createdAt'
  | 'deletedAt'
  | 'link'
> {
  /** When the read began. */
  at: string;
  exists: boolean;
  groups: Record<string, GroupState>;
  /** A hash of where the core's config pointed at the last read with facts. */
  place?: string;
  /** The same hash for this read, if it found the cluster absent. */
  absentFrom?: string;
}

export interface ObservedState {
  snapshot?: Snapshot;
  /** When a read failed, if no read has succeeded since. */
  failedAt?: string;
}

/** `place` is where this read looked, and `lastPlace` is where the reader knows the cluster to have been. */
export function snapshotOf(facts: Facts | null, at: number, place?: string, lastPlace?: string): Snapshot {
  if (!facts) return { at: iso(at), exists: false, ready: false, groups: {}, place: lastPlace, absentFrom: place };
  const { ready, provisioned, deleting, version, desiredVersion, controlPlane, createdAt, deletedAt } = facts;
  const groups = Object.fromEntries(Object.entries(facts.groups).map(([name, group]) => [name, stateOf(group)]));
  const cluster = { ready, provisioned, groups, deleting, version, desiredVersion, controlPlane, createdAt, deletedAt };
  return { at: iso(at), exists: true, ...cluster, place, ...(facts.link && { link: facts.link }) };
}

function stateOf(group: GroupState): GroupState {
  const { min, max, autoscaled, upToDate } = group;
  const given = Object.entries({ min, max, autoscaled, upToDate }).filter(([, value]) => value !== undefined);
  return { ...countsOf(group), ...Object.fromEntries(given) };
}

export function countsOf({ ready, total, desired }: GroupCounts): GroupCounts {
  return desired === undefined ? { ready, total } : { ready, total, desired };
}

/** Reads arrive from several sides and out of order, so the one that began last wins. */
export function mergeObserved(held: ObservedState = {}, arrived: ObservedState = {}): ObservedState {
  const [known, read] = [unlessMoved(held, arrived), unlessMoved(arrived, held)];
  const timeOf = (state: ObservedState): string => state.snapshot?.at ?? '';
  const newer = timeOf(read) >= timeOf(known) ? read : known;
  const failedAt = [known.failedAt ?? '', read.failedAt ?? ''].sort().at(-1) ?? '';
  const snapshot = newer.snapshot && withPlace(newer.snapshot, known.snapshot?.place ?? read.snapshot?.place);
  return { ...(snapshot && { snapshot }), ...(failedAt > timeOf(newer) && { failedAt }) };
}

/** A reader that never saw the cluster cannot tell that it looked in the wrong place. Such a read has failed. */
function unlessMoved(state: ObservedState, { snapshot: other }: ObservedState): ObservedState {
  const { snapshot, failedAt } = state;
  const moved = snapshot?.absentFrom && !snapshot.place && other?.place && other.place !== snapshot.absentFrom;
  return moved ? { failedAt: failedAt ?? snapshot.at } : state;
}

/** A reader that never saw the cluster takes its place from one that did. */
function withPlace(snapshot: Snapshot, place?: string): Snapshot {
  return !snapshot.place && place ? { ...snapshot, place } : snapshot;
}

export function healthOf({ snapshot, failedAt }: ObservedState = {}): Health {
  if (!snapshot || failedAt) return 'unknown';
  if (!snapshot.exists) return 'missing';
  const short = Object.values(snapshot.groups).some((group) => group.ready < sizeOf(group));
  return snapshot.ready && !short ? 'ok' : 'degraded';
}

/** Whether two states say the same, whenever they were read. With `groups`, the counts of other groups are ignored. */
export function sameObserved(a: ObservedState = {}, b: ObservedState = {}, groups?: string[]): boolean {
  const names = groups ?? Object.keys({ ...a.snapshot?.groups, ...b.snapshot?.groups });
  const contentOf = ({ snapshot, failedAt }: ObservedState): string => {
    const { exists, ready, provisioned, deleting = false, version, desiredVersion, createdAt, place } = snapshot ?? {};
    const states = names.map((name) => stateOf(groupIn(snapshot, name)));
    return JSON.stringify([
      failedAt !== undefined,
      exists,
      ready,
      provisioned,
      deleting,
      version,
      desiredVersion,
      snapshot && isUpgrading(snapshot) && snapshot.controlPlane?.upToDate,
      createdAt,
      place,
      // A link may differ in every read, so a new one is recorded only along with another change.
      snapshot?.link !== undefined,
      states,
    ]);
  };
  return contentOf(a) === contentOf(b);
}
