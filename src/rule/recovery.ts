// How a record catches up with its core after Temporal's database was restored from a backup.
import { type Accounts, NO_ACCOUNTS } from './accounts.js';
import { applyObserved, type ClusterRecord, operationsOf } from './cluster.js';
import { isSettled, type Reason, sizesOf } from './facts.js';
import { type Group, groupsAfterReading } from './groups.js';
import type { Snapshot } from './observed.js';
import { groupOf } from './operation.js';
import { isUpgrading } from './version.js';

/** Why a retry does not restart an order that was unfinished in the backup. */
export const RESTORED: Reason = {
  code: 'restored',
  message:
    'This operation was restored from a backup, and may have been canceled or replaced since, so it sends no more ' +
    'jobs. Send the order again if it is still wanted, or cancel it.',
};

/** Why such an operation ends without reaching its target. */
export const OUTDATED: Reason = {
  code: 'restored',
  message: 'This operation was restored from a backup, and the core has since moved on to something else.',
};

/** What a direct read has shown of a cluster that still has its record. */
export interface CatchUp {
  snapshot: Snapshot;
  /** The ids of the operations that the core has finished, or has moved on from. */
  ended: string[];
  /** The groups for which the core reports other `parameters` than the record has. */
  changedParameters: string[];
}

/** `reshapes` says whether the core has the feature `groups`, so that lost orders may have changed the groups. */
export function caughtUp(record: ClusterRecord, catchUp: CatchUp, reshapes: boolean): ClusterRecord {
  const { snapshot } = catchUp;
  if (!snapshot.exists) return applyObserved(record, { snapshot });
  const groups = reshapes ? groupsAtCore(record, catchUp) : record.groups;
  return applyObserved({ ...record, groups, accounts: accountsAfter(record, catchUp) }, { snapshot });
}

/** The record takes the core's groups once, as an adopted one does at each read. */
function groupsAtCore(record: ClusterRecord, { snapshot, ended, changedParameters }: CatchUp): Group[] {
  const previous = record.observed?.snapshot;
  const watched = operationsOf(record).filter(({ id }) => !ended.includes(id));
  // A cluster that is still being built may not list all of its groups yet.
  const awaited = snapshot.ready || snapshot.provisioned ? [] : record.groups.map(({ name }) => name);
  const targeted = [...watched.map(groupOf), ...awaited.filter((name) => !Object.hasOwn(previous?.groups ?? {}, name))];
  return groupsAfterReading(record.groups, { snapshot, previous, targeted, adopted: true }).map((group) =>
    changedParameters.includes(group.name) ? { ...group, parameters: undefined } : group,
  );
}

/** A lost order that the core has finished needs no operation. One that it still works on is left to be followed. */
function accountsAfter(record: ClusterRecord, { snapshot, ended }: CatchUp): Accounts {
  const accounts = record.accounts ?? NO_ACCOUNTS;
  const previous = record.observed?.snapshot;
  const targets = operationsOf(record).flatMap(({ id, target }) => (ended.includes(id) ? Object.entries(target) : []));
  const settled = Object.entries(snapshot.groups).filter(([, group]) => isSettled(group));
  return {
    ...accounts,
    holds: accounts.holds.filter(({ id }) => !ended.includes(id)),
    sizes: {
      ...(previous && sizesOf(previous)),
      ...accounts.sizes,
      ...Object.fromEntries(targets),
      ...sizesOf({ groups: Object.fromEntries(settled) }),
    },
    version: isUpgrading(snapshot) ? (accounts.version ?? previous?.desiredVersion) : snapshot.desiredVersion,
    deleting: record.accounts ? accounts.deleting : previous?.deleting,
  };
}
