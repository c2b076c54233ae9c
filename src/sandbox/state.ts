// What the sandbox stores about one cluster. Everything else is computed from this and the time.
import type { GroupCounts, Sizes } from '../rule/facts.js';
import type { GroupSettings } from '../rule/groups.js';
import type { Kind } from '../rule/kinds.js';

export const FATES = ['ok', 'slow', 'hang', 'fail', 'lost-sync'] as const;
export type Fate = (typeof FATES)[number];

export interface Machines {
  ready: boolean;
  /** Without surge nodes. */
  groups: Record<string, GroupCounts>;
  settings?: Settings;
  /** The oldest version in use. 0.1 did not store it. */
  version?: string;
  /** The last upgrade's version, even if that upgrade was stopped. */
  desiredVersion?: string;
  outdated?: Outdated;
  /** The groups that have a surge node, which is not ready yet. */
  surging?: string[];
}

export type Settings = Record<string, Partial<GroupSettings>>;

/** How many nodes lack the wanted version or parameters. */
export interface Outdated {
  controlPlane?: number;
  groups: Sizes;
}

/** The work that a start asks for, or that somebody else begins. */
export interface Work {
  token: string;
  kind: Kind;
  tenant?: string;
  name: string;
  groups: Sizes;
  fate: Fate;
  /** The Kubernetes version of a provision or an upgrade. 0.1 did not store it. */
  version?: string;
  /** What a provision, or a scale that adds or changes its group, says about groups besides their sizes. */
  bounds?: Settings;
  /** The groups that are gone once the scale has finished. */
  remove?: string[];
  /** The work was begun behind Dogwatch's back. It moves machines as an attempt does, but is never shown as one. */
  external?: boolean;
}

export interface Attempt extends Work {
  /** The cluster as the attempt found it, or null if the cluster was absent. */
  from: Pick<Machines, 'ready' | 'groups' | 'version'> | null;
  startedAt: number;
  /** When the attempt finishes or fails, if it ever does. */
  endsAt: number;
  /** "overtaken" means that a colliding attempt started before this attempt was stopped. */
  halt?: { at: number; state: 'stopped' | 'overtaken' };
  /** If true, only a resync shows the attempt's real progress. */
  outOfSync: boolean;
  /** If true, the attempt takes only its own groups. A provision, a delete and any 0.1 attempt take the whole cluster. */
  concurrent?: boolean;
  /** If true, the attempt writes the size of no group. */
  keepsSizes?: boolean;
  /** The nodes that the attempt replaces. */
  rollout?: Outdated;
}

/** A change that no attempt made. Attempts that began earlier no longer move what the change sets. */
export interface Change extends Partial<Pick<Machines, 'ready' | 'groups' | 'settings'>> {
  /** Replaces the whole cluster. Null deletes it. */
  cluster?: Machines | null;
  /** These groups are gone. */
  remove?: string[];
  /** Every node gets the wanted version and parameters. */
  upToDate?: boolean;
}

export interface State {
  /** Oldest first. */
  attempts: Attempt[];
  /** Tokens that were stopped before they were started. */
  fenced: string[];
  /** Oldest first. `after` is the number of attempts that had begun. */
  changes?: (Change & { after: number })[];
}

export type AttemptState = 'running' | 'finished' | 'failed' | 'stopped' | 'overtaken';

export const EMPTY_STATE: State = { attempts: [], fenced: [] };

export function stateOf({ halt, fate, endsAt }: Attempt, now: number): AttemptState {
  if (halt) return halt.state;
  if (fate === 'hang' || now < endsAt) return 'running';
  return fate === 'fail' ? 'failed' : 'finished';
}

/** The provision that created the cluster last. An id may be used again after a delete. */
export function creationOf({ attempts }: State): Attempt | undefined {
  return attempts.findLast(({ kind, from }) => kind === 'provision' && !from);
}

/** The name and the tenant with which the cluster was created. Undefined if no work ever began under its id. */
export function identityOf(state: State): Pick<Work, 'tenant' | 'name'> | undefined {
  const work = creationOf(state) ?? state.attempts[0];
  return work && { tenant: work.tenant, name: work.name };
}

export type Scope = Pick<Attempt, 'concurrent' | 'groups' | 'external' | 'keepsSizes'>;

/** Whether two attempts write to the same group. Where one is external, a scale runs beside work that writes no size. */
export function collide(a: Scope, b: Scope): boolean {
  if ((a.external || b.external) && ((a.concurrent && b.keepsSizes) || (b.concurrent && a.keepsSizes))) return false;
  return !a.concurrent || !b.concurrent || Object.keys(a.groups).some((name) => Object.hasOwn(b.groups, name));
}
