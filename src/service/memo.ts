// What Temporal can say about a workflow without a Temporal worker.
import { defaultPayloadConverter, mapFromPayloads, optionalTsToMs } from '@temporalio/common';
import type proto from '@temporalio/proto';
import type { ClusterRecord } from '../rule/cluster.js';
import { type Operation, terminated } from '../rule/operation.js';
import { isOpen, isPaused } from '../temporal/statuses.js';
import { ATTRIBUTES, CORE_ATTRIBUTE, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import type { Memo } from '../workflows/definitions/payloads.js';
import type { MaybeStale } from './cluster-service.js';

export interface Execution {
  open: boolean;
  /** Someone has paused it in Temporal. It is open, but does no work and answers no query. */
  paused: boolean;
  runId?: string;
  startedAt?: number;
  closedAt?: number;
  memo: Memo;
  attributes: { tenant?: string; status?: string; health?: string; core?: string };
}

export function executionOf(info: proto.temporal.api.workflow.v1.IWorkflowExecutionInfo): Execution {
  const { status, execution, startTime, closeTime, memo, searchAttributes } = info;
  const attribute = ({ name }: { name: string }): string | undefined => {
    const payload = searchAttributes?.indexedFields?.[name];
    // Temporal gives a keyword either alone or as a list of one.
    return payload && [defaultPayloadConverter.fromPayload<string | string[]>(payload)].flat()[0];
  };
  return {
    open: isOpen(status),
    paused: isPaused(status),
    runId: execution?.runId ?? undefined,
    startedAt: optionalTsToMs(startTime),
    closedAt: optionalTsToMs(closeTime),
    memo: mapFromPayloads(defaultPayloadConverter, memo?.fields) ?? {},
    attributes: {
      tenant: attribute(ATTRIBUTES.tenant),
      status: attribute(ATTRIBUTES.status),
      health: attribute(HEALTH_ATTRIBUTE),
      core: attribute(CORE_ATTRIBUTE),
    },
  };
}

export function operationIn({ open, closedAt, memo: { operation } }: Execution): Operation | null {
  if (!operation) return null;
  return open ? operation : terminated(operation, closedAt ?? Date.now());
}

export function staleIf<T extends object>(stale: boolean | undefined, value: T): MaybeStale<T> {
  return stale ? { ...value, stale: true } : value;
}

export function recordIn({ open, memo }: Execution): ClusterRecord | null {
  return open ? (memo.cluster ?? null) : null;
}
