// How a cluster workflow handles the `follow` update, which opens operations for changes that were made at the core.
import { uuid4 } from '@temporalio/workflow';
import { operationsOf, statusOf } from '../../rule/cluster.js';
import type { Reason } from '../../rule/facts.js';
import { nextStep, type Step } from '../../rule/follow.js';
import { changesVersion } from '../../rule/kinds.js';
import { groupOf } from '../../rule/operation.js';
import { followingOf, hasFeature, type Policy } from '../../rule/policy.js';
import type { FollowRequest } from '../definitions/payloads.js';
import { READ_TIMEOUTS_MS } from './manager.js';
import { open, type Parts, refuse } from './open.js';

const ABANDONED: Reason = { code: 'abandoned', message: 'This change was taken back at the core before it was done.' };

/** A list may be behind, so only a direct read opens or ends an operation. */
export async function follow(parts: Parts, { policy }: FollowRequest): Promise<void> {
  const { manager } = parts;
  const observed = await manager.readCore(READ_TIMEOUTS_MS.follow);
  if (!manager.exists) return;
  if (!observed?.snapshot) refuse({ code: 'unavailable', message: 'The core could not be read.' });
  await manager.runExclusive(() => followLastReading(parts, policy));
}

export async function followLastReading(parts: Parts, policy: Policy): Promise<void> {
  const { manager } = parts;
  for (;;) {
    const { record } = manager.state;
    const following = record && followingOf(policy, record.core);
    const step = following && nextStep(record, following, Date.now());
    if (!step) return;
    manager.recordPolicy({}, hasFeature(policy, record.core, 'concurrent-groups'));
    await take(parts, step, policy);
    manager.recordStep(step);
  }
}

async function take(parts: Parts, { open: plan, abandon, resync }: Step, policy: Policy): Promise<void> {
  const { manager, children } = parts;
  if (abandon) await children.dismiss([abandon], { cause: 'core', reason: ABANDONED });
  if (resync) await children.retry(resync);
  if (!plan || !manager.state.record) return;
  const id = uuid4();
  const group = groupOf(plan);
  const takesAll = group === undefined && !changesVersion(plan.kind);
  const replaced = operationsOf(manager.state.record).filter((other) => takesAll || groupOf(other) === group);
  const reason = { code: 'superseded', message: `Superseded by operation ${id}.` };
  await children.dismiss(replaced, { cause: 'superseded', reason });
  if (group !== undefined) manager.recordGroup(group);
  const { record } = manager.state;
  if (statusOf(record)) await open(parts, { record, plan, id, at: Date.now(), policy });
}
