// Whether a cluster accepts an order to add, change or remove a group, and the scale that carries the order out.
import { type ClusterRecord, clusterWideOperation, operationsOf } from './cluster.js';
import { type Admission, operationOn, placeScale, refuse } from './conflicts.js';
import { sizeOf, sum } from './facts.js';
import { type Group, type GroupChange, groupNamed, type GroupSettings, settingsOf } from './groups.js';
import { DNS_LABEL, LIMITS } from './limits.js';
import { groupOf } from './operation.js';
import { lastCounts, type RemoveGroupOrder, type SetGroupOrder } from './orders.js';

type GroupOrder = SetGroupOrder | RemoveGroupOrder;

interface Scale {
  workers: number;
  change: GroupChange;
}

export function admitGroupOrder(record: ClusterRecord, order: GroupOrder, concurrent: boolean): Admission {
  const group = groupNamed(record.groups, record.observed?.snapshot, order.group);
  if (!group && order.kind === 'remove-group') return refuse('not-found', `There is no group "${order.group}".`);
  const scale = order.kind === 'set-group' ? scaleToSet(record, order, group) : scaleToRemove(group);
  if (typeof scale === 'string') return refuse('invalid', scale);
  const wide = clusterWideOperation(record);
  if (wide) return refuse('conflict', `The groups cannot change while the cluster's ${wide.kind} is unfinished.`, wide);
  const target = { [order.group]: scale.workers };
  const again = group && scale.change.action === 'add' && { addsAgain: true };
  const plan = { kind: 'scale', trigger: 'manual', target, change: scale.change, ...again } as const;
  return placeScale(record, plan, order.supersede, concurrent);
}

/** Whether no other group is sure to stay: one that is still to come, or about to go, does not count. */
export function isLastGroup(record: ClusterRecord, name: string): boolean {
  const recorded = record.groups.flatMap((group) => (group.adding ? [] : group.name));
  const present = [...recorded, ...Object.keys(record.observed?.snapshot?.groups ?? {})];
  const stays = (other: string): boolean => other !== name && operationOn(record, other)?.change?.action !== 'remove';
  return present.includes(name) && !present.some(stays);
}

function scaleToRemove(group?: Group): Scale {
  return { workers: 0, change: { action: 'remove', min: 0, max: group?.max ?? 0 } };
}

/** Text says what is wrong with the order. */
function scaleToSet(record: ClusterRecord, order: SetGroupOrder, group?: Group): Scale | string {
  const action = group && !group.adding ? 'change' : 'add';
  const last = lastOrdered(record, order.group, group);
  const { min = last.min, max = last.max, autoscaled = last.autoscaled, parameters = last.parameters } = order;
  const change = { action, ...settingsOf({ min, max, autoscaled, parameters }) } as const;
  const problem = (group ? null : problemOfNewGroup(record, order.group)) ?? problemOfSettings(record, order, change);
  if (problem) return problem;
  const workers = sizeFor(order, change, last.workers, group?.autoscaled);
  return typeof workers === 'string' ? workers : { workers, change };
}

/** What a field that is left out keeps. An unfinished order counts, so that it can be corrected field by field. */
function lastOrdered(record: ClusterRecord, name: string, group?: Group): GroupSettings & { workers?: number } {
  if (!group) return { min: 0, max: LIMITS.workers };
  const found = operationOn(record, name);
  const own = found?.readOnly || found?.change?.action === 'remove' ? undefined : found;
  const { parameters, ...bounds } = settingsOf(group);
  const settings = own?.change ?? (group.adding ? { ...bounds, parameters } : bounds);
  const ordered = settings.autoscaled ? undefined : own?.target[name];
  return { ...settings, workers: ordered ?? sizeOf(lastCounts(record, group)) };
}

function problemOfNewGroup({ groups }: ClusterRecord, name: string): string | null {
  if (!DNS_LABEL.test(name))
    return 'group: must be a DNS label: 1 to 63 of a-z, 0-9 and "-", with no "-" at either end';
  return groups.length < LIMITS.groups ? null : `group: a cluster has at most ${LIMITS.groups} groups`;
}

function problemOfSettings(record: ClusterRecord, order: SetGroupOrder, { min, max }: GroupChange): string | null {
  if (min > max) return `min: ${min} is above max ${max}`;
  if (!order.parameters) return null;
  const recorded = record.groups.filter(({ name }) => name !== order.group);
  const ordered = operationsOf(record).filter((each) => groupOf(each) !== order.group && each.change?.action !== 'add');
  const all = [order, ...recorded, ...ordered.map(({ change }) => change)];
  const length = sum(all.map((each) => (each?.parameters ? JSON.stringify(each.parameters).length : 0)));
  const limit = LIMITS.groupParameters;
  return length > limit ? `parameters: those of all groups together may have at most ${limit / 1024} KiB` : null;
}

/** An autoscaled group begins at its `min`, and from then on keeps whatever size its autoscaler gives it. */
function sizeFor(
  { workers }: SetGroupOrder,
  change: GroupChange,
  current?: number,
  wasAutoscaled?: boolean,
): number | string {
  const { action, min, max, autoscaled } = change;
  const outside = (size: number = min): boolean => size < min || size > max;
  if (outside(workers)) return `workers: ${workers} is outside min ${min} and max ${max}`;
  if (autoscaled && action === 'add')
    return (workers ?? min) === min ? min : `workers: must equal min ${min} in a new autoscaled group`;
  if (autoscaled && wasAutoscaled) return current ?? min;
  const size = autoscaled ? current : (workers ?? current);
  if (size === undefined) return 'workers: is required for a new group';
  const field = autoscaled ? 'autoscaled: scale the group first' : 'workers: is required';
  return outside(size) ? `${field}, because ${size} is outside min ${min} and max ${max}` : size;
}
