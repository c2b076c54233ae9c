// The groups in a cluster's record, and how they follow orders and the core.
import { entryOf, groupIn, type GroupState, isSettled } from './facts.js';
import { LIMITS } from './limits.js';
import type { Snapshot } from './observed.js';

export interface GroupSettings {
  min: number;
  max: number;
  /** An autoscaler at the core sets this group's size, and Dogwatch never does. */
  autoscaled?: boolean;
  /** Only those that were ordered. What a core reports is never stored, because it may hold secrets. */
  parameters?: Record<string, unknown>;
}

export interface Group extends GroupSettings {
  name: string;
  workers: number;
  /** The group was ordered after the create, and the core has not reported it yet. */
  adding?: boolean;
  /** The order to add the group was canceled or superseded, and no reading from after its stop has come. */
  stopping?: boolean;
  /** A change was canceled, so the core may have other bounds than these, or other parameters too. */
  canceledChange?: 'bounds' | 'parameters';
}

export const GROUP_ACTIONS = ['add', 'change', 'remove'] as const;

/** What a scale does to its group besides sizing it. Without `parameters`, the group keeps those that it has. */
export interface GroupChange extends GroupSettings {
  action: (typeof GROUP_ACTIONS)[number];
}

/** A group that the record takes from its core. */
export function groupFrom(name: string, state: Partial<GroupState>, workers = 0): Group {
  const { min = 0, max = LIMITS.workers, autoscaled } = state;
  return { name, workers, min, max, ...(autoscaled && { autoscaled }) };
}

export function settingsOf({ min, max, autoscaled, parameters }: GroupSettings): GroupSettings {
  return { min, max, ...(autoscaled && { autoscaled }), ...(parameters && { parameters }) };
}

/** Gives a group the settings of a change, and adds the group if it is new. */
export function withSettings(groups: Group[], name: string, change: GroupChange): Group[] {
  const old = groups.find((group) => group.name === name);
  const settings = settingsOf({ ...change, parameters: change.parameters ?? old?.parameters });
  const doubt = old?.canceledChange === 'parameters' && !change.parameters && { canceledChange: old.canceledChange };
  const next = { name, workers: old?.workers ?? 0, ...settings, ...doubt };
  return old ? groups.map((group) => (group === old ? next : group)) : [...groups, next];
}

/** A new group is recorded as its scale opens. Any other change is recorded only once it has succeeded. */
export function groupsAtOpening(groups: Group[], name: string, change: GroupChange): Group[] {
  if (change.action !== 'add') return groups;
  return withSettings(groups, name, change).map((group) => (group.name === name ? { ...group, adding: true } : group));
}

export function groupsAtSuccess(groups: Group[], name: string, change: GroupChange): Group[] {
  return change.action === 'remove'
    ? groups.filter((group) => group.name !== name)
    : withSettings(groups, name, change);
}

export function groupsAtCancel(groups: Group[], name: string, { action, parameters }: GroupChange): Group[] {
  return groups.map((group) => {
    if (group.name !== name) return group;
    if (action !== 'change') return group.adding ? { ...group, stopping: true } : group;
    return { ...group, canceledChange: parameters ? 'parameters' : (group.canceledChange ?? 'bounds') };
  });
}

interface Reading {
  snapshot: Snapshot;
  previous?: Snapshot;
  adopted: boolean;
  /** The groups on which an operation is unfinished. */
  targeted: (string | undefined)[];
}

/** An adopted cluster has the groups that its core reports. Any cluster loses a group that was never made. */
export function groupsAfterReading(groups: Group[], { snapshot, previous, adopted, targeted }: Reading): Group[] {
  const isListed = ({ name }: Group): boolean => Object.hasOwn(snapshot.groups, name);
  const kept = groups
    .filter((group) => isListed(group) || group.stopping || targeted.includes(group.name) || !(adopted || group.adding))
    .map((group) => (group.adding && isListed(group) ? { ...group, adding: undefined, stopping: undefined } : group));
  const known = new Map(kept.map((group) => [group.name, group]));
  const reported = Object.entries(snapshot.groups).map(([name, state]) =>
    asReported(name, state, known.get(name), groupIn(previous, name)),
  );
  return (adopted ? [...reported, ...kept.filter((group) => !isListed(group))] : kept).map((group) => {
    const counts = groupIn(snapshot, group.name);
    return isSettled(counts) ? { ...group, workers: counts.total } : group;
  });
}

/** A setting that the core does not report stays as it was ordered. One that it has stopped reporting is gone. */
function asReported(name: string, state: GroupState, known: Group | undefined, before: GroupState): Group {
  const setting = <T>(reported: T, earlier: T, recorded: T): T | undefined =>
    reported ?? (earlier === undefined ? recorded : undefined);
  const settings = {
    min: setting(state.min, before.min, known?.min),
    max: setting(state.max, before.max, known?.max),
    autoscaled: setting(state.autoscaled, before.autoscaled, known?.autoscaled),
  };
  const { workers, parameters, canceledChange } = known ?? {};
  const ordered = { ...(parameters && { parameters }), ...(canceledChange && { canceledChange }) };
  return { ...groupFrom(name, settings, workers), ...ordered };
}

/** The group as an order finds it: in the record or only at the core, and with the bounds of any autoscaler there. */
export function groupNamed(groups: Group[], snapshot: Snapshot | undefined, name: string): Group | undefined {
  const recorded = groups.find((group) => group.name === name);
  const listed = entryOf(snapshot?.groups ?? {}, name);
  if (!recorded) return listed && groupFrom(name, listed, listed.ready);
  if (!listed?.autoscaled) return recorded;
  return { ...recorded, autoscaled: true, min: listed.min ?? recorded.min, max: listed.max ?? recorded.max };
}
