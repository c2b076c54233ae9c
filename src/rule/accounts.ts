// What a record has accounted for, so that each change at the core opens one operation, and Dogwatch's own orders none.
import { groupIn, type Sizes, sizeOf } from './facts.js';
import { changesVersion, removesCluster } from './kinds.js';
import type { Snapshot } from './observed.js';
import { type Clock, groupOf, type Operation } from './operation.js';
import { isUpgrading } from './version.js';

/** A scale-up that its autoscaler took back before any node came. */
export interface Abandoned {
  /** When the autoscaler last changed the size. */
  at: string;
  /** The ready nodes at that time. */
  ready: number;
  clock: Clock;
}

/** Only the record of a cluster that is adopted, or on a core with `list`, has this. */
export interface Accounts {
  /** For each group, the `desired` that needs no new operation. */
  sizes: Sizes;
  /**
   * The operations that may still move what the core wants, for one group or else for the whole cluster. An upgrade
   * holds only the version. A canceled operation keeps its hold until its attempt has stopped and the core has been read.
   */
  holds: Pick<Operation, 'id' | 'kind' | 'target' | 'version'>[];
  abandoned: Record<string, Abandoned>;
  /** The deletion that the core shows has had its operation. */
  deleting?: boolean;
  /** The `createdAt`, or else '', of the cluster whose provision has had its operation or needs none. */
  provisioned?: string;
  /** The `desiredVersion` that needs no new operation. */
  version?: string;
}

export const NO_ACCOUNTS: Accounts = { sizes: {}, holds: [], abandoned: {} };

export function withGroup(accounts: Accounts, group: string, size: number, abandoned?: Abandoned): Accounts {
  const others = Object.entries(accounts.abandoned).filter(([name]) => name !== group);
  return {
    ...accounts,
    sizes: { ...accounts.sizes, [group]: size },
    abandoned: Object.fromEntries(abandoned ? [...others, [group, abandoned]] : others),
  };
}

/** A scale or an upgrade that only follows the core takes no hold, because the next change has to replace it. */
export function withHold(accounts: Accounts, operation: Operation): Accounts {
  const { id, kind, target, version, readOnly } = operation;
  if (readOnly && (groupOf(operation) !== undefined || changesVersion(kind))) return accounts;
  return { ...accounts, holds: [...accounts.holds, { id, kind, target, ...(version && { version }) }] };
}

/** What the core shows at an operation's end is that operation's doing. With no reading, its target is. */
export function withoutHold(accounts: Accounts, id: string, snapshot?: Snapshot): Accounts {
  const operation = accounts.holds.find((hold) => hold.id === id);
  if (!operation) return accounts;
  const holds = accounts.holds.filter((hold) => hold !== operation);
  if (changesVersion(operation.kind))
    return { ...accounts, holds, version: snapshot?.desiredVersion ?? operation.version };
  const group = groupOf(operation);
  const names = group === undefined ? Object.keys(snapshot?.groups ?? {}) : [group];
  const read = Object.fromEntries(snapshot?.exists ? names.map((name) => [name, sizeOf(groupIn(snapshot, name))]) : []);
  const deleting = removesCluster(operation.kind) && { deleting: snapshot ? snapshot.deleting : true };
  return { ...accounts, holds, sizes: { ...accounts.sizes, ...operation.target, ...read }, ...deleting };
}

/** Tells a cluster from a later one that the core has made under the same id. */
export function incarnationOf({ createdAt }: Snapshot, { provisioned }: Accounts): string {
  return createdAt ?? provisioned ?? '';
}

/** The first `desiredVersion` is no change, unless the cluster is found on its way there. */
export function afterSnapshot(accounts: Accounts, snapshot: Snapshot): Accounts {
  const version = accounts.version ?? (isUpgrading(snapshot) ? undefined : snapshot.desiredVersion);
  return {
    ...accounts,
    ...(version && { version }),
    deleting: accounts.deleting && snapshot.deleting,
    ...((snapshot.ready || snapshot.provisioned) && { provisioned: incarnationOf(snapshot, accounts) }),
  };
}
