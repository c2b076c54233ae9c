// The queries, signals and updates that workflows answer. Stored histories and users' programs depend on their names.
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { ClusterRecord } from '../../rule/cluster.js';
import type { Operation } from '../../rule/operation.js';
import type { Receipt, SubmitRequest } from './payloads.js';

// An operation workflow.
export const statusQuery = defineQuery<Operation>('status');
export const retrySignal = defineSignal<[({ attempt?: number; by?: string } | null)?]>('retry');
export const cancelSignal = defineSignal<[({ by?: string } | null)?]>('cancel');
export const supersedeSignal = defineSignal<[{ successor: string; by?: string }]>('supersede');

// A cluster workflow.
export const clusterQuery = defineQuery<ClusterRecord | null>('status');
export const submitUpdate = defineUpdate<Receipt, [SubmitRequest]>('submit');
export const reportSignal = defineSignal<[Operation]>('report');

// The probe workflow.
export const pingQuery = defineQuery<true>('ping');

/** A failure type of `submit`. Its detail is a Refusal. */
export const REFUSED = 'Refused';

/**
 * A failure type of `submit`. Its detail is the id of the unfinished operation. Clients can read an operation's change
 * a moment before its cluster workflow learns of it, so the cluster workflow never decides on its own copy alone.
 */
export const READ_OPERATION_FIRST = 'LookFirst';

/** The failure type of the `stop` activity while an attempt may still run. */
export const NOT_STOPPED = 'NotStopped';

/** The failure type of a webhook workflow that has given up. */
export const UNDELIVERED = 'Undelivered';
