// Computes a cluster's machines at a given time. Nothing runs between calls, so restarting the sandbox loses nothing.
import { entryOf, type GroupCounts, groupIn } from '../rule/facts.js';
import { rolled, upToDate, withoutDeparted } from './rollout.js';
import { type Attempt, type Change, type Machines, type Settings, type State, stateOf } from './state.js';

/** An attempt that does not finish stalls at this fraction of its work. */
export const STALL_FRACTION = 0.7;

/** What is really there. Null for an absent cluster. */
export function actualMachines(state: State, now: number): Machines | null {
  return replay(state, now, fractionDone);
}

/** What an ordinary observation shows, which hides the end of an attempt that lost its sync. */
export function shownMachines(state: State, now: number): Machines | null {
  return replay(state, now, fractionShown);
}

export function fractionShown(attempt: Attempt, now: number): number {
  return Math.min(fractionDone(attempt, now), attempt.outOfSync ? STALL_FRACTION : 1);
}

/** Whether the attempt still works towards its target, or seems to because it lost its sync. */
export function seemsAtWork(attempt: Attempt, now: number): boolean {
  const state = stateOf(attempt, now);
  return state === 'running' || (state === 'finished' && attempt.outOfSync);
}

function fractionDone({ startedAt, endsAt, halt, fate }: Attempt, now: number): number {
  const fraction = Math.max(0, (halt?.at ?? now) - startedAt) / (endsAt - startedAt);
  return Math.min(fraction, fate === 'hang' || fate === 'fail' ? STALL_FRACTION : 1);
}

/** Applies attempts and changes in the order in which they began, so the last writer of each group decides. */
function replay({ attempts, changes = [] }: State, now: number, fractionOf: typeof fractionDone): Machines | null {
  const changedAfter = (count: number, machines: Machines | null): Machines | null =>
    changes
      .filter(({ after }) => after === count)
      .reduce((before, change) => withoutDeparted(afterChange(before, change)), withoutDeparted(machines));
  return attempts.reduce(
    (machines, attempt, index) =>
      changedAfter(index + 1, afterAttempt(machines, attempt, fractionOf(attempt, now), seemsAtWork(attempt, now))),
    changedAfter(0, null),
  );
}

function afterChange(machines: Machines | null, change: Change): Machines | null {
  const { cluster, ready, groups, settings, remove } = change;
  if (cluster !== undefined || !machines) return cluster ?? null;
  const counted = { ...machines, ready: ready ?? machines.ready, groups: { ...machines.groups, ...groups } };
  const after = withoutGroups(withSettings(counted, settings), remove);
  return change.upToDate ? upToDate(after) : after;
}

function afterAttempt(machines: Machines | null, attempt: Attempt, fraction: number, atWork: boolean): Machines | null {
  const { kind, from, version, bounds, remove, rollout } = attempt;
  const done = fraction === 1;
  if (kind === 'delete' && (done || !from)) return null;
  const sized = attempt.keepsSizes ? machines : afterResize(machines, attempt, fraction, atWork);
  if (!sized) return null;
  if (kind === 'provision') return { ready: sized.ready, groups: sized.groups, settings: bounds, version };
  const after = rollout ? rolled(sized, rollout, fraction, atWork) : sized;
  if (kind === 'upgrade') return afterUpgrade(after, attempt, done);
  // Nodes are built from their group's settings, so those come first. Where no node moves, they are the whole work.
  return withoutGroups(done || !movesNoNode(attempt) ? withSettings(after, bounds) : after, done ? remove : undefined);
}

/** Only an attempt at work sets `desired`. After a stop or a failure, nothing works towards the target any more. */
function afterResize(machines: Machines | null, attempt: Attempt, fraction: number, atWork: boolean): Machines {
  const { kind, from, groups: target, concurrent } = attempt;
  const before = concurrent ? machines : from;
  const groups = new Map(Object.entries(before?.groups ?? {}));
  const sizes = kind === 'delete' ? [...groups.keys()].map((name) => [name, 0] as const) : Object.entries(target);
  for (const [name, size] of sizes) {
    groups.set(name, { ...resized(groupIn(from, name), size, fraction), ...(atWork && { desired: size }) });
  }
  const ready = kind === 'scale' ? Boolean(before?.ready) : fraction === 1;
  return { ...machines, ready, groups: Object.fromEntries(groups) };
}

/** An upgrade replaces broken nodes too, but leaves a group's nodes to any scale that it found at work there. */
function afterUpgrade(machines: Machines, { from, version }: Attempt, done: boolean): Machines {
  const aimed = { ...machines, version: from?.version, desiredVersion: version };
  if (!done) return aimed;
  const groups = Object.entries(machines.groups).map(([name, group]) => {
    const scaling = (group.desired ?? groupIn(from, name).desired) !== undefined;
    return [name, scaling ? group : { ...group, ready: group.total }] as const;
  });
  return upToDate({ ...aimed, groups: Object.fromEntries(groups) });
}

export function movesNoNode({ keepsSizes, rollout }: Pick<Attempt, 'keepsSizes' | 'rollout'>): boolean {
  return keepsSizes === true && !rollout;
}

/** A setting that is left out stays as it is. */
function withSettings(machines: Machines, changed?: Settings): Machines {
  if (!changed) return machines;
  const { settings = {} } = machines;
  const merged = Object.entries(changed).map(
    ([name, each]) => [name, { ...entryOf(settings, name), ...each }] as const,
  );
  return { ...machines, settings: { ...settings, ...Object.fromEntries(merged) } };
}

function withoutGroups(machines: Machines, names?: string[]): Machines {
  if (!names) return machines;
  const without = <T>(entries: Record<string, T> = {}): Record<string, T> =>
    Object.fromEntries(Object.entries(entries).filter(([name]) => !names.includes(name)));
  return { ...machines, groups: without(machines.groups), settings: without(machines.settings) };
}

/** New machines exist at once and become ready one by one. Surplus machines are removed one by one. */
function resized(from: GroupCounts, size: number, fraction: number): GroupCounts {
  const toward = (count: number): number => count + Math.trunc((size - count) * fraction);
  return { ready: toward(from.ready), total: Math.max(size, toward(from.total)) };
}
