// What `dogwatch recover` tells the operator.
import { titleOf } from '../../client/display/format.js';
import type { Cores } from '../../cores/core.js';
import { sizeOf } from '../../rule/facts.js';
import { sameObserved, type Snapshot } from '../../rule/observed.js';
import { printTable, sanitize } from '../terminal.js';
import type { Applied } from './apply.js';
import { type Finding, lastReading } from './compare.js';
import type { Plan } from './plan.js';

interface Entry {
  tenant: string;
  cluster: string;
  action: 'succeeded' | 'canceled' | 'watched' | 'updated' | 'dropped' | 'adopted' | 'error';
  /** The id of the operation that has succeeded, is canceled or is watched. */
  operation?: string;
  detail: string;
}

export interface Account {
  dryRun: boolean;
  /** How many clusters the backup has. One that has not changed has no entry. */
  clusters: number;
  entries: Entry[];
  /** The cores on which a cluster that was created after the backup may have been missed. */
  unlisted: { core: string; error: string | null }[];
}

/** A dry run has applied nothing. */
export function accountOf({ findings, strays, listings }: Plan, cores: Cores, applied?: Applied): Account {
  const entries = [
    ...findings.flatMap((finding) => entriesOf(finding, applied?.errors.get(finding))),
    ...strays.map((stray): Entry => {
      const { tenant, name, core, item } = stray;
      const [cluster, error] = [applied?.names.get(stray) ?? name, applied?.errors.get(stray)];
      if (error) return { tenant, cluster, action: 'error', detail: `${item.id} was not adopted: ${error}` };
      return { tenant, cluster, action: 'adopted', detail: `The core ${core} lists it as ${item.id}.` };
    }),
  ].sort((a, b) => a.tenant.localeCompare(b.tenant) || a.cluster.localeCompare(b.cluster));
  const unlisted = [...cores.keys()].flatMap((core) => {
    const listing = listings.get(core);
    return typeof listing === 'object' ? [] : { core, error: listing ?? null };
  });
  return { dryRun: !applied, clusters: findings.length, entries, unlisted };
}

export function isComplete({ entries, unlisted }: Account): boolean {
  return entries.every(({ action }) => action !== 'error') && unlisted.every(({ error }) => error === null);
}

export function printAccount(account: Account): void {
  const { dryRun, clusters, entries, unlisted } = account;
  const rows = entries.map(({ tenant, cluster, action, detail }) => ({
    tenant,
    cluster,
    action,
    detail: sanitize(detail),
  }));
  if (rows.length > 0) printTable(rows);
  console.log(`${rows.length > 0 ? '\n' : ''}Clusters in the backup: ${clusters}.`);
  for (const { core, error } of unlisted) {
    const cause = error === null ? 'has no list' : `could not be listed (${sanitize(error)})`;
    console.log(`The core ${core} ${cause}. Adopt the clusters that were created there since the backup.`);
  }
  if (dryRun) console.log('This was a dry run, and nothing was changed.');
  else if (isComplete(account)) console.log('The Temporal workers and the API may start now.');
  else console.log('Fix the errors and run this again, before any Temporal worker or API starts.');
}

function entriesOf({ subject, cluster, operations, error: unread }: Finding, failure?: string): Entry[] {
  const entry = (action: Entry['action'], detail: string, operation?: string): Entry => {
    return { tenant: subject.address.tenant, cluster: subject.address.name, action, operation, detail };
  };
  if (failure) return [entry('error', failure)];
  const entries = operations.map(({ operation, recovery }) => {
    const what = `The ${titleOf(operation)}, ${operation.status} in the backup,`;
    if (recovery.outdated) return entry('canceled', `${what} is out of date.`, operation.id);
    if (recovery.observation?.verdict === 'matches') return entry('succeeded', `${what} is done.`, operation.id);
    return entry('watched', `${what} is unfinished, and sends no more jobs.`, operation.id);
  });
  const snapshot = cluster.catchUp?.snapshot;
  if (unread) entries.push(entry('error', `The core could not be read: ${unread}`));
  else if (cluster.gone) entries.push(entry('dropped', 'The core no longer has this cluster.'));
  else if (snapshot?.exists && !sameObserved(lastReading(subject), { snapshot }))
    entries.push(entry('updated', `The core now has ${shapeOf(snapshot)}.`));
  return entries;
}

function shapeOf({ version, groups, deleting }: Snapshot): string {
  const sizes = Object.entries(groups).map(([name, group]) => `group ${name} ${group.ready}/${sizeOf(group)} ready`);
  return [version, ...sizes, deleting && 'a deletion under way'].filter(Boolean).join(', ') || 'no groups';
}
