// What discovery would make of a listed cluster, for a person who has no Temporal to ask.
import { clockStart, deadlinesFrom, phasesFor, statusAt, type Timeouts } from '../rule/deadlines.js';
import { type Facts, sizesOf } from '../rule/facts.js';
import { coreMessageOn } from '../rule/judge.js';
import { type Health, healthOf, snapshotOf } from '../rule/observed.js';
import type { ClusterStatus } from '../rule/status.js';

export interface Preview {
  status: ClusterStatus;
  health: Health;
  /** When the unfinished provision or delete began, if the core says. */
  since?: string;
  /** What the core says about a cluster that is not both `running` and `ok`. */
  message?: string;
}

export function previewOf(facts: Facts, timeouts: Timeouts, now: number): Preview {
  const health = healthOf({ snapshot: snapshotOf(facts, now) });
  const [kind, since] = facts.deleting
    ? (['delete', facts.deletedAt] as const)
    : (['provision', facts.createdAt] as const);
  const message = coreMessageOn(facts, { kind, target: facts.deleting ? {} : sizesOf(facts) }) || undefined;
  if (!facts.deleting && (facts.ready || facts.provisioned)) {
    return { status: 'running', health, ...(health !== 'ok' && { message }) };
  }
  const deadlines = deadlinesFrom(clockStart(since, now), phasesFor(kind, 0, timeouts));
  return { status: statusAt(deadlines, now) ?? (facts.deleting ? 'deleting' : 'provisioning'), health, since, message };
}
