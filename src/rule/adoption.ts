// The record of a cluster that Dogwatch did not create.
import { NO_ACCOUNTS } from './accounts.js';
import { applyObserved, type ClusterRecord } from './cluster.js';
import { type Facts, sizesOf } from './facts.js';
import { groupFrom } from './groups.js';
import { LIMITS } from './limits.js';
import { snapshotOf } from './observed.js';
import type { Refusal } from './refusal.js';

/** A direct read of a cluster that is to be adopted. */
export interface Found {
  core: string;
  externalId: string;
  facts: Facts;
  /** When the read began. */
  at: number;
  place: string;
}

/** The shape of the tokens that Dogwatch gives its attempts. */
const OWN_TOKEN = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}-\d+$/;

export function refusalOfAdoption(facts: Facts): Refusal | null {
  const count = Object.keys(facts.groups).length;
  if (count <= LIMITS.groups) return null;
  return { code: 'invalid', message: `The cluster has ${count} groups, and Dogwatch takes at most ${LIMITS.groups}.` };
}

/** The sizes that the core wants now are no change. A group that is not settled last stood at its ready nodes. */
export function adoptedCluster(id: string, name: string, { core, externalId, facts, at, place }: Found): ClusterRecord {
  const snapshot = snapshotOf(facts, at, place);
  const record: ClusterRecord = {
    id,
    name,
    core,
    externalId,
    stage: 'running',
    groups: Object.entries(snapshot.groups).map(([group, state]) => groupFrom(group, state, state.ready)),
    operation: null,
    operations: [],
    accounts: { ...NO_ACCOUNTS, sizes: sizesOf(facts) },
  };
  return applyObserved(record, { snapshot });
}

/** Attempts of a record that was lost or forgotten. The next order has to stop them before it starts its own. */
export function leftoverTokens({ running = [] }: Facts): string[] {
  return running.filter((token) => OWN_TOKEN.test(token)).slice(0, LIMITS.groups);
}
