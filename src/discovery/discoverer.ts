// Finds the record of a listed cluster that the poller does not know. With `discover`, it adopts a cluster that has none.
import type { Logger } from 'pino';
import type { Config } from '../config/config.js';
import type { Core, Listing, ListItem } from '../cores/core.js';
import { inspect } from '../cores/inspect.js';
import { refusalOfAdoption } from '../rule/adoption.js';
import { idAtCore } from '../rule/cluster.js';
import type { Adoptions, Ownership } from '../service/adoptions.js';
import type { ListedCluster } from '../service/lists.js';
import { nameAll, type Naming, renamed } from './names.js';

interface Dependencies {
  config: Pick<Config, 'cores' | 'tokens' | 'oidc'>;
  adoptions: Adoptions;
  logger: Logger;
}

export class Discoverer {
  private listing: Listing = { items: [], problems: [] };
  /** By id. It is worked out only for a list that has an unknown cluster. */
  private namings?: Map<string, Naming>;

  constructor(
    private readonly core: [name: string, core: Core],
    private readonly dependencies: Dependencies,
  ) {}

  get discovers(): boolean {
    return this.dependencies.config.cores[this.core[0]]?.discover === true;
  }

  onListing(listing: Listing): void {
    const logged = new Set(this.listing.problems);
    for (const problem of listing.problems.filter((each) => !logged.has(each))) {
      this.dependencies.logger.warn({ core: this.core[0], problem }, "A cluster is left out of its core's list");
    }
    this.listing = listing;
    this.namings = undefined;
  }

  /** Undefined for a cluster that gets no record on this core. Throws if it is worth trying again. */
  async recordOf(item: ListItem): Promise<ListedCluster | undefined> {
    const { adoptions, config } = this.dependencies;
    const [core] = this.core;
    const ownership = await adoptions.ownership(core, item.id);
    if (ownership.cluster || ownership.forgotten) return ownership.cluster;
    this.namings ??= new Map(nameAll(this.listing.items, core, config).map((each) => [each.item.id, each]));
    const naming = this.namings.get(item.id);
    if (!naming?.tenant) return naming && this.skip(item, naming.note);
    const namesake = await adoptions.named(naming.tenant, naming.name);
    if (namesake?.record.core === core && idAtCore(namesake.record) === item.id) return namesake;
    // Two cores of one config may reach the same provisioner, and the other one has created this cluster.
    if (!this.discovers || namesake?.record.id === item.id) return undefined;
    return this.adopt(naming.tenant, namesake ? renamed(naming, core, 'is taken') : naming, ownership);
  }

  private async adopt(
    tenant: string,
    { item, name, note }: Naming,
    ownership: Ownership,
  ): Promise<ListedCluster | undefined> {
    const { adoptions, logger } = this.dependencies;
    const found = await inspect(this.core, { id: item.id, tenant, name });
    if (!found) throw new Error('The core lists this cluster, but a direct read does not find it.');
    const refusal = refusalOfAdoption(found.facts);
    if (refusal) return this.skip(item, refusal.message);
    // This is logged first, because an adoption can take effect although its call has timed out.
    const fields = { core: found.core, id: item.id, tenant, cluster: name };
    if (note)
      logger.warn({ ...fields, listedName: item.name, note }, 'Discovery is adopting a cluster under another name');
    else logger.info(fields, 'Discovery is adopting a cluster');
    await adoptions.take(tenant, name, found, ownership);
    return adoptions.named(tenant, name);
  }

  private skip({ id, name }: ListItem, note?: string): undefined {
    const fields = { core: this.core[0], id, listedName: name, note };
    if (this.discovers) this.dependencies.logger.warn(fields, 'Discovery skips a cluster');
    return undefined;
  }
}
