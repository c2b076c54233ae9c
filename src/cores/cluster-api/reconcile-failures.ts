// Cluster API has no terminal failure, but a topology that keeps failing to reconcile needs a person.
import { LRUCache } from 'lru-cache';
import type { Failure } from '../../rule/facts.js';
import { oneLine } from './causes.js';
import { clusterWideTokens, latestTokens } from './fencing.js';
import { type Group, unappliedPart } from './groups.js';
import { type Cluster, conditionOf } from './objects.js';

const MAX_FAILING_CLUSTERS = 10_000;

/**
 * `ReconcileFailed` also shows briefly for a write conflict, so it fails an attempt only once it has lasted. The
 * condition's own time cannot show that: it stays the same when only the reason changes, and when a retry begins.
 */
export class ReconcileFailures {
  /** By Cluster and token: when the first read of an unbroken series showed the failure. */
  private readonly firstSeen = new LRUCache<string, Map<string, number>>({ max: MAX_FAILING_CLUSTERS });

  constructor(private readonly failAfter: number) {}

  /** The failures of the provision, of the upgrade, and of each scale that has not reached its group. */
  observe(cluster: Cluster, groups: Group[]): Failure[] {
    const { uid } = cluster.metadata;
    const { reason, message = '' } = conditionOf(cluster, 'TopologyReconciled') ?? {};
    if (reason !== 'ReconcileFailed') {
      this.firstSeen.delete(uid);
      return [];
    }
    const unapplied = groups.filter(unappliedPart).map(({ name }) => name);
    const tokens = [...clusterWideTokens(cluster), ...latestTokens(cluster, unapplied)];
    const [now, before] = [performance.now(), this.firstSeen.get(uid)];
    const since = new Map(tokens.map((token) => [token, before?.get(token) ?? now]));
    this.firstSeen.set(uid, since);
    const failure = { code: 'reconcile-failed', message: `Cluster API cannot apply the topology: ${oneLine(message)}` };
    return [...since].filter(([, at]) => now - at >= this.failAfter).map(([token]) => ({ token, ...failure }));
  }
}
