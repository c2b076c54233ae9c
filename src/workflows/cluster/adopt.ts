// How a cluster workflow handles the `adopt` and `forget` updates. Neither sends the core a job.
import { adoptedCluster, leftoverTokens } from '../../rule/adoption.js';
import type { Reason } from '../../rule/facts.js';
import { authorOf } from '../../rule/operation.js';
import type { AdoptRequest, ForgetRequest } from '../definitions/payloads.js';
import { followLastReading } from './follow.js';
import { type ClusterManager, groupSpecsOf } from './manager.js';
import { type Parts, refuse, refuseIfExpired } from './open.js';
import { releaseOwnership, takeOwnership } from './ownership.js';

const FORGOTTEN: Reason = { code: 'forgotten', message: 'Dogwatch was told to forget this cluster.' };

/** A request that is sent again finds its own record, and changes nothing. */
export function validateAdopt(manager: ClusterManager, request: AdoptRequest): void {
  refuseIfExpired(request);
  if (!manager.exists || manager.state.record?.id === request.clusterId) return;
  refuse({ code: 'conflict', message: `The name "${manager.state.name}" is taken.` });
}

export function adopt(parts: Parts, request: AdoptRequest): Promise<void> {
  const { manager, children } = parts;
  const { clusterId, found, ownership, policy } = request;
  return manager.runExclusive(async () => {
    validateAdopt(manager, request);
    if (manager.state.record?.id === clusterId) return manager.markTask();
    const { tenant, name } = manager.state;
    if (!(await takeOwnership(ownership, { tenant, name, clusterId }))) {
      manager.markTask();
      refuse({ code: 'conflict', message: 'This cluster has a record already.' });
    }
    const record = adoptedCluster(clusterId, name, found);
    const { parameters, version = null } = found.facts;
    const spec = { version, ...groupSpecsOf(record.groups), parameters: parameters ?? {} };
    children.startOver(leftoverTokens(found.facts));
    manager.recordPolicy(policy);
    manager.recordAdoption(record, parameters ? spec : { ...spec, adopted: true }, ownership);
    // The record stands even if an operation's workflow does not start. The poller asks for that operation again.
    await followLastReading(parts, policy).catch(() => undefined);
  });
}

export function validateForget(manager: ClusterManager, request: ForgetRequest): void {
  if (manager.exists) refuseIfExpired(request);
  if (manager.state.record?.id !== request.clusterId)
    refuse({ code: 'not-found', message: 'There is no such cluster.' });
}

/** The canceled operations stop their own attempts, so a core that cannot be reached does not hold this up. */
export function forget({ manager, children }: Parts, request: ForgetRequest): Promise<void> {
  const { clusterId, ownership } = request;
  return manager.runExclusive(async () => {
    const { tenant, name, record } = manager.state;
    if (!manager.exists || record?.id !== clusterId) return manager.markTask();
    const owner = { tenant, name, clusterId, forgotten: true };
    if (!(await takeOwnership(ownership, owner))) await releaseOwnership(ownership, owner);
    await children.dismiss(manager.unfinished, { cause: 'canceled', reason: FORGOTTEN, ...authorOf(request) });
    children.startOver([]);
    manager.recordForget();
  });
}
