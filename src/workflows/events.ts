// Who hears of an operation's events: its cluster, the log, the metrics and the webhooks.
import {
  CancellationScope,
  getExternalWorkflowHandle,
  log,
  proxySinks,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { Operation } from '../rule/operation.js';
import { type MeterSinks, noticeId, reportSignal } from './definitions/messages.js';
import { webhookWorkflowId } from './definitions/names.js';

const { meter } = proxySinks<MeterSinks>();

interface Audience {
  tenant: string;
  core: string;
  webhooks?: boolean;
}

/** Tells of the operation's last event. A workflow must not close before this resolves, or the webhook is lost. */
export async function broadcast({ tenant, core, webhooks }: Audience, operation: Operation): Promise<void> {
  const { cluster, kind, submittedAt, reason, events } = operation;
  const event = events.at(-1);
  if (!event) return;
  const { status, attempt, cause, by } = event;
  log.info('operation changed', { cluster, status, attempt, cause, by, reason: reason?.code });
  meter.event({ core, kind, submittedAt, event });
  if (!webhooks) return;
  const notice = { tenant, event, operation };
  const starting = CancellationScope.nonCancellable(() =>
    startChild('webhook', {
      workflowId: webhookWorkflowId(tenant, noticeId(notice)),
      args: [notice],
      parentClosePolicy: 'ABANDON',
      staticSummary: `Webhook: the ${kind} of ${cluster} is ${status}`,
    }),
  );
  await starting.catch((error: unknown) => log.warn('a webhook workflow did not start', { error }));
}

export async function report(operation: Operation): Promise<void> {
  const { parent } = workflowInfo();
  if (!parent) return;
  const cluster = getExternalWorkflowHandle(parent.workflowId);
  const sending = CancellationScope.nonCancellable(() => cluster.signal(reportSignal, operation));
  await sending.catch((error: unknown) => log.warn('the cluster workflow did not take a report', { error }));
}
