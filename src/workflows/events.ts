// Sends an operation's events to its cluster workflow, the log, the metrics and the webhooks.
import {
  CancellationScope,
  getExternalWorkflowHandle,
  log,
  proxySinks,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Operation } from '../rule/operation.js';
import { reportSignal } from './definitions/messages.js';
import { webhookWorkflowId } from './definitions/names.js';
import type { WorkerSinks } from './definitions/sinks.js';

const { metrics, relay } = proxySinks<WorkerSinks>();

interface Scope {
  tenant: string;
  core: string;
  webhooks?: boolean;
}

/** Logs, counts and posts the operation's last event. A workflow must not close before this resolves, or the webhook is lost. */
export async function broadcast({ tenant, core, webhooks }: Scope, operation: Operation): Promise<void> {
  const { cluster, kind, submittedAt, reason, events } = operation;
  const event = events.at(-1);
  if (!event) return;
  const { status, attempt, cause, by, actor } = event;
  log.info('operation changed', { cluster, status, attempt, cause, by, actor, reason: reason?.code });
  metrics.countEvent({ core, kind, submittedAt, event, supervisedSince: workflowInfo().startTime.getTime() });
  if (!webhooks) return;
  const input = { tenant, event, operation };
  const starting = CancellationScope.nonCancellable(() =>
    startChild('webhook', {
      workflowId: webhookWorkflowId(input),
      args: [input],
      parentClosePolicy: 'ABANDON',
      staticSummary: `Webhook: the ${kind} of ${cluster} is ${status}`,
    }),
  );
  await starting.catch((error: unknown) => log.warn('a webhook workflow did not start', { error }));
}

export async function reportToCluster(operation: Operation): Promise<void> {
  const { parent } = workflowInfo();
  if (!parent) return;
  const cluster = getExternalWorkflowHandle(parent.workflowId);
  const sending = CancellationScope.nonCancellable(() => cluster.signal(reportSignal, operation));
  await sending.catch((error: unknown) => log.warn('the cluster workflow did not accept a report', { error }));
}

/** Has the Temporal worker report the operation, which costs this workflow no further task. It may be late, or lost. */
export function relayToCluster({ workflowId, revision }: Operation): void {
  const { parent } = workflowInfo();
  if (parent) relay.send({ cluster: parent.workflowId, workflowId, revision });
}
