// Whether a cluster accepts an upgrade.
import { type ClusterRecord, operationsOf } from './cluster.js';
import { type Admission, refuse } from './conflicts.js';
import { changesVersion } from './kinds.js';
import { groupOf, type Operation } from './operation.js';
import type { UpgradeOrder } from './orders.js';
import { offersRetry } from './status.js';
import { hasBegunUpgrade, isLater, sameVersion } from './version.js';

export function admitUpgrade(record: ClusterRecord, { version }: UpgradeOrder): Admission {
  if (isLater(record.version, version)) {
    return refuse('invalid', `version: ${version} is lower than ${record.version}, which the cluster runs`);
  }
  const snapshot = record.observed?.snapshot;
  const desired = snapshot?.desiredVersion;
  if (snapshot && isLater(desired, version)) {
    const lower = `version: ${version} is lower than ${desired}`;
    if (hasBegunUpgrade(snapshot)) return refuse('invalid', `${lower}, which some of the cluster's nodes run already`);
    if (!mayTakeBack(record, desired)) return refuse('invalid', `${lower}, which the core is working towards`);
  }
  const blocker = inTheWayOfUpgrade(record);
  if (blocker) {
    const group = groupOf(blocker);
    const what = group === undefined ? `its ${blocker.kind}` : `the scale of group "${group}"`;
    return refuse('conflict', `The cluster cannot upgrade while ${what} is unfinished. Wait, or cancel it.`, blocker);
  }
  const spares = operationsOf(record).flatMap((operation) => (followsGroup(operation) ? operation.id : []));
  return { plan: { kind: 'upgrade', trigger: 'manual', target: {}, version }, spares };
}

export function inTheWayOfUpgrade(record: ClusterRecord): Operation | undefined {
  return operationsOf(record).find((operation) => !followsGroup(operation) && !isStalledUpgrade(operation));
}

/** A version that was a mistake can be taken back if its upgrade has stalled, or if Dogwatch ordered it. */
function mayTakeBack(record: ClusterRecord, desired?: string): boolean {
  const stalled = operationsOf(record).find(isStalledUpgrade);
  return sameVersion(desired, stalled?.version) || sameVersion(desired, record.orderedVersion);
}

/** A retry may be about to send a job. */
function followsGroup(operation: Operation): boolean {
  return operation.readOnly === true && groupOf(operation) !== undefined && !operation.retrying;
}

function isStalledUpgrade({ kind, status }: Operation): boolean {
  return changesVersion(kind) && offersRetry(status);
}
