// Counts workflows by the value of a search attribute, in few calls. Temporal cannot group by a custom attribute, and a
// count for each value would use up its rate limit. So only the common values get a count each, and the workflows with
// any other value are listed in one call and counted here.
import { LRUCache } from 'lru-cache';
import { ATTRIBUTES, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import { label, type Visibility } from './visibility.js';

const MAX_LISTED = 50;
/** A value is common from this many workflows. A full list has such a value, as there are ten values at most. */
const COMMON = 5;
const NAMES = { status: ATTRIBUTES.status.name, health: HEALTH_ATTRIBUTE.name };

interface Grouping<V> {
  terms: string[];
  by: keyof typeof NAMES;
  values: readonly V[];
}

export class GroupedCounts {
  /** The values that the last read of each grouping had to count. */
  private readonly common = new LRUCache<string, string[]>({ max: 2000 });

  async read<V extends string>(
    visibility: Pick<Visibility, 'count' | 'page'>,
    { terms, by, values }: Grouping<V>,
  ): Promise<Record<V, number>> {
    const key = JSON.stringify([terms, by]);
    const having = (some: V[]): string[] => [...terms, `${NAMES[by]} IN (${some.map(label).join(', ')})`];
    const counts = Object.fromEntries(values.map((value) => [value, 0])) as Record<V, number>;
    const counted: V[] = [];
    let toCount = values.filter((value) => this.common.get(key)?.includes(value));
    do {
      counted.push(...toCount);
      const rest = values.filter((value) => !counted.includes(value));
      const [page] = await Promise.all([
        rest.length > 0 ? visibility.page(having(rest), { limit: MAX_LISTED }) : undefined,
        ...toCount.map(async (value) => (counts[value] = await visibility.count(having([value])))),
      ]);
      for (const value of rest) counts[value] = page?.items.filter((each) => each.attributes[by] === value).length ?? 0;
      toCount = page?.nextCursor ? rest.filter((value) => counts[value] >= COMMON) : [];
    } while (toCount.length > 0);
    const stillCommon = counted.filter((value) => counts[value] >= COMMON);
    this.common.set(key, stillCommon);
    return counts;
  }
}
