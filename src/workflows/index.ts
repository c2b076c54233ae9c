// Every export is a workflow type. Temporal replays this folder and src/rule: read docs/developing/workflows.md first.
import { condition, proxyActivities, setHandler } from '@temporalio/workflow';
import type { Kind } from '../rule/kinds.js';
import { runCluster } from './cluster/workflow.js';
import type { SyncActivities } from './definitions/activities.js';
import { pingQuery } from './definitions/messages.js';
import type { ClusterState, ClusterStateV1 } from './definitions/payloads.js';
import { recentQuery } from './definitions/recent.js';
import { supervise } from './operation/supervise.js';
import { clusterV1 } from './v1/workflow.js';

export { ownership } from './ownership.js';
export { webhook } from './webhook.js';

export function cluster(input: ClusterState | ClusterStateV1): Promise<void> {
  // Both versions keep their state in their input.
  setHandler(recentQuery, () => input.recent, { description: 'The id and the last status of the latest operations.' });
  return input.version ? runCluster(input) : clusterV1(input);
}

/** Each kind of operation is a workflow type of the same name, and needs an export below. */
const operations: Record<Kind, typeof supervise> = {
  provision: supervise,
  scale: supervise,
  upgrade: supervise,
  delete: supervise,
};
const { provision, scale, upgrade, delete: deleteCluster } = operations;
export { provision, scale, upgrade, deleteCluster as delete };

/** Does nothing. Its id and memo tie a create's idempotency key to one cluster name. */
export async function idempotencyKey(): Promise<void> {}

/** Stays open, so that retention never removes its memo, which holds the id of a core's state folder. */
export const coreHome = (): Promise<void> => condition(() => false);

/** Holds the one activity that syncs all clusters, so that the sync runs once however many Temporal workers there are. */
export function sync(): Promise<never> {
  return proxyActivities<SyncActivities>({
    startToCloseTimeout: '3650 days',
    heartbeatTimeout: '30 seconds',
    retry: { maximumInterval: '5 seconds' },
  }).syncClusters();
}

/** The readiness check. Only a running Temporal worker can answer its query, and a query writes nothing. */
export function probe(): Promise<void> {
  setHandler(pingQuery, () => true);
  return Promise.resolve();
}
