import type { Sizes } from '../../rule/facts.js';
import { LIMITS } from '../../rule/limits.js';
import type { Job } from '../core.js';

/** The `spec` of a cluster whose groups have these sizes, the widest range, and no parameters of their own. */
export function specOf(sizes: Sizes): Job['spec'] {
  const groups = Object.entries(sizes).map(
    ([name, workers]) => [name, { workers, min: 0, max: LIMITS.workers, parameters: {} }] as const,
  );
  return { groups: Object.fromEntries(groups) };
}
