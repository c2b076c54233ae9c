// Which orders a cluster accepts.
import { admitGroupOrder, isLastGroup } from './admit-group.js';
import { admitUpgrade } from './admit-upgrade.js';
import { type ClusterRecord, clusterWideOperation, operationsOf, statusOf } from './cluster.js';
import { type Admission, placeScale, refuse } from './conflicts.js';
import { type Feature, sizeOf } from './facts.js';
import { type Group, settingsOf } from './groups.js';
import { groupOf, type Operation } from './operation.js';
import { lastCounts, type Order, type Plan, type ScaleOrder } from './orders.js';
import { hasFeature, type Policy } from './policy.js';
import type { Refusal } from './refusal.js';
import { clockRuns } from './status.js';

const FEATURE_OF: Partial<Record<Order['kind'], Feature>> = {
  'set-group': 'groups',
  'remove-group': 'groups',
  upgrade: 'upgrade',
};

/**
 * Decides all that does not depend on a fresh read of the core, which `checkAgainstCore` decides. `concurrent` says
 * whether the core has the feature `concurrent-groups`.
 */
export function admit(record: ClusterRecord | null, order: Order, concurrent: boolean): Admission {
  const exists = record !== null && statusOf(record) !== null;
  if (order.kind === 'provision') {
    if (exists) return refuse('conflict', `The name "${order.name}" is taken.`);
    const target = Object.fromEntries(order.groups.map((group) => [group.name, group.workers]));
    return { plan: { kind: 'provision', trigger: 'manual', target } };
  }
  if (!exists) return refuse('not-found', 'There is no such cluster.');
  if (order.kind === 'delete') return { plan: { kind: 'delete', trigger: 'manual', target: {} } };
  if (order.kind === 'upgrade') return admitUpgrade(record, order);
  return order.kind === 'scale' ? admitScale(record, order, concurrent) : admitGroupOrder(record, order, concurrent);
}

/** Says why the config of the cluster's core does not allow the order. */
export function checkAgainstConfig(
  record: ClusterRecord | null,
  order: Order,
  core: string,
  policy: Policy,
): Refusal | null {
  if (policy.readOnly?.includes(core)) {
    return { code: 'conflict', message: `The core "${core}" is readOnly, so Dogwatch sends it no order.` };
  }
  const needed = [FEATURE_OF[order.kind], order.kind === 'set-group' && order.autoscaled && ('list' as const)];
  const missing = needed.find((feature) => feature && hasFeature(policy, core, feature) === false);
  if (missing) return { code: 'invalid', message: `The core "${core}" lacks the feature "${missing}".` };
  const last = record && order.kind === 'remove-group' && isLastGroup(record, order.group);
  if (!last || policy.allowNoGroups?.includes(core)) return null;
  const message = `group: "${order.group}" is the cluster's last group, and the core "${core}" needs one.`;
  return { code: 'invalid', message: `${message} Add another first, scale it to 0, or delete the cluster.` };
}

/** Checks an admitted order once the core has been asked. `fresh` says whether it answered. */
export function checkAgainstCore(record: ClusterRecord, order: Order, fresh: boolean): Refusal | null {
  if (order.kind === 'provision' || order.kind === 'delete') return null;
  if (record.stage !== 'running' && !clusterWideOperation(record)) {
    const verb = order.kind === 'upgrade' ? 'upgraded' : 'scaled';
    const message = `The cluster was canceled. It can be ${verb} again once its core reports it as ready.`;
    return { code: 'conflict', message };
  }
  if (order.kind === 'set-group' && order.workers === undefined && !fresh) {
    return { code: 'unavailable', message: 'The core cannot be read, so the size is not known. Send "workers".' };
  }
  return order.kind === 'scale' ? checkExpectedWorkers(record, order, fresh) : null;
}

function checkExpectedWorkers(record: ClusterRecord, order: ScaleOrder, fresh: boolean): Refusal | null {
  const group = groupFor(record, order);
  const { expectedWorkers } = order;
  if (!group || expectedWorkers === undefined) return null;
  if (!fresh) return { code: 'unavailable', message: 'The core cannot be read, so expectedWorkers cannot be checked.' };
  const size = sizeOf(lastCounts(record, group));
  if (size === expectedWorkers) return null;
  return {
    code: 'conflict',
    message: `The size of group "${group.name}" is ${size}, not ${expectedWorkers}, so nothing was scaled.`,
  };
}

/** The unfinished operations on whose latest state the order's admission depends. */
export function bearingOn(record: ClusterRecord, order: Order, concurrent: boolean): Operation[] {
  const group = order.kind === 'scale' ? groupFor(record, order)?.name : undefined;
  const all = order.kind === 'scale' ? !concurrent : Object.hasOwn(FEATURE_OF, order.kind);
  return operationsOf(record).filter((operation) => all || [undefined, group].includes(groupOf(operation)));
}

function groupFor({ groups }: ClusterRecord, order: ScaleOrder): Group | undefined {
  return groups.find(({ name }) => (order.group ? name === order.group : groups.length === 1));
}

function admitScale(record: ClusterRecord, order: ScaleOrder, concurrent: boolean): Admission {
  const group = groupFor(record, order);
  if (record.groups.length === 0) return refuse('invalid', 'group: the cluster has no group. Add one first');
  if (!group) return refuse('invalid', `group: must be one of ${record.groups.map(({ name }) => name).join(', ')}`);
  const refusal = validateScale(group, order);
  if (refusal) return refusal;
  const wide = clusterWideOperation(record);
  if (wide) return resizeProvision(record, wide, group, order);

  // A scale that replaces the order to add its group still has to add it.
  const adds = group.adding && { change: { action: 'add', ...settingsOf(group) } as const };
  const plan: Plan = { kind: 'scale', trigger: order.trigger, target: { [group.name]: order.workers }, ...adds };
  return placeScale(record, plan, order.supersede, concurrent);
}

function validateScale({ min, max, autoscaled }: Group, { workers }: ScaleOrder): Admission | null {
  if (workers < min || workers > max) {
    return refuse('invalid', `workers: ${workers} is outside the group's min ${min} and max ${max}`);
  }
  return autoscaled ? refuse('conflict', "This group's size belongs to the autoscaler at its core.") : null;
}

/** A provision that is stuck can be given another size. No other group is cut back to the size first ordered. */
function resizeProvision(record: ClusterRecord, wide: Operation, group: Group, order: ScaleOrder): Admission {
  const message = `The cluster cannot scale while its ${wide.kind} is unfinished.`;
  if (wide.kind !== 'provision' || clockRuns(wide.status) || order.trigger !== 'manual') {
    return refuse('conflict', message, wide);
  }
  if (!order.supersede)
    return refuse('conflict', `${message} To provision at this size, send "supersede": true.`, wide);
  const sizes = record.groups.map((each): [string, number] => {
    const ordered = wide.target[each.name] ?? 0;
    const kept = each.autoscaled ? ordered : Math.max(ordered, sizeOf(lastCounts(record, each)));
    return [each.name, each === group ? order.workers : kept];
  });
  return { plan: { kind: 'provision', trigger: 'manual', target: Object.fromEntries(sizes) } };
}
