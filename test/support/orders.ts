// Orders and cluster records for tests of the rule and the workflows.
import { admit } from '../../src/rule/admission.js';
import { type ClusterRecord, operationsOf, withGroupOf, withOperations } from '../../src/rule/cluster.js';
import { DEFAULT_TIMEOUTS } from '../../src/rule/deadlines.js';
import { groupOf } from '../../src/rule/operation.js';
import {
  newCluster,
  openOperation,
  type Order,
  type ProvisionOrder,
  type ScaleOrder,
  type SetGroupOrder,
} from '../../src/rule/orders.js';

export function provisionOrder(workers = 3, name = 'shop'): ProvisionOrder {
  const groups = [{ name: 'default', workers, min: 1, max: 100 }];
  return { kind: 'provision', clusterId: `${name}-id`, name, core: 'main', version: null, parameters: {}, groups };
}

export function scaleOrder(workers: number, fields: Partial<ScaleOrder> = {}): ScaleOrder {
  return { kind: 'scale', workers, trigger: 'manual', supersede: false, ...fields };
}

export function autoscaleOrder(workers: number, fields: Partial<ScaleOrder> = {}): ScaleOrder {
  return scaleOrder(workers, { trigger: 'autoscale', ...fields });
}

export function setGroupOrder(group: string, fields: Partial<SetGroupOrder>): SetGroupOrder {
  return { kind: 'set-group', group, supersede: false, ...fields };
}

export const removeGroupOrder = (group: string): Order => ({ kind: 'remove-group', group, supersede: false });
export const upgradeOrder = (version = 'v1.35.0'): Order => ({ kind: 'upgrade', version });

/** An idle cluster with this confirmed size. */
export function running(workers: number, name = 'shop'): ClusterRecord {
  const order = provisionOrder(workers, name);
  return { ...newCluster(order, 0), stage: 'running', groups: order.groups };
}

/** An idle cluster with groups of these confirmed sizes. */
export function runningGroups(sizes: Record<string, number>, name = 'shop'): ClusterRecord {
  const groups = Object.entries(sizes).map(([group, workers]) => ({ name: group, workers, min: 0, max: 100 }));
  return { ...running(0, name), groups };
}

export function planFor(record: ClusterRecord, order: Order) {
  const admission = admit(order.kind === 'provision' ? null : record, order, true);
  if ('refusal' in admission) throw new Error(admission.refusal.message);
  if ('existing' in admission) throw new Error('The running operation answers this order.');
  return admission.plan;
}

/** The cluster after it has taken the order. */
export function submit(record: ClusterRecord, order: Order, id: string = order.kind, at = 0): ClusterRecord {
  const submission = { id, workflowId: id, at, tenant: 'default' };
  const plan = planFor(record, order);
  const opened = withGroupOf(record, plan);
  const { operation } = openOperation(opened, plan, submission, DEFAULT_TIMEOUTS);
  return withOperations(opened, [
    ...operationsOf(record).filter((other) => groupOf(other) !== groupOf(operation)),
    operation,
  ]);
}
