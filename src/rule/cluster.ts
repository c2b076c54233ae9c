import { KIND_RULES, type Stage } from './kinds.js';
import type { Operation } from './operation.js';
import { type ClusterStatus, isFinal } from './status.js';

export interface Group {
  name: string;
  workers: number;
  min: number;
  max: number;
  /** An autoscaler at the core sets this group's size, and Dogwatch never does. */
  autoscaled?: boolean;
}

/** What is known of one cluster, from its create to its delete. A group's `workers` is its last confirmed size. */
export interface ClusterRecord {
  id: string;
  name: string;
  core: string;
  stage: Stage;
  groups: Group[];
  /** The unfinished operation. */
  operation: Operation | null;
}

/** A cluster as the API shows it. */
export interface Cluster extends Omit<ClusterRecord, 'stage'> {
  status: ClusterStatus;
}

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
export function viewOf(record: ClusterRecord | null): Cluster | null {
  if (!record || (record.stage === 'deleted' && !record.operation)) return null;
  const { id, name, core, groups, operation } = record;
  return { id, name, status: statusOf(record), core, groups, operation };
}

function statusOf({ stage, operation }: ClusterRecord): ClusterStatus {
  if (!operation || isFinal(operation.status)) return stage === 'running' ? 'running' : 'canceled';
  return operation.status === 'processing' ? 'running' : operation.status;
}
