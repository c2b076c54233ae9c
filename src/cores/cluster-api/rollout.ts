// How far a new version, or a group's new parameters, have got.
import { isDeepStrictEqual } from 'node:util';
import type { ControlPlane } from '../../rule/facts.js';
import { isLater } from '../../rule/version.js';
import { oneLine } from './causes.js';
import type { Group } from './groups.js';
import { isControlPlane, isOutdated, isReady, outdatedLines, unreadyLines } from './machines.js';
import {
  type Cluster,
  type ClusterObjects,
  conditionOf,
  isTopologySeen,
  isTrue,
  type Machine,
  type MachineTemplate,
} from './objects.js';

/** The oldest version in use, so that an upgrade shows as done only when it has reached the last Machine. */
export function versionOf({ cluster, machines }: ClusterObjects, groups: Group[]): string | undefined {
  const { controlPlane, workers } = cluster.status ?? {};
  const reported = [controlPlane, workers].flatMap((part) => part?.versions ?? []);
  const specs = [...machines.map(({ spec }) => spec), ...groups.map(({ object }) => object?.spec.template?.spec)];
  const versions = new Set([...reported, ...specs].flatMap((each) => each?.version ?? []));
  const [oldest] = [...versions].sort((one, other) => one.localeCompare(other, 'en', { numeric: true }));
  const isApplied = isTrue(cluster, 'TopologyReconciled') && isTopologySeen(cluster);
  return oldest ?? (isApplied ? cluster.spec.topology?.version : undefined);
}

/** Undefined for a control plane without Machines, such as a hosted one. A Machine that is not ready runs no version. */
export function controlPlaneOf({ cluster, machines }: ClusterObjects): ControlPlane | undefined {
  const own = machines.filter(isControlPlane);
  const upToDate = own.filter((machine) => isReady(machine) && isUpToDate(machine, cluster)).length;
  return own.length > 0 ? { total: own.length, upToDate } : undefined;
}

/** Cluster API holds a group back while the control plane upgrades, and calls its Machines `UpToDate` meanwhile. */
export function isHeldBack({ object }: Group, { spec }: Cluster): boolean {
  return isLater(spec.topology?.version, object?.spec.template?.spec?.version);
}

export function upToDateMachines(group: Group, cluster: Cluster): Machine[] {
  if (isHeldBack(group, cluster)) return [];
  return group.machines.filter((machine) => isUpToDate(machine, cluster) && !hasOldTemplate(machine, group));
}

function isUpToDate(machine: Machine, { spec }: Cluster): boolean {
  return !isOutdated(machine) && !isLater(spec.topology?.version, machine.spec?.version);
}

/** The comparison from which Cluster API sets `UpToDate`, a moment after the MachineDeployment has changed. */
function hasOldTemplate({ metadata }: Machine, { object, machinesets }: Group): boolean {
  const set = machinesets.find((each) => metadata.ownerReferences?.some(({ uid }) => uid === each.metadata.uid));
  return !!set && !isDeepStrictEqual(rolloutFieldsOf(set.spec?.template), rolloutFieldsOf(object?.spec.template));
}

/** Cluster API replaces a Machine when one of these changes. */
export function rolloutFieldsOf({ spec = {} }: MachineTemplate = {}): MachineTemplate {
  const { version, bootstrap, infrastructureRef, failureDomain } = spec;
  return { spec: { version, bootstrap, infrastructureRef, failureDomain } };
}

/** What an upgrade waits for, apart from the workers' Machines, which their groups name. */
export function upgradeLines({ cluster, machines }: ClusterObjects): string[] {
  const controlPlane = machines.filter(isControlPlane);
  const unready = unreadyLines(controlPlane, ' of the control plane');
  const rolling = controlPlane.some(isOutdated) && unready.length === 0;
  const lines = rolling ? outdatedLines(controlPlane, ' of the control plane') : unready;
  const { reason = '', message = '' } = conditionOf(cluster, 'TopologyReconciled') ?? {};
  if (!/Upgrad/.test(reason)) return controlPlane.some(isOutdated) ? lines : [];
  // The summary only repeats that an upgrade is under way, unless something other than a Machine holds it up.
  const explains = /hooks? .*blocking|deferred/.test(message) || machines.every(isReady);
  return explains && message ? [...lines, oneLine(message.replace('\n', ':\n'))] : lines;
}

/** Cluster API also waits for its last hook, and for the nodes of a MachinePool without Machines. */
export function isFinishingUpgrade(cluster: Cluster, version: string | undefined): boolean {
  const upgrading = conditionOf(cluster, 'TopologyReconciled')?.reason === 'ClusterUpgrading';
  return upgrading && !isLater(cluster.spec.topology?.version, version);
}
