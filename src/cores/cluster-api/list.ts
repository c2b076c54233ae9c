// Lists every cluster in the configured namespaces.
import pLimit from 'p-limit';
import { type Facts, type GroupFacts, isSettled } from '../../rule/facts.js';
import type { Listing } from '../core.js';
import { explainDenial } from './access.js';
import { type ClusterApiConfig, namespacesOf } from './config.js';
import { identityOf, selectClusters } from './identity.js';
import type { Cluster, ClusterObjects, Kube } from './objects.js';
import { type Outline, withGroups, withMachines } from './read.js';

const MAX_CONCURRENT_NAMESPACES = 4;

/**
 * Machines are most of a fleet's bytes. The Machines of a cluster that was ready and settled are read again only once
 * its Cluster, a MachineDeployment or a MachinePool has changed, and Cluster API reports a Machine's change on those.
 */
export class ClusterLister {
  /** The facts of the last list's settled clusters, by the revision of their objects. */
  private settled = new Map<string, Facts>();

  constructor(
    private readonly config: ClusterApiConfig,
    private readonly factsOf: (objects: ClusterObjects) => Facts,
  ) {}

  async list(kube: Kube): Promise<Listing> {
    const listing: Listing = { items: [], problems: [] };
    const [before, settled] = [this.settled, new Map<string, Facts>()];

    const add = (outline: Outline, read: () => Facts): void => {
      const { cluster, machinepools } = outline;
      try {
        const facts = read();
        listing.items.push({ ...identityOf(cluster, this.config), facts });
        if (isAtRest(facts)) settled.set(revisionOf(outline), facts);
        if (machinepools || !cluster.spec.topology?.workers?.machinePools) return;
        listing.problems.push(problem(cluster, 'is listed without its MachinePools, which Dogwatch may not list.'));
      } catch (error) {
        listing.problems.push(problem(cluster, `is left out, because it is malformed: ${(error as Error).message}`));
      }
    };

    const listIn = async (scope: Kube): Promise<void> => {
      const changed: Outline[] = [];
      for (const outline of await withGroups(scope, await selectClusters(scope, this.config))) {
        const facts = before.get(revisionOf(outline));
        if (facts) add(outline, () => facts);
        else changed.push(outline);
      }
      for (const objects of await withMachines(scope, changed)) add(objects, () => this.factsOf(objects));
    };

    const limit = pLimit(MAX_CONCURRENT_NAMESPACES);
    const lists = namespacesOf(this.config).map((namespace) =>
      limit(listIn, kube.in(namespace)).catch(explainDenial(namespace, this.config)),
    );
    await Promise.all(lists).finally(() => limit.clearQueue());
    this.settled = settled;
    return { items: listing.items, problems: listing.problems.sort() };
  }
}

function isAtRest({ ready, message, groups }: Facts): boolean {
  const isDone = (group: GroupFacts): boolean =>
    isSettled(group) && !group.reconciling && group.upToDate === group.total;
  return ready && !message && Object.values(groups).every(isDone);
}

function revisionOf({ cluster, machinedeployments, machinepools }: Outline): string {
  const objects = [cluster, ...machinedeployments, ...(machinepools ?? [])];
  return objects.map(({ metadata }) => `${metadata.uid}@${metadata.resourceVersion}`).join();
}

function problem({ metadata }: Cluster, what: string): string {
  return `The Cluster "${metadata.namespace}/${metadata.name}" ${what}`;
}
