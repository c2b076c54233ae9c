// Cluster API keeps no output of an attempt. Its log is the conditions and Events of the objects that hold it up now,
// oldest first, so that new lines come at the end.
import type { LoggedAttempt } from '../core.js';
import { nullIfForbidden } from '../kubernetes/client.js';
import { oneLine } from './causes.js';
import { NEEDED_TO_SCALE } from './facts.js';
import { isSpent } from './fencing.js';
import { type Group, groupsOf } from './groups.js';
import { isOutdated, isReady, oldestFirst } from './machines.js';
import type {
  Cluster,
  ClusterObjects,
  Condition,
  GroupObject,
  Kube,
  KubeEvent,
  Machine,
  Reconciled,
  Ref,
} from './objects.js';
import { readObjects } from './read.js';

/** Machines that are stuck together nearly always say the same. */
const MAX_MACHINES = 10;
/** These conditions are in order when they are false, and all others when they are true. */
const BUSY_CONDITIONS = ['Paused', 'Deleting', 'ScalingUp', 'ScalingDown', 'RollingOut', 'Remediating', 'Updating'];
/** The Cluster's other conditions sum up groups that a scale does not wait for. */
const CONCERN_A_SCALE = ['Paused', 'Deleting', 'TopologyReconciled', ...NEEDED_TO_SCALE];

const ENDED = 'This attempt has ended. Cluster API shows only what holds a cluster up now, so it has no log of it.\n';

/** An object whose Events are shown. Dogwatch may not read a provider's object, so that has no conditions or uid. */
interface Subject extends Ref {
  uid?: string;
  conditions?: Condition[];
}

/** `remedy` says how to grant the right to list Events. */
export async function logOf(
  kube: Kube,
  cluster: Cluster,
  attempt: LoggedAttempt,
  remedy: string,
): Promise<string | null> {
  if (!attempt.current) return isSpent(cluster, attempt.token) ? ENDED : null;
  const objects = await readObjects(kube, cluster, { wholeMachines: true });
  const machines = machinesHoldingUp(objects, attempt);
  const subjects = [
    ...clusterSubjects(cluster, attempt),
    ...groupSubjects(objects, attempt),
    ...machines.slice(0, MAX_MACHINES).flatMap(machineSubjects),
  ];
  const keep = (event: KubeEvent): KubeEvent | undefined =>
    subjects.some((each) => isAbout(event, each)) ? event : undefined;
  const events = await kube.list('events', {}, keep).catch(nullIfForbidden);
  const { namespace, name } = cluster.metadata;
  const lines = [
    `What holds up this ${attempt.kind} of the Cluster ${namespace}/${name} now:`,
    ...(machines.length > MAX_MACHINES ? [`Only the ${MAX_MACHINES} oldest of its Machines are shown.`] : []),
    ...(events ? [] : [`Events are left out, because Dogwatch may not list them. ${remedy}`]),
    ...[...subjects.flatMap(conditionLines), ...(events ?? []).map(eventLine)].sort(),
  ];
  return [...new Set(lines)].map((line) => `${line}\n`).join('');
}

/** While one Machine comes or goes, the outdated ones only wait for their turn. */
function machinesHoldingUp(objects: ClusterObjects, attempt: LoggedAttempt): Machine[] {
  const all =
    attempt.kind === 'scale' ? groupsAwaited(objects, attempt).flatMap((group) => group.machines) : objects.machines;
  const unready = all.filter((machine) => !isReady(machine));
  return oldestFirst(unready.length > 0 ? unready : all.filter(isOutdated));
}

function groupsAwaited(objects: ClusterObjects, { kind, groups }: LoggedAttempt): Group[] {
  return groupsOf(objects).filter(({ name }) => kind !== 'scale' || groups.includes(name));
}

function clusterSubjects(cluster: Cluster, { kind }: LoggedAttempt): Subject[] {
  const own = subjectOf('Cluster', cluster);
  if (kind === 'scale')
    return [{ ...own, conditions: own.conditions.filter(({ type }) => CONCERN_A_SCALE.includes(type)) }];
  return [own, cluster.spec.infrastructureRef ?? [], cluster.spec.controlPlaneRef ?? []].flat();
}

function groupSubjects(objects: ClusterObjects, attempt: LoggedAttempt): Subject[] {
  return groupsAwaited(objects, attempt).flatMap(({ kind, object, machinesets }) => {
    if (!object) return [];
    const own = subjectOf(kind.title, kind.resource === 'machinepools' ? withPoolConditions(object) : object);
    const all = [own, ...machinesets.map((each) => subjectOf('MachineSet', each))];
    // A scale's own group may have Events that no condition hints at.
    return attempt.kind === 'scale' || all.some(({ conditions }) => conditions.length > 0) ? all : [];
  });
}

function withPoolConditions({ status, ...pool }: GroupObject): Reconciled {
  return {
    ...pool,
    status: { conditions: [...(status?.conditions ?? []), ...(status?.deprecated?.v1beta1?.conditions ?? [])] },
  };
}

/** A provider records why it cannot create or boot a machine on its own objects. */
function machineSubjects(machine: Machine): Subject[] {
  return [
    subjectOf('Machine', machine),
    machine.spec?.infrastructureRef ?? [],
    machine.spec?.bootstrap?.configRef ?? [],
  ].flat();
}

/** Keeps only the conditions that are not in order. */
function subjectOf(kind: string, { metadata: { name, uid }, status }: Reconciled): Required<Subject> {
  const inOrder = ({ type, status: value }: Condition): boolean =>
    value === (BUSY_CONDITIONS.includes(type) ? 'False' : 'True');
  return { kind, name, uid, conditions: status?.conditions?.filter((each) => !inOrder(each)) ?? [] };
}

/** An Event outlives its object, whose name may have been used again. */
function isAbout({ involvedObject: object }: KubeEvent, { kind, name, uid }: Subject): boolean {
  return object.kind === kind && object.name === name && (!uid || !object.uid || object.uid === uid);
}

function conditionLines({ kind, name, conditions = [] }: Subject): string[] {
  return conditions.map(({ lastTransitionTime, type, status, reason, message }) =>
    lineOf([lastTransitionTime, `${kind}/${name}`, `${type}=${status}`, reason], message),
  );
}

/** It has the first time and no count, so that an Event that repeats keeps its line. */
function eventLine({
  metadata,
  firstTimestamp,
  involvedObject: { kind, name },
  type,
  reason,
  message,
}: KubeEvent): string {
  return lineOf([firstTimestamp ?? metadata.creationTimestamp, `${kind}/${name}`, type, reason], message);
}

function lineOf(words: (string | undefined)[], message?: string): string {
  return [words.filter(Boolean).join(' '), message && oneLine(message)].filter(Boolean).join(': ');
}
