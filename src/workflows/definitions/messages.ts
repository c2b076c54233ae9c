// The queries, signals and updates that workflows answer. Stored histories and users' programs depend on their names.
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { ClusterRecord } from '../../rule/cluster.js';
import type { Author, Operation } from '../../rule/operation.js';
import type {
  AdoptRequest,
  Claim,
  ClusterRecovery,
  Dismissal,
  FollowRequest,
  ForgetRequest,
  Migration,
  OperationRecovery,
  Owner,
  Receipt,
  SubmitRequest,
  SyncReport,
} from './payloads.js';

// An operation workflow.
export const statusQuery = defineQuery<Operation>('status');
export const retrySignal = defineSignal<[((Author & { attempt?: number }) | null)?]>('retry');
export const cancelSignal = defineSignal<[(Author | null)?]>('cancel');
export const supersedeSignal = defineSignal<[Author & { successor: string }]>('supersede');
export const displaceSignal = defineSignal<[Author & { successor: string }]>('displace');
export const dismissSignal = defineSignal<[Dismissal]>('dismiss');
export const migrateOperationSignal = defineSignal<[Migration]>('migrate');
export const recoverOperationSignal = defineSignal<[OperationRecovery]>('recover');

// A cluster workflow.
export const clusterQuery = defineQuery<ClusterRecord | null>('status');
export const submitUpdate = defineUpdate<Receipt, [SubmitRequest]>('submit');
export const reportSignal = defineSignal<[Operation]>('report');
export const refreshUpdate = defineUpdate<void, []>('refresh');
export const claimUpdate = defineUpdate<Claim, [Operation]>('claim');
export const observedSignal = defineSignal<[SyncReport]>('observed');
export const migrateSignal = defineSignal('migrate');
export const adoptUpdate = defineUpdate<void, [AdoptRequest]>('adopt');
export const forgetUpdate = defineUpdate<void, [ForgetRequest]>('forget');
export const followUpdate = defineUpdate<void, [FollowRequest]>('follow');
export const recoverSignal = defineSignal<[ClusterRecovery]>('recover');

// An ownership workflow.
export const ownerQuery = defineQuery<Owner | null>('status');
export const releaseSignal = defineSignal<[Pick<Owner, 'clusterId' | 'forgotten'>]>('release');

// The probe workflow.
export const pingQuery = defineQuery<true>('ping');

/** A failure type of `submit`. Its detail is a Refusal. */
export const REFUSED = 'Refused';

/**
 * A failure type of `submit`. Its details are the ids of unfinished operations. Clients can read an operation's change
 * a moment before its cluster workflow learns of it, so the cluster workflow never decides on its own copy alone.
 */
export const READ_OPERATION_FIRST = 'LookFirst';

/** How a cluster workflow that 0.1 started answers an update of a later version. The sender signals `migrate`. */
export const MIGRATE_FIRST = 'MigrateFirst';

/** The failure type of the `stop` activity while an attempt may still run. */
export const NOT_STOPPED = 'NotStopped';

/** The failure type of a webhook workflow that has given up. */
export const UNDELIVERED = 'Undelivered';
