// Whether a cluster accepts an upgrade.
import { type ClusterRecord, operationsOf } from './cluster.js';
import { type Admission, refuse } from './conflicts.js';
import { changesVersion } from './kinds.js';
import { groupOf, type Operation } from './operation.js';
import type { UpgradeOrder } from './orders.js';
import { offersRetry } from './status.js';
import { isLater, sameVersion } from './version.js';

export function admitUpgrade(record: ClusterRecord, { version }: UpgradeOrder): Admission {
  if (isLater(record.version, version)) {
    return refuse('invalid', `version: ${version} is lower than ${record.version}, which the cluster runs`);
  }
  // An upgrade that was a mistake can be replaced by one to a lower version, also after it was canceled.
  const desired = record.observed?.snapshot?.desiredVersion;
  const replaceable = operationsOf(record).some(isStalledUpgrade) || sameVersion(desired, record.orderedVersion);
  if (isLater(desired, version) && !replaceable) {
    return refuse('invalid', `version: ${version} is lower than ${desired}, which the core is working towards`);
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

/** A retry may be about to send a job. */
function followsGroup(operation: Operation): boolean {
  return operation.readOnly === true && groupOf(operation) !== undefined && !operation.retrying;
}

function isStalledUpgrade({ kind, status }: Operation): boolean {
  return changesVersion(kind) && offersRetry(status);
}
