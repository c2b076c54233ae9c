// What discovery would make of the cores' lists. `dogwatch discover --json` prints it as it is.
import { isStuck, WORST_FIRST } from '../../client/display/fleet.js';
import type { Config } from '../../config/config.js';
import { nameAll, type Naming, renamed } from '../../discovery/names.js';
import { previewOf } from '../../discovery/preview.js';
import { DEFAULT_TIMEOUTS } from '../../rule/deadlines.js';
import { sizeOf, sum } from '../../rule/facts.js';
import type { Kind } from '../../rule/kinds.js';
import type { Health } from '../../rule/observed.js';
import type { ClusterStatus } from '../../rule/status.js';
import type { CoreListing } from './list-cores.js';

export interface Item {
  core: string;
  externalId: string;
  /** Null for a cluster that discovery would skip. */
  tenant: string | null;
  name: string;
  /** The name that the core gave. */
  listedName: string;
  /** Why the cluster would be skipped or renamed. */
  note: string | null;
  status: ClusterStatus;
  stuck: boolean;
  health: Health;
  ready: number;
  wanted: number;
  /** The provision, upgrade or delete that has not finished. */
  unfinished: Kind | null;
  since: string | null;
  cause: string | null;
}

export interface Report {
  /** Worst first. */
  items: Item[];
  cores: { name: string; discover: boolean; problems: string[]; error: string | null }[];
}

export function reportOn(listings: CoreListing[], config: Config, now: number): Report {
  // Two cores may each list a cluster of one tenant and name.
  const taken = new Set<string>();
  const items = listings.flatMap(({ core, items: listed }) =>
    nameAll(listed, core, config).map((naming) => {
      const key = `${naming.tenant}/${naming.name}`;
      const free = !naming.tenant || !taken.has(key);
      taken.add(key);
      return itemOf(free ? naming : renamed(naming, core, 'is taken'), core, config, now);
    }),
  );
  const cores = listings.map(({ core: name, problems, error = null }) => {
    return { name, discover: config.cores[name]?.discover ?? false, problems, error };
  });
  return { items: items.sort(worstFirst), cores };
}

function itemOf({ item, tenant, name, note }: Naming, core: string, { policy }: Config, now: number): Item {
  const { status, health, unfinished, since, message } = previewOf(
    item.facts,
    policy.timeouts[core] ?? DEFAULT_TIMEOUTS,
    now,
  );
  const groups = Object.values(item.facts.groups);
  return {
    core,
    externalId: item.id,
    tenant: tenant ?? null,
    name,
    listedName: item.name,
    note: note ?? null,
    status,
    stuck: isStuck(status),
    health,
    ready: sum(groups.map(({ ready }) => ready)),
    wanted: sum(groups.map(sizeOf)),
    unfinished: unfinished ?? null,
    since: since ?? null,
    cause: message ?? null,
  };
}

const { compare } = new Intl.Collator('en', { numeric: true });

function worstFirst(a: Item, b: Item): number {
  return (
    WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status) ||
    Number(a.health === 'ok') - Number(b.health === 'ok') ||
    compare(a.tenant ?? '', b.tenant ?? '') ||
    compare(a.name, b.name)
  );
}
