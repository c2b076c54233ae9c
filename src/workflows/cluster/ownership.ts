// A cluster workflow's dealings with the `ownership` workflow of its cluster.
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { getExternalWorkflowHandle, startChild } from '@temporalio/workflow';
import { releaseSignal } from '../definitions/messages.js';
import type { Memo, Owner } from '../definitions/payloads.js';

/** Resolves with false if the workflow runs already. */
export async function takeOwnership(workflowId: string, owner: Owner): Promise<boolean> {
  try {
    await startChild('ownership', {
      workflowId,
      args: [owner],
      parentClosePolicy: 'ABANDON',
      memo: { owner } satisfies Memo,
      staticSummary: `Ties a cluster at its core to the record ${owner.name}`,
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** The signal fails if someone has terminated that workflow, and then there is nothing to release. */
export function releaseOwnership(workflowId: string, request: Pick<Owner, 'clusterId' | 'forgotten'>): Promise<void> {
  return getExternalWorkflowHandle(workflowId)
    .signal(releaseSignal, request)
    .catch(() => undefined);
}
