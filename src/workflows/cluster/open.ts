// Opens an operation, for an order or for a change that was made at the core.
import { ApplicationFailure, isCancellation } from '@temporalio/workflow';
import { NO_ACCOUNTS } from '../../rule/accounts.js';
import { type ClusterRecord, withGroupOf } from '../../rule/cluster.js';
import type { Timeouts } from '../../rule/deadlines.js';
import type { StartingPoint } from '../../rule/goal.js';
import { type Author, groupOf, type Operation } from '../../rule/operation.js';
import { openOperation, type Plan, startingSizes } from '../../rule/orders.js';
import { followingOf, type Policy, timeoutsOf } from '../../rule/policy.js';
import type { Refusal } from '../../rule/refusal.js';
import { REFUSED } from '../definitions/messages.js';
import { operationWorkflowId } from '../definitions/names.js';
import { type ClusterSpec, type SubmitRequest, VERSION } from '../definitions/payloads.js';
import type { Children } from './children.js';
import { type ClusterManager, groupSpecsOf } from './manager.js';

/** The two halves of a cluster workflow's state. */
export interface Parts {
  manager: ClusterManager;
  children: Children;
}

interface Opening extends Pick<SubmitRequest, 'id' | 'at' | 'policy'> {
  author?: Author;
  plan: Plan;
  /** A first provision brings its own record and spec. */
  record: ClusterRecord;
  spec?: ClusterSpec;
}

export async function open({ manager, children }: Parts, opening: Opening): Promise<Operation> {
  const { state } = manager;
  const { tenant } = state;
  const { plan, id, at, author, policy } = opening;
  const record = withGroupOf(opening.record, plan);
  // The old operation may have succeeded at the last moment, and then there is no clock to keep.
  const stalled = state.recent.some((entry) => entry.id === plan.clock?.of && entry.status !== 'succeeded');
  const { operation, phases } = openOperation(
    record,
    { ...plan, clock: stalled ? plan.clock : undefined },
    { id, ...author, at, tenant, workflowId: operationWorkflowId(tenant, id) },
    timeoutsFor(record.core, policy, groupOf(plan)),
  );
  const version = record.version ?? state.spec.version;
  const spec = opening.spec ?? { ...state.spec, ...groupSpecsOf(record.groups), version };
  const start = startOf(record, plan);
  const following = followingOf(policy, record.core);
  const restart = plan.readOnly && plan.trigger === 'autoscale' && following?.restartWrites && { restartWrites: true };
  const { pacing, webhooks } = policy;
  const input = { version: VERSION, operation, phases, spec, ...start, pacing, webhooks, ...restart } as const;
  try {
    await children.start(following ? { accounts: NO_ACCOUNTS, ...record } : record, input);
  } catch (error) {
    if (isCancellation(error)) throw error;
    refuse({ code: 'unavailable', message: `The operation's workflow did not start: ${(error as Error).message}` });
  }
  return operation;
}

/** What the operation finds at the core, against which a restart is checked for harm. */
function startOf(record: ClusterRecord, plan: Plan): StartingPoint {
  if (plan.readOnly) return { from: {} };
  const overwrites = plan.version && record.observed?.snapshot?.desiredVersion;
  return { from: startingSizes(record, plan.target, plan.change), overwrites, addsAgain: plan.addsAgain };
}

export function timeoutsFor(core: string, policy: Policy, group?: string): Timeouts {
  const timeouts = timeoutsOf(policy, core, group);
  return timeouts ?? refuse({ code: 'conflict', message: `The cluster's core "${core}" is not in the config.` });
}

export function refuseIfExpired({ expiresAt }: Pick<SubmitRequest, 'expiresAt'>): void {
  if (Date.now() <= expiresAt) return;
  refuse({ code: 'unavailable', message: 'The request reached a Temporal worker too late and was not applied.' });
}

export function refuse(refusal: Refusal): never {
  throw ApplicationFailure.nonRetryable(refusal.message, REFUSED, refusal);
}
