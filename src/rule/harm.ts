// Why an attempt may not start: the cluster has changed since the order, and the job would now do damage.
import { type Facts, groupIn, type Reason, reasonOf } from './facts.js';
import { type Goal, groupsAwaitedBy, nodes } from './goal.js';
import { KIND_RULES } from './kinds.js';
import { versionBeyond } from './match-version.js';

export function harmOfRestart(facts: Facts | null, goal: Goal): Reason | null {
  if (!facts || goal.readOnly) return null;
  const paused = facts.paused ?? groupsAwaitedBy(goal, facts).flatMap((name) => groupIn(facts, name).paused ?? [])[0];
  if (paused) return reasonOf({ code: 'paused', message: `${paused} Resume it, and retry.` });
  return harmToVersion(facts, goal) ?? harmToSizes(facts, goal);
}

/** No attempt asks for a downgrade. */
export function harmToVersion(facts: Facts | null, goal: Goal): Reason | null {
  const later = facts && versionBeyond(facts, goal);
  if (!later) return null;
  const message =
    `The core has gone on to ${later}, so an upgrade to ${goal.version} would take the cluster back. ` +
    `Retry once the cluster has settled, upgrade it to ${later}, or cancel to leave it as it is.`;
  return { code: 'overtaken', message };
}

/** A restart may not remove more nodes than the order did, nor add nodes where the order removed them. */
function harmToSizes(facts: Facts, { kind, target, from = {} }: Goal): Reason | null {
  for (const [name, before] of Object.entries(from)) {
    const { total } = groupIn(facts, name);
    const size = target[name] ?? before;
    const removesMore = total > Math.max(before, size);
    const addsBack = KIND_RULES[kind].scope === 'group' && size < before && total < size;
    if (!removesMore && !addsBack) continue;
    const effect = removesMore ? `remove ${total - size}` : `add ${size - total}`;
    const resyncs = size < before ? total < size : total > size;
    return overtaken(name, before, total, `a restart would ${effect}`, resyncs);
  }
  return null;
}

/** For an order that was taken without a fresh read: one that was to add nodes may not remove any. */
export function harmOfBlindOrder(facts: Facts | null, { target, from = {} }: Goal): Reason | null {
  for (const [name, before] of Object.entries(from)) {
    const [{ total }, size = before] = [groupIn(facts, name), target[name]];
    if (size >= before && total > size)
      return overtaken(name, before, total, `this order would remove ${total - size}`);
  }
  return null;
}

function overtaken(group: string, before: number, total: number, effect: string, resyncs = false): Reason {
  const retry = resyncs ? 'Retry once the group has settled, or scale it' : 'Scale it';
  const message =
    `Group "${group}" has ${nodes(total)}, and was known to have ${before} when this was ordered, so ${effect}. ` +
    `${retry} to the size that you want, or cancel to leave it as it is.`;
  return { code: 'overtaken', message };
}
