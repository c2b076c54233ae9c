// What the sandbox reports about a cluster.
import { type Facts, type Reason, sizeOf } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { fractionShown, seemsAtWork, shownMachines, STALL_FRACTION } from './machines.js';
import { type Attempt, type AttemptState, collide, type Machines, type State, stateOf } from './state.js';

export interface AttemptSummary {
  token: string;
  kind: Kind;
  state: AttemptState;
}

const WORKING_MESSAGES = { provision: 'creating machines', scale: 'resizing the group', delete: 'removing machines' };
const STALLED_MESSAGES = {
  provision: 'waiting for IP addresses',
  scale: 'waiting for IP addresses',
  delete: 'waiting for volumes to detach',
};
const QUOTA = { code: 'quota-exceeded', message: 'the vCPU quota is used up' };
const FAILURES: Record<Kind, Reason> = {
  provision: QUOTA,
  scale: QUOTA,
  delete: { code: 'resource-in-use', message: 'a load balancer still uses the network' },
};

/** What an observation shows. Null for an absent cluster. */
export function factsOf(state: State, now: number): Facts | null {
  const machines = shownMachines(state, now);
  if (!machines) return null;
  const current = currentAttempts(state);
  const failures = current
    .filter((attempt) => stateOf(attempt, now) === 'failed')
    .map(({ token, kind }) => ({ token, code: FAILURES[kind].code, message: `Simulated: ${FAILURES[kind].message}` }));
  const groups = Object.entries(machines.groups).map(
    ([name, group]) => [name, { ...group, desired: sizeOf(group) }] as const,
  );
  const provisions = state.attempts.filter(({ kind }) => kind === 'provision');
  const creation = provisions.findLast(({ from }) => !from);
  return {
    ready: machines.ready,
    groups: Object.fromEntries(groups),
    message: `Simulated: ${workMessage(current, now) || idleMessage(state, machines)}`,
    failure: failures.at(-1),
    failures,
    running: current.filter((attempt) => stateOf(attempt, now) === 'running').map(({ token }) => token),
    deleting: current.some((attempt) => attempt.kind === 'delete' && seemsAtWork(attempt, now)),
    version: provisions.at(-1)?.version,
    createdAt: creation && new Date(creation.startedAt).toISOString(),
  };
}

/** What each attempt has really done. */
export function attemptsOf(state: State, now: number): AttemptSummary[] {
  return state.attempts.map((attempt) => ({ token: attempt.token, kind: attempt.kind, state: stateOf(attempt, now) }));
}

/** The attempts that no later attempt has replaced. */
function currentAttempts({ attempts }: State): Attempt[] {
  return attempts.reduce<Attempt[]>((kept, next) => [...kept.filter((old) => !collide(old, next)), next], []);
}

/** A cluster has one message, so the message names the groups when several attempts have something to say. */
function workMessage(attempts: Attempt[], now: number): string {
  const unfinished = attempts.filter((attempt) => seemsAtWork(attempt, now) || stateOf(attempt, now) === 'failed');
  const prefix = ({ groups }: Attempt): string => (unfinished.length > 1 ? `${Object.keys(groups).join(', ')}: ` : '');
  return unfinished.map((attempt) => prefix(attempt) + attemptMessage(attempt, now)).join('; ');
}

function attemptMessage(attempt: Attempt, now: number): string {
  const { kind, fate } = attempt;
  if (stateOf(attempt, now) === 'failed') return FAILURES[kind].message;
  const stalled = fate === 'hang' && fractionShown(attempt, now) === STALL_FRACTION;
  return stalled ? STALLED_MESSAGES[kind] : WORKING_MESSAGES[kind];
}

function idleMessage({ attempts, changes }: State, { ready, groups }: Machines): string {
  const changedLast = changes?.at(-1)?.after === attempts.length;
  if (attempts.at(-1)?.halt && !changedLast) return 'the work was stopped';
  if (!ready) return 'the control plane is not ready';
  return Object.values(groups).some((group) => group.ready < group.total)
    ? 'some nodes are not ready'
    : 'all nodes are ready';
}
