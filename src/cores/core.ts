// The contract between Dogwatch and a provisioner. A core starts and stops work and reports facts. It never decides a
// status.
import type { Answer, Facts, Failure, GroupSpec, Sizes } from '../rule/facts.js';
import type { GroupSettings } from '../rule/groups.js';
import type { Kind } from '../rule/kinds.js';

export interface ClusterRef {
  /**
   * The id by which the core knows the cluster. Dogwatch gives a UUID to each cluster that it creates. An adopted
   * cluster has its `externalId` here, which may be any text.
   */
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
  /** What an upgrade wants. Any other job has the version that the cluster is to keep. */
  version: string | null;
  parameters: Record<string, unknown>;
  /** The sizes that this operation wants. A scale names one group, and an upgrade or a delete none. */
  groups: Sizes;
  /** The whole wanted shape, from a fresh read. A core changes only the groups in `groups`. A delete's shape is empty. */
  spec: { groups: Record<string, GroupSpec> };
  /**
   * The feature `groups`: the settings that the scale gives its group, which the core adds if it lacks it. Without
   * `parameters`, the group keeps those that it has.
   */
  change?: Record<string, GroupSettings>;
  /** The feature `groups`: the scale removes its group, which is 0 in `groups` and absent from `spec`. */
  remove?: string[];
  /** The groups whose size belongs to an autoscaler at the core. A core never writes their size. */
  autoscaled?: Record<string, { min: number; max: number }>;
  /** The cluster was adopted from a core that reported no `parameters`, so the job's empty ones mean nothing. */
  adopted?: true;
}

/** One cluster in a core's list. Its name and tenant are the core's own words, and may be any text. */
export interface ListItem {
  /** A cluster that Dogwatch created is listed under the id that Dogwatch gave it. */
  id: string;
  name: string;
  tenant?: string;
  /** What an ordinary observation would show. */
  facts: Facts;
}

export interface Listing {
  items: ListItem[];
  /** Says what was left out, and why. One malformed item does not hide the others. */
  problems: string[];
}

/** The attempt whose log is wanted. */
export interface LoggedAttempt {
  /** The core may never have seen the token: the start may still be waiting, or the operation only follows a change. */
  token: string;
  kind: Kind;
  /** The groups that the operation names. An upgrade and a delete name none. */
  groups: string[];
  /** It is the last attempt of an unfinished operation, so what holds the cluster up now concerns this attempt. */
  current: boolean;
}

export interface Call {
  /** Aborted when the caller stops waiting. */
  signal: AbortSignal;
}

export interface ObserveCall extends Call {
  /** True if the observation decides a retry. It must then show the real cluster, and not a cached status. */
  resync: boolean;
  /** True if the answer must not come from the shared list. A resync is always direct, and so is a core's own method. */
  direct?: boolean;
  /** A person, an order or a deadline waits for the answer. A core that queues its reads puts this one before the rest. */
  urgent?: boolean;
  /** The answer may come from a shared list that has ended, if it began at or after this time. */
  since?: number;
}

/** The message of an error from any method is shown to users and stored in Temporal, so it must hold no secret. */
export interface Core {
  /** Set if the config lets this core create no cluster, and says why. The API then refuses a create at once. */
  readonly cannotCreate?: string;

  /**
   * Where the config points, such as a URL, or a server and a namespace. A cluster's absence proves nothing if the
   * cluster was last seen in another place. Only a hash of it is stored.
   */
  place?(): string | Promise<string>;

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

  /** The feature `logs`: the end of the attempt's output. Returns null if there is none. */
  logs?(cluster: ClusterRef, attempt: LoggedAttempt, call: Call): Promise<string | null>;

  /** The feature `list`: every cluster that exists. It throws unless it has read every page. */
  list?(call: Call): Promise<Listing>;

  /**
   * Dogwatch adds this to a core with `list`. It waits through the shared lists in which `isNews` finds nothing, and
   * returns a time to observe `since`.
   */
  untilNews?(cluster: ClusterRef, isNews: (facts: Facts) => boolean, call: Call): Promise<number>;

  /**
   * For a core on which one cluster has several ids: the id under which `list` gives it, or null if it is absent.
   * Adoption stores that id, so that a cluster has one record.
   */
  identify?(externalId: string, call: Call): Promise<string | null>;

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

/** The text means several clusters at the core, so the caller must be more exact. */
export class AmbiguousId extends Error {}

/** The core's login or config does not allow this read. A repeat helps only after an operator has changed that. */
export class CoreDenied extends Error {}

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
