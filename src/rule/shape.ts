// The whole shape that a job asks of its core, for cores that apply a cluster as one piece.
import { type Facts, groupIn, type GroupSpec, type Sizes, sizeOf } from './facts.js';
import { LIMITS } from './limits.js';

/** Each recorded group's `min` and `max`. */
export type Bounds = Record<string, { min: number; max: number }>;

export function boundsOf(groups: { name: string; min: number; max: number }[]): Bounds {
  return Object.fromEntries(groups.map(({ name, min, max }) => [name, { min, max }]));
}

/**
 * `targets` holds the job's own sizes and those of the cluster's running operations. Every other group keeps the size
 * that it has at the core, and so does a group that only the core knows.
 */
export function shapeOf(facts: Facts | null, bounds: Bounds, targets: Sizes): Record<string, GroupSpec> {
  const [recorded, wanted] = [new Map(Object.entries(bounds)), new Map(Object.entries(targets))];
  const specs = Object.keys({ ...bounds, ...targets, ...facts?.groups }).map((name): [string, GroupSpec] => {
    const group = groupIn(facts, name);
    const { min = 0, max = LIMITS.workers } = recorded.get(name) ?? group;
    return [name, { workers: wanted.get(name) ?? sizeOf(group), min, max, parameters: group.parameters ?? {} }];
  });
  return Object.fromEntries(specs);
}
