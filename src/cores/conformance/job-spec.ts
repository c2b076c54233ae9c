// The parts of a job that Dogwatch derives from its order, and the goal against which Dogwatch would judge the job.
import { entryOf, type Sizes } from '../../rule/facts.js';
import type { Goal } from '../../rule/goal.js';
import { LIMITS } from '../../rule/limits.js';
import type { Job } from '../core.js';

export type Order = Pick<Job, 'groups' | 'change' | 'remove'>;

/** The `spec` of a cluster whose groups have these sizes, the widest range, and no parameters of their own. */
export function specOf(sizes: Sizes): Job['spec'] {
  return specAfter({ groups: {} }, { groups: sizes });
}

export function specAfter(before: Job['spec'], { groups, change = {}, remove = [] }: Order): Job['spec'] {
  const ordered = Object.entries(groups).map(([name, workers]) => {
    const {
      min = 0,
      max = LIMITS.workers,
      parameters = {},
    } = { ...entryOf(before.groups, name), ...entryOf(change, name) };
    return [name, { workers, min, max, parameters }] as const;
  });
  const all = [...Object.entries(before.groups), ...ordered];
  return { groups: Object.fromEntries(all.filter(([name]) => !remove.includes(name))) };
}

/** Only for an upgrade or a group order. Sizes alone show whether any other job has succeeded. */
export function goalOf({ kind, token, version, groups: target, change, remove }: Job): Goal | undefined {
  const goal = { kind, token, target };
  if (kind === 'upgrade') return { ...goal, version: version ?? undefined };
  if (remove) return { ...goal, change: { action: 'remove', min: 0, max: 0 } };
  const [settings] = Object.values(change ?? {});
  return settings && { ...goal, change: { action: 'change', ...settings } };
}
