// What an attempt has to achieve, and how far it has got.
import type { ControlPlane, Facts, Sizes } from './facts.js';
import type { GroupChange } from './groups.js';
import { changesVersion, type Kind } from './kinds.js';

export interface Goal {
  kind: Kind;
  target: Sizes;
  token: string;
  /** The `total` at submission of each group whose size the attempt writes. It gives the operation its direction. */
  from?: Sizes;
  /** The operation follows a change that was made elsewhere, and this attempt sends no job. */
  readOnly?: boolean;
  change?: GroupChange;
  /** The core has not accepted this attempt's `change`, so counts that never had to move prove nothing. */
  unsent?: boolean;
  /** An earlier add may have made the group, so its presence does not prove that it has this add's settings. */
  addsAgain?: boolean;
  /** The version that an upgrade wants. */
  version?: string;
  /** The core's `desiredVersion` at submission, which the upgrade was admitted to overwrite. */
  overwrites?: string;
}

/** What an operation found at the core when it was submitted. */
export type StartingPoint = Pick<Goal, 'from' | 'overwrites' | 'addsAgain'>;

export interface Progress {
  /** For an upgrade, only the nodes that are up to date count as ready. */
  ready: number;
  total: number;
  wanted: number;
  message: string | null;
  /** Only for an upgrade: the workers that have its version, ready or not. */
  upToDate?: number;
  /** Only for an upgrade, on a core that reports it. */
  controlPlane?: ControlPlane;
}

/** The groups whose nodes the attempt waits for. An upgrade targets none, and waits for all. */
export function groupsAwaitedBy({ kind, target }: Pick<Goal, 'kind' | 'target'>, facts: Facts): string[] {
  return Object.keys(changesVersion(kind) ? facts.groups : target);
}

export function sameCounts(a: Progress, b: Progress): boolean {
  const countsOf = ({ ready, total, wanted, upToDate, controlPlane }: Progress): string =>
    [ready, total, wanted, upToDate, controlPlane?.upToDate, controlPlane?.total].join();
  return countsOf(a) === countsOf(b);
}

export function sameProgress(a: Progress, b: Progress): boolean {
  return sameCounts(a, b) && a.message === b.message;
}

export function nodes(count: number): string {
  return count === 1 ? '1 node' : `${count} nodes`;
}
