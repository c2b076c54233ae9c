// What Machines say about themselves.
import { truncate } from '../../rule/limits.js';
import { causeOf } from './causes.js';
import { conditionOf, isTrue, type Machine } from './objects.js';

const MAX_NAMES = 3;
const MAX_REASONS = 3;
/** One long reason must leave room for the others in a message. */
const MAX_REASON_LENGTH = 500;

export function isControlPlane({ metadata }: Machine): boolean {
  return metadata.labels?.['cluster.x-k8s.io/control-plane'] !== undefined;
}

export function hasJoined(machine: Machine): boolean {
  return machine.status?.nodeRef !== undefined || isTrue(machine, 'Ready');
}

/** `Available` is `Ready` that has lasted for `minReadySeconds`. */
export function isReady(machine: Machine): boolean {
  return !machine.metadata.deletionTimestamp && isTrue(machine, 'Ready') && isTrue(machine, 'Available');
}

/** Some control plane providers never set the condition. */
export function isOutdated(machine: Machine): boolean {
  return conditionOf(machine, 'UpToDate')?.status === 'False';
}

export function oldestFirst(machines: Machine[]): Machine[] {
  const keyOf = ({ metadata }: Machine): string => `${metadata.creationTimestamp} ${metadata.name}`;
  return [...machines].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

export function unreadyLines(machines: Machine[], suffix = ''): string[] {
  const unready = machines.filter((machine) => !isReady(machine));
  return linesOf(unready, unreadyReasonOf, suffix);
}

export function outdatedLines(machines: Machine[], suffix: string): string[] {
  const reasonOf = (machine: Machine): string =>
    `Not up to date:\n${conditionOf(machine, 'UpToDate')?.message || 'No reason given'}`;
  return linesOf(machines.filter(isOutdated), reasonOf, suffix);
}

/** One line for each reason, and then the names of its Machines. The oldest Machine is first. */
function linesOf(machines: Machine[], reasonOf: (machine: Machine) => string, suffix: string): string[] {
  const namesByReason = new Map<string, string[]>();
  for (const machine of oldestFirst(machines)) {
    const reason = truncate(causeOf(reasonOf(machine)), MAX_REASON_LENGTH);
    namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), machine.metadata.name]);
  }
  return [...namesByReason].slice(0, MAX_REASONS).map(([reason, names]) => `${reason} (${listOf(names)}${suffix})`);
}

function unreadyReasonOf(machine: Machine): string {
  if (machine.metadata.deletionTimestamp)
    return `Deleting: ${conditionOf(machine, 'Deleting')?.message || 'Requested'}`;
  const condition = conditionOf(machine, isTrue(machine, 'Ready') ? 'Available' : 'Ready');
  return condition?.message || condition?.reason || 'Waiting for Cluster API to report its state';
}

function listOf(names: string[]): string {
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return `${names.length === 1 ? 'Machine' : 'Machines'} ${names.slice(0, MAX_NAMES).join(', ')}${more}`;
}
