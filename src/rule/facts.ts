// What a core reports about a cluster, and what it can do.
import { truncate } from './limits.js';

/** What a core may declare beyond starting, observing and stopping. */
export const FEATURES = ['list', 'concurrent-groups', 'groups', 'upgrade', 'logs'] as const;
export type Feature = (typeof FEATURES)[number];

/** Worker nodes by group name. */
export type Sizes = Record<string, number>;

export interface GroupCounts {
  ready: number;
  total: number;
  /** The size that the core is working towards, whoever set it. */
  desired?: number;
}

/** What a record keeps of a group's facts. */
export interface GroupState extends GroupCounts {
  min?: number;
  max?: number;
  /** An autoscaler at the core sets `desired`. */
  autoscaled?: boolean;
  /** The nodes that have the wanted version and parameters. */
  upToDate?: number;
}

export interface GroupFacts extends GroupState {
  parameters?: Record<string, unknown>;
  /** What holds this group up. Only an operation on this group shows it. */
  message?: string;
  /** The core has yet to act on the group's size, so counts that match prove nothing. */
  reconciling?: boolean;
  /** Says that the core does not work on this group for now. A restart is then refused. */
  paused?: string;
}

/** A group as a job wants it. */
export interface GroupSpec {
  workers: number;
  min: number;
  max: number;
  parameters: Record<string, unknown>;
}

/** The nodes of a control plane, and how many of them run the wanted version. */
export interface ControlPlane {
  total: number;
  upToDate: number;
}

export interface Reason {
  code: string;
  message: string;
}

/** Why the attempt with this token has failed. */
export type Failure = Reason & { token: string };

/** What a core reports about a cluster that exists. */
export interface Facts {
  ready: boolean;
  /** The cluster has been up once, whatever `ready` says now. */
  provisioned?: boolean;
  /** Nothing about the cluster as a whole holds up a scale, which then neither waits for `ready` nor shows `message`. */
  scalable?: boolean;
  groups: Record<string, GroupFacts>;
  message?: string | null;
  /** Says that the core does not work on this cluster for now. A restart is then refused. */
  paused?: string;
  failure?: Failure | null;
  /** Counts beside `failure`, for a core that runs several attempts at once. */
  failures?: Failure[];
  /** The tokens of the attempts that have not ended. */
  running?: string[];
  deleting?: boolean;
  /** The Kubernetes version that the cluster runs, and the one that the core is working towards. */
  version?: string;
  desiredVersion?: string;
  controlPlane?: ControlPlane;
  createdAt?: string;
  /** When the deletion was requested. */
  deletedAt?: string;
  /** What the cluster was made with. Adoption stores them for later jobs. */
  parameters?: Record<string, unknown>;
  /** The core's own page about the cluster or its work. Only staff see it. */
  link?: string;
}

/** The cluster is absent, because an attempt failed and was rolled back. */
export interface RolledBack {
  absent: true;
  failure: Failure;
}

/** A core's answer to a read. Null means that the cluster is absent. */
export type Answer = Facts | RolledBack | null;

/** Null for an absent cluster. */
export function factsIn(answer: Answer): Facts | null {
  return answer && 'absent' in answer ? null : answer;
}

export function reasonOf({ code, message }: Reason): Reason {
  return { code: truncate(code, 100), message: truncate(message) };
}

export function failureOf(answer: Answer, token: string): Failure | undefined {
  return [answer?.failure, ...(factsIn(answer)?.failures ?? [])].find((each) => each?.token === token) ?? undefined;
}

/** "constructor" is a valid group name. */
export function entryOf<T>(entries: Record<string, T>, group: string): T | undefined {
  return Object.hasOwn(entries, group) ? entries[group] : undefined;
}

/** A group that the core does not list has no nodes. */
export function groupIn<T extends GroupCounts>(
  cluster: { groups: Record<string, T> } | null | undefined,
  name: string,
): T | GroupFacts {
  return entryOf(cluster?.groups ?? {}, name) ?? { ready: 0, total: 0 };
}

/** The size that the core is working towards, as far as it says. */
export function sizeOf({ total, desired }: GroupCounts): number {
  return desired ?? total;
}

export function sizesOf({ groups }: { groups: Record<string, GroupCounts> }): Sizes {
  return Object.fromEntries(Object.entries(groups).map(([name, group]) => [name, sizeOf(group)]));
}

export function isSettled(group: GroupCounts): boolean {
  return group.ready === group.total && group.total === sizeOf(group);
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
