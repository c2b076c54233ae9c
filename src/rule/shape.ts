// The whole shape that a job asks of its core, for cores that apply a cluster as one piece.
import { entryOf, type Facts, groupIn, type GroupSpec, sizeOf } from './facts.js';
import type { Goal } from './goal.js';
import type { Group, GroupSettings } from './groups.js';
import { LIMITS } from './limits.js';

/** Each recorded group's `min` and `max`, and the `parameters` that were ordered for it. */
export type Bounds = Record<string, Omit<GroupSettings, 'autoscaled'>>;

export function boundsOf(groups: Omit<Group, 'workers'>[]): Bounds {
  return Object.fromEntries(
    groups.map(({ name, min, max, parameters }) => [name, { min, max, ...(parameters && { parameters }) }]),
  );
}

/** The ranges of the groups that are handed to an autoscaler, if there are any. */
export function autoscaledOf(groups: Omit<Group, 'workers'>[]): Bounds | undefined {
  const ranges = groups.flatMap(({ name, min, max, autoscaled }) => (autoscaled ? { name, min, max } : []));
  return ranges.length > 0 ? boundsOf(ranges) : undefined;
}

/**
 * `orders` holds the cluster's running operations, and last the job's own goal. Whatever none of them sets stays as the
 * core has it, and so does a group that only the core knows.
 */
export function shapeOf(
  facts: Facts | null,
  bounds: Bounds,
  orders: Pick<Goal, 'kind' | 'target' | 'change'>[],
): Record<string, GroupSpec> {
  const names = [bounds, ...orders.map(({ target }) => target), facts?.groups ?? {}].flatMap(Object.keys);
  const specs = [...new Set(names)].map((name): [string, GroupSpec] => {
    const [group, recorded] = [groupIn(facts, name), entryOf(bounds, name)];
    const order = orders.findLast(({ target }) => Object.hasOwn(target, name));
    const { min = 0, max = LIMITS.workers } = order?.change ?? recorded ?? group;
    const ordered = order?.kind === 'provision' ? recorded : order?.change;
    const parameters = [ordered, group, recorded].find((each) => each?.parameters)?.parameters;
    return [name, { workers: order?.target[name] ?? sizeOf(group), min, max, parameters: parameters ?? {} }];
  });
  return Object.fromEntries(specs);
}
