// Whether groups have reached their sizes. Each `awaited` function says what is missing, or null for a match.
import { type Facts, type GroupCounts, type GroupFacts, groupIn, isSettled, sizeOf } from './facts.js';
import { type Goal, nodes } from './goal.js';
import { KIND_RULES } from './kinds.js';
import type { Snapshot } from './observed.js';
import { isUpgrading } from './version.js';

/** `previous` is the last reading that differed from this one. */
export function awaitedInSizes(facts: Facts, goal: Goal, resync: boolean, previous?: Snapshot): string | null {
  for (const [name, size] of Object.entries(goal.target)) {
    const group = groupIn(facts, name);
    const wanted = wantedOf(group, size, goal);
    const arrived = group.total === wanted || (resync && isPast(group.total, name, goal));
    const holds = isUpgrading(facts) && holdsThroughRollout(group, groupIn(previous, name), wanted);
    if (!holds && !(arrived && isSettled(group))) return awaitedInGroup(name, group, wanted);
    if (group.reconciling) return `the core to act on the size of group "${name}"`;
  }
  return null;
}

export function awaitedInGroup(name: string, group: GroupCounts, wanted: number): string {
  if (group.ready < wanted) return `${nodes(wanted - group.ready)} of group "${name}" to become ready`;
  if (group.total > wanted) return `${nodes(group.total - wanted)} to leave group "${name}"`;
  return `the core to aim group "${name}" at ${nodes(wanted)}, not ${sizeOf(group)}`;
}

/** An order whose size has been overwritten at the core waits for nodes that nothing is going to bring. */
export function overwrittenSizes(facts: Facts | null, goal: Goal): string[] {
  return Object.entries(goal.target).flatMap(([name, size]) => {
    const group = groupIn(facts, name);
    if (group.desired === undefined || group.desired === wantedOf(group, size, goal)) return [];
    return `The core aims group "${name}" at ${nodes(group.desired)}, not ${size}. It has yet to take this order, or someone has overwritten it.`;
  });
}

/** A change to an autoscaled group orders no size, so it waits for whatever the autoscaler wants. */
function wantedOf(group: GroupCounts, size: number, { kind, change }: Goal): number {
  const autoscaled = change?.autoscaled ? change.action : undefined;
  if (autoscaled === 'change') return sizeOf(group);
  return KIND_RULES[kind].followsAutoscaler || autoscaled === 'add' ? Math.max(size, group.desired ?? 0) : size;
}

function isPast(total: number, name: string, { kind, target, from = {}, change }: Goal): boolean {
  const size = target[name] ?? 0;
  if (KIND_RULES[kind].followsAutoscaler) return total > size;
  const before = Object.hasOwn(from, name) && change?.action !== 'remove' ? from[name] : undefined;
  return before !== undefined && (size < before ? total < size : total > size);
}

/**
 * An upgrade keeps a surge node in the group, so the group may not settle for hours, and one of its ready nodes may be
 * that surge node. The size has been reached once an old node has left, and enough nodes are still ready.
 */
function holdsThroughRollout(group: GroupFacts, before: GroupFacts, wanted: number): boolean {
  const { ready, total, desired, upToDate } = group;
  if (upToDate === undefined || before.upToDate === undefined) return false;
  const retired = total - upToDate < before.total - before.upToDate;
  return retired && desired === wanted && before.ready >= wanted && ready === wanted && total - wanted <= upToDate;
}
