// What the sandbox reports about a cluster.
import { entryOf, type Facts, type GroupCounts, type GroupFacts, type Reason, sizeOf } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { fractionShown, seemsAtWork, shownMachines, STALL_FRACTION } from './machines.js';
import { CONTROL_PLANE_NODES, outdatedIn } from './rollout.js';
import {
  type Attempt,
  type AttemptState,
  type Change,
  collide,
  creationOf,
  type Machines,
  type State,
  stateOf,
} from './state.js';

export interface AttemptSummary {
  token: string;
  kind: Kind;
  state: AttemptState;
}

const WORKING_MESSAGES = {
  provision: 'creating machines',
  scale: 'resizing the group',
  upgrade: 'replacing machines',
  delete: 'removing machines',
};
export const STALLED_MESSAGES = {
  provision: 'waiting for IP addresses',
  scale: 'waiting for IP addresses',
  upgrade: 'waiting for a new node to join',
  delete: 'waiting for volumes to detach',
};
const QUOTA = { code: 'quota-exceeded', message: 'the vCPU quota is used up' };
export const FAILURES: Record<Kind, Reason> = {
  provision: QUOTA,
  scale: QUOTA,
  upgrade: QUOTA,
  delete: { code: 'resource-in-use', message: 'a load balancer still uses the network' },
};

/** What an observation shows. Null for an absent cluster. */
export function factsOf(state: State, now: number): Facts | null {
  const machines = shownMachines(state, now);
  if (!machines) return null;
  const current = currentAttempts(state.attempts.filter((attempt, index) => !isTakenOver(attempt, index, state)));
  const own = currentAttempts(ownAttempts(state));
  const failures = own
    .filter((attempt) => stateOf(attempt, now) === 'failed')
    .map(({ token, kind }) => ({ token, code: FAILURES[kind].code, message: `Simulated: ${FAILURES[kind].message}` }));
  const groups = Object.entries(machines.groups).map(
    ([name, group]) => [name, groupFacts(machines, name, group)] as const,
  );
  const deletion = current.find((attempt) => attempt.kind === 'delete' && seemsAtWork(attempt, now));
  return {
    ready: machines.ready,
    provisioned: hasBeenUp(state, now),
    groups: Object.fromEntries(groups),
    message: `Simulated: ${workMessage(current, now) || idleMessage(state, machines)}`,
    failure: failures.at(-1),
    failures,
    running: own.filter((attempt) => stateOf(attempt, now) === 'running').map(({ token }) => token),
    deleting: deletion !== undefined,
    version: machines.version,
    desiredVersion: machines.desiredVersion ?? machines.version,
    controlPlane: {
      total: CONTROL_PLANE_NODES,
      upToDate: CONTROL_PLANE_NODES - (machines.outdated?.controlPlane ?? 0),
    },
    createdAt: startOf(creationOf(state)),
    deletedAt: startOf(deletion),
  };
}

function groupFacts(machines: Machines, name: string, group: GroupCounts): GroupFacts {
  const total = group.total + (machines.surging?.includes(name) ? 1 : 0);
  const upToDate = total - outdatedIn(machines, name);
  return { ready: group.ready, total, desired: sizeOf(group), upToDate, ...entryOf(machines.settings ?? {}, name) };
}

/** What each attempt has really done. */
export function attemptsOf(state: State, now: number): AttemptSummary[] {
  return ownAttempts(state).map((attempt) => ({
    token: attempt.token,
    kind: attempt.kind,
    state: stateOf(attempt, now),
  }));
}

function ownAttempts({ attempts }: State): Attempt[] {
  return attempts.filter(({ external }) => !external);
}

/** The attempts that no later attempt has replaced. An external scale leaves the work on the whole cluster in place. */
function currentAttempts(attempts: Attempt[]): Attempt[] {
  const replaces = (next: Attempt, old: Attempt): boolean =>
    collide(old, next) && !(next.external && next.concurrent && !old.concurrent);
  return attempts.reduce<Attempt[]>((kept, next) => [...kept.filter((old) => !replaces(next, old)), next], []);
}

/** Nobody can stop external work, so a later change to what it works on ends it. A delete goes on. */
function isTakenOver({ external, kind, groups }: Attempt, index: number, state: State): boolean {
  const ends = (change: Change): boolean => {
    if (kind === 'provision') return change.ready === true;
    if (kind === 'upgrade') return change.upToDate === true;
    return Object.keys(change.groups ?? {}).some((name) => Object.hasOwn(groups, name));
  };
  return external === true && changesAfter(index, state).some(ends);
}

/** Whether the cluster was shown as ready at any time since its creation. */
function hasBeenUp(state: State, now: number): boolean {
  const creation = creationOf(state);
  const index = creation ? state.attempts.indexOf(creation) : 0;
  return (
    state.attempts.slice(index).some((attempt) => attempt.kind === 'provision' && fractionShown(attempt, now) === 1) ||
    changesAfter(index, state).some(({ ready }) => ready)
  );
}

/** The changes that were made after the attempt with this index began. */
function changesAfter(index: number, { changes = [] }: State): Change[] {
  return changes.filter(({ after }) => after > index);
}

function startOf(attempt: Attempt | undefined): string | undefined {
  return attempt && new Date(attempt.startedAt).toISOString();
}

/** A cluster has one message, so the message names the groups when several attempts have something to say. */
function workMessage(attempts: Attempt[], now: number): string {
  const unfinished = attempts.filter((attempt) => seemsAtWork(attempt, now) || stateOf(attempt, now) === 'failed');
  const prefix = ({ kind, groups }: Attempt): string =>
    unfinished.length > 1 ? `${Object.keys(groups).join(', ') || kind}: ` : '';
  return unfinished.map((attempt) => prefix(attempt) + attemptMessage(attempt, now)).join('; ');
}

function attemptMessage(attempt: Attempt, now: number): string {
  if (stateOf(attempt, now) === 'failed') return FAILURES[attempt.kind].message;
  const kind = seemingKind(attempt);
  const stalled = attempt.fate === 'hang' && fractionShown(attempt, now) === STALL_FRACTION;
  return stalled ? STALLED_MESSAGES[kind] : WORKING_MESSAGES[kind];
}

/** A scale that replaces nodes works like an upgrade, and one that removes its group works like a delete. */
export function seemingKind({ kind, rollout, remove }: Attempt): Kind {
  return rollout ? 'upgrade' : remove ? 'delete' : kind;
}

function idleMessage({ attempts, changes }: State, { ready, groups }: Machines): string {
  const changedLast = changes?.at(-1)?.after === attempts.length;
  if (attempts.at(-1)?.halt && !changedLast) return 'the work was stopped';
  if (!ready) return 'the control plane is not ready';
  return Object.values(groups).some((group) => group.ready < group.total)
    ? 'some nodes are not ready'
    : 'all nodes are ready';
}
