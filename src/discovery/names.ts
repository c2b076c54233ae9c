// The tenant and the name under which discovery adopts each listed cluster. Both depend only on the list, so a fleet
// that is discovered again gets the same ones.
import { createHash } from 'node:crypto';
import { type Config, hasSignIn } from '../config/config.js';
import type { ListItem } from '../cores/core.js';
import { DNS_LABEL } from '../rule/limits.js';
import { DEFAULT_TENANT } from '../workflows/definitions/names.js';

export interface Naming {
  item: ListItem;
  /** Undefined for a cluster that is skipped. */
  tenant?: string;
  name: string;
  /** Why the cluster is skipped, or why it does not get the listed name. */
  note?: string;
}

/** Oldest first. Of several clusters with one tenant and name, the oldest keeps the name. */
export function nameAll(items: ListItem[], core: string, config: Pick<Config, 'cores' | 'tokens' | 'oidc'>): Naming[] {
  const fallback = config.cores[core]?.defaultTenant ?? (hasSignIn(config) ? undefined : DEFAULT_TENANT);
  const taken = new Set<string>();
  return items.toSorted(byAge).map((item) => {
    const { name } = item;
    const tenant = DNS_LABEL.test(item.tenant ?? '') ? item.tenant : fallback;
    if (!tenant) return { item, name, note: `It has no valid tenant. Set cores.${core}.defaultTenant to adopt it.` };
    if (!DNS_LABEL.test(name)) return renamed({ item, tenant, name }, core, 'is no DNS label');
    if (taken.has(`${tenant}/${name}`)) return renamed({ item, tenant, name }, core, 'is taken');
    taken.add(`${tenant}/${name}`);
    return { item, tenant, name };
  });
}

/** Keeps what it can of the listed name, and adds a hash of the core and the id. */
export function renamed(naming: Naming, core: string, problem: string): Naming {
  const { id, name } = naming.item;
  const hash = createHash('sha256').update(JSON.stringify([core, id]));
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ['cluster'];
  const stem = words.join('-').slice(0, 54).replace(/-$/, '');
  return { ...naming, name: `${stem}-${hash.digest('hex').slice(0, 8)}`, note: `Its own name ${problem}.` };
}

function byAge(a: ListItem, b: ListItem): number {
  const keyOf = ({ id, facts }: ListItem): string => `${facts.createdAt ?? '~'} ${id}`;
  return keyOf(a) < keyOf(b) ? -1 : 1;
}
