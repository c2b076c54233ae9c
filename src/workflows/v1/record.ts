// How a 0.1 cluster's record follows its one operation.
import type { ClusterRecord } from '../../rule/cluster.js';
import { KIND_RULES } from '../../rule/kinds.js';
import type { Operation } from '../../rule/operation.js';
import { type ClusterStatus, isFinal } from '../../rule/status.js';

/** Applies a newer state of the unfinished operation. Another operation, or an older state, changes nothing. */
export function applyOperation(cluster: ClusterRecord, operation: Operation | null | undefined): ClusterRecord {
  if (!operation || operation.id !== cluster.operation?.id) return cluster;
  const { kind, status, revision, target } = operation;
  if (!isFinal(status)) return revision > cluster.operation.revision ? { ...cluster, operation } : cluster;
  const confirmed = new Map(status === 'succeeded' ? Object.entries(target) : []);
  return {
    ...cluster,
    operation: null,
    stage: KIND_RULES[kind].stageAfter[status] ?? cluster.stage,
    groups: cluster.groups.map((group) => ({ ...group, workers: confirmed.get(group.name) ?? group.workers })),
  };
}

/** Returns null when the cluster never existed or has been deleted. */
export function statusOf(record: ClusterRecord | null): ClusterStatus | null {
  if (!record || (record.stage === 'deleted' && !record.operation)) return null;
  const { stage, operation } = record;
  if (!operation || isFinal(operation.status)) return stage === 'running' ? 'running' : 'canceled';
  return operation.status === 'processing' ? 'running' : operation.status;
}
