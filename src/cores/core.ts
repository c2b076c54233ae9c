// The contract between Dogwatch and a provisioner. A core starts and stops work and reports facts. It never decides a
// status.
import type { Answer, Failure, GroupSpec, Sizes } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';

export interface ClusterRef {
  /** URL-safe. A cluster that is deleted and created again under the same name gets a new id. */
  id: string;
  tenant: string;
  name: string;
}

export interface Job {
  cluster: ClusterRef;
  /** Unique to one attempt, and URL-safe. */
  token: string;
  /** Counts an operation's attempts from 1. */
  attempt: number;
  kind: Kind;
  version: string | null;
  parameters: Record<string, unknown>;
  /** The sizes that this operation wants. A scale names one group, and a delete none. */
  groups: Sizes;
  /** The whole wanted shape, from a fresh read. A core changes only the groups in `groups`. A delete's shape is empty. */
  spec: { groups: Record<string, GroupSpec> };
  /** The groups whose size belongs to an autoscaler at the core. A core never writes their size. */
  autoscaled?: Record<string, { min: number; max: number }>;
}

/** The size that an autoscaler at the core wants for a group. */
export interface DesiredSize {
  cluster: ClusterRef;
  group: string;
  workers: number;
  /** Grows with each change of this group's size. */
  sequence: number;
}

export interface Call {
  /** Aborted when the caller stops waiting. */
  signal: AbortSignal;
}

export interface ObserveCall extends Call {
  /** True if the observation decides a retry. It must then show the real cluster, and not a cached status. */
  resync: boolean;
  /** True if the answer must not come from a list that many clusters share. A resync is always direct. */
  direct?: boolean;
}

/** The message of an error from any method is shown to users and stored in Temporal, so it must hold no secret. */
export interface Core {
  /**
   * Where the config points, such as a URL, or a server and a namespace. A cluster's absence proves nothing if the
   * cluster was last seen in another place. Only a hash of it is stored.
   */
  place?(): string | Promise<string>;

  /** True if an observation that is not `direct` comes from a shared list, where absence proves nothing. */
  readonly batchesReads?: boolean;

  /**
   * Begins the work and returns without waiting for it. A token that was seen before, even by `stop`, starts nothing.
   * `StartRefused` fails the operation. After any other error the call is repeated with the same token.
   */
  start(job: Job, call: Call): Promise<void>;

  /**
   * Changes nothing. An error changes no status, and the clock keeps running.
   */
  observe(cluster: ClusterRef, call: ObserveCall): Promise<Answer>;

  /**
   * Returns once the attempt no longer runs and never will, also for an unknown token. It rolls nothing back.
   * After an error the call is repeated, and nothing that could collide with the attempt is started.
   */
  stop(cluster: ClusterRef, token: string, call: Call): Promise<void>;

  /** Returns null if the core has no kubeconfig for this cluster. */
  kubeconfig?(cluster: ClusterRef, call: Call): Promise<string | null>;

  /** Every autoscaled group of every cluster. Only a core that has this method accepts autoscaled groups. */
  desiredSizes?(call: Call): Promise<DesiredSize[]>;

  /**
   * For a core that keeps its state in a folder: a random id that is created once and stored there. Two Temporal
   * workers that get different ids for the same core do not share its state, so only workers with the first id may run.
   */
  stateFolderId?(): Promise<string>;

  /** For `dogwatch check`. Changes nothing. Returns what it reached, or throws an error that says what to fix. */
  check(call: Call): Promise<string>;
}

/** What a core is given when it is opened, besides its own config. */
export interface CoreContext {
  /** The core's name in the config. */
  name: string;
  /** The config file's folder, from which relative paths start. */
  baseDir: string;
  dataDir: string;
  pollInterval: number;
  /** Where this process serves the sandbox, if it does. */
  sandboxUrl?: string;
}

/** The cores by name. The first is the default. */
export type Cores = ReadonlyMap<string, Core>;

/** The core will never accept this job, so repeating the call would not help. */
export class StartRefused extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The core asked not to be called again for this many milliseconds. */
export class CoreBusy extends Error {
  constructor(
    message: string,
    readonly retryAfter: number,
  ) {
    super(message);
  }
}

/**
 * A read was answered with a 404 page, which may be the core's own or a gateway's. It counts as absence only once
 * another call has shown that the core itself is answering.
 */
export class UnprovenAbsence extends Error {}

/**
 * A read that knows of a failed attempt, but could not see the cluster. The attempt with that token has failed. To any
 * other reader this is a failed read, which gives no counts.
 */
export class FailedWithoutFacts extends Error {
  constructor(
    message: string,
    readonly failure: Failure,
  ) {
    super(message);
  }
}
