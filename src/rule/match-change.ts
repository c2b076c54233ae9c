// Whether a group has been added, changed or removed. Such a change may move no count, so matching sizes do not prove it.
import { entryOf, type Facts, failureOf, type GroupFacts } from './facts.js';
import { type Goal, nodes } from './goal.js';
import type { GroupChange } from './groups.js';

/** Says what is missing once the sizes match, or null. */
export function awaitedInChange(facts: Facts, goal: Goal, resync: boolean): string | null {
  const { change, target, token } = goal;
  const [name] = Object.keys(target);
  if (!change || name === undefined) return null;
  const group = entryOf(facts.groups, name);
  const missing = group && change.action !== 'remove' && awaitedInSettings(name, group, change);
  if (missing) return missing;
  const { proven, complete } = proofOf(name, group, goal, change);
  if (complete) return null;
  // An attempt that a retry finds may have been stopped halfway. A restart then repeats the change, which does no harm.
  const unproven = (resync || goal.unsent) && !proven;
  return hasEnded(facts, token) && !unproven ? null : `the core to ${change.action} group "${name}"`;
}

function hasEnded(facts: Facts, token: string): boolean {
  return !facts.running?.includes(token) && !failureOf(facts, token);
}

function awaitedInSettings(name: string, group: GroupFacts, change: GroupChange): string | null {
  const { min = change.min, max = change.max, autoscaled = change.autoscaled, total, upToDate = total } = group;
  if (min !== change.min || max !== change.max) {
    return `the core to give group "${name}" min ${change.min} and max ${change.max}, not ${min} and ${max}`;
  }
  if (Boolean(autoscaled) !== Boolean(change.autoscaled)) {
    return `the core to ${autoscaled ? 'take' : 'hand'} group "${name}" ${autoscaled ? 'from' : 'to'} its autoscaler`;
  }
  const rolls = change.action === 'change' && change.parameters && upToDate < total;
  return rolls ? `${nodes(total - upToDate)} of group "${name}" to be up to date` : null;
}

/**
 * The core has acted if it reports the group as ordered, or if it has accepted a change and the size has moved. An empty
 * group proves no removal. `complete` means that the group's nodes have come or gone with it, so nothing is left to do.
 */
function proofOf(
  name: string,
  group: GroupFacts | undefined,
  { target, from, unsent, addsAgain }: Goal,
  { action, autoscaled, parameters }: GroupChange,
): { proven: boolean; complete?: boolean } {
  const moved = !addsAgain && movesSize(name, { target, from });
  if (action !== 'change' && !addsAgain) {
    const proven = (group === undefined) === (action === 'remove');
    return { proven, complete: proven && moved };
  }
  const bounded = group?.max !== undefined && (!autoscaled || group.autoscaled === true);
  if (parameters) return { proven: bounded && sameJson(parameters, group.parameters) };
  return { proven: bounded || (moved && !autoscaled && !unsent) };
}

function movesSize(name: string, { target, from = {} }: Pick<Goal, 'target' | 'from'>): boolean {
  return (entryOf(from, name) ?? 0) !== target[name];
}

/** The order of an object's keys does not count. */
function sameJson(one: unknown, other: unknown): boolean {
  if (typeof one !== 'object' || typeof other !== 'object' || !one || !other) return one === other;
  const values = new Map(Object.entries(other));
  const entries = Object.entries(one);
  return entries.length === values.size && entries.every(([key, value]) => sameJson(value, values.get(key)));
}
