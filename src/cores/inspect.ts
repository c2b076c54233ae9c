// Reads a cluster that has no record yet, in order to adopt it.
import { createHash } from 'node:crypto';
import { withTimeout } from '../concurrency/timeout.js';
import type { Found } from '../rule/adoption.js';
import { factsIn } from '../rule/facts.js';
import type { ClusterRef, Core } from './core.js';

const INSPECT_TIMEOUT_MS = 30_000;

/** A hash of where the core's config points. */
export async function placeOf(core: Core): Promise<string> {
  const hash = createHash('sha256').update((await core.place?.()) ?? '');
  return hash.digest('base64url').slice(0, 12);
}

/** Null if the core has no such cluster. Throws if the core cannot be read. */
export function inspect(
  [name, core]: [string, Core],
  cluster: ClusterRef,
  { urgent = false } = {},
): Promise<Found | null> {
  return withTimeout({ timeoutMs: INSPECT_TIMEOUT_MS }, async (signal) => {
    const at = Date.now();
    const id = core.identify ? await core.identify(cluster.id, { signal }) : cluster.id;
    if (id === null) return null;
    const facts = factsIn(await core.observe({ ...cluster, id }, { resync: false, direct: true, urgent, signal }));
    return facts && { core: name, externalId: id, facts, at, place: await placeOf(core) };
  });
}
