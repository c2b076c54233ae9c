// The flags and exit codes of the commands that are clients of the API.
import type { CreateRequest, Health } from '../../client/index.js';
import type { Kind } from '../../rule/kinds.js';
import type { ClusterStatus } from '../../rule/status.js';

export interface Flags {
  url?: string;
  tenant?: string;
  actor?: string;
  json?: boolean;
  wait?: boolean;
  idempotencyKey?: string;
}
export type NewGroup = NonNullable<CreateRequest['groups']>[number];
export type CoreParameters = Record<string, unknown>;
export type Setting = [path: string, value: string];
interface SizeAndParameterFlags extends Flags {
  workers?: number;
  min?: number;
  max?: number;
  parameters?: CoreParameters;
  set?: Setting[];
}
export interface CreateFlags extends SizeAndParameterFlags {
  group?: NewGroup[];
  groupParameters?: Map<string, CoreParameters>;
  core?: string;
  clusterVersion?: string;
}
export type SetGroupFlags = SizeAndParameterFlags & { autoscaled?: boolean; supersede?: boolean };
export type GroupFlags = Flags & { group?: string };
export type ScaleFlags = GroupFlags & { workers: number; expectedWorkers?: number; supersede?: boolean };
export type ConfirmFlags = Flags & { yes?: boolean };
export type RemoveGroupFlags = ConfirmFlags & { supersede?: boolean };
export type AdoptFlags = Flags & { externalId: string; core?: string };
export interface ListFlags extends Flags {
  status?: ClusterStatus[];
  prefix?: string;
  core?: string;
  health?: Health;
  wide?: boolean;
}
export type LogsFlags = GroupFlags & { attempt?: number; follow?: boolean };
export interface RetryFlags extends GroupFlags, ConfirmFlags {
  all?: boolean;
  status?: (typeof RETRY_STATUSES)[number][];
  kind?: Kind;
  core?: string;
  cluster?: string;
  /** This and `until` are ISO 8601 times in UTC. */
  since?: string;
  until?: string;
  dryRun?: boolean;
  concurrency?: number;
  /** This and `timeout` are in milliseconds. */
  interval?: number;
  timeout?: number;
}
export type DeadlinesFlags = GroupFlags & { kind: Kind; add: number; core?: string };

export const RETRY_STATUSES = ['failed', 'error'] as const;

export const DEFAULT_URL = 'http://127.0.0.1:8080';

/** The exit code for each outcome of a wait. Exit code 1 means that the request was not served. */
export const EXIT_CODES = { succeeded: 0, failed: 2, error: 3, canceled: 4, 'retry-refused': 5 };

/** The exit codes of `retry --all` besides 0 and 1. */
export const BULK_EXIT_CODES = { refused: EXIT_CODES['retry-refused'], unknown: 6, interrupted: 130 };
