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

/** One line for each reason why some of these Machines are not ready, and then their names. The oldest Machine is first. */
export function unreadyLines(machines: Machine[], suffix = ''): string[] {
  const keyOf = ({ metadata }: Machine): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const unready = machines.filter((machine) => !isReady(machine)).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const namesByReason = new Map<string, string[]>();
  for (const machine of unready) {
    const reason = truncate(causeOf(reasonOf(machine)), MAX_REASON_LENGTH);
    namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), machine.metadata.name]);
  }
  return [...namesByReason].slice(0, MAX_REASONS).map(([reason, names]) => `${reason} (${listOf(names)}${suffix})`);
}

function reasonOf(machine: Machine): string {
  if (machine.metadata.deletionTimestamp)
    return `Deleting: ${conditionOf(machine, 'Deleting')?.message || 'Requested'}`;
  const condition = conditionOf(machine, isTrue(machine, 'Ready') ? 'Available' : 'Ready');
  return condition?.message || condition?.reason || 'Waiting for Cluster API to report its state';
}

function listOf(names: string[]): string {
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return `${names.length === 1 ? 'Machine' : 'Machines'} ${names.slice(0, MAX_NAMES).join(', ')}${more}`;
}
