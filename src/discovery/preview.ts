// What discovery would make of a listed cluster, for a person who has no Temporal to ask.
import { clockStart, deadlinesFrom, phasesFor, statusAt, type Timeouts } from '../rule/deadlines.js';
import { type Facts, sizesOf } from '../rule/facts.js';
import { coreMessageOn } from '../rule/judge.js';
import type { Kind } from '../rule/kinds.js';
import { type Health, healthOf, snapshotOf } from '../rule/observed.js';
import type { ClusterStatus } from '../rule/status.js';
import { isUpgrading } from '../rule/version.js';

export interface Preview {
  status: ClusterStatus;
  health: Health;
  unfinished?: Kind;
  /** When the unfinished provision or delete began, if the core says. No core says that of an upgrade. */
  since?: string;
  /** What the core says about a cluster that is not both idle and `ok`. */
  message?: string;
}

export function previewOf(facts: Facts, timeouts: Timeouts, now: number): Preview {
  const health = healthOf({ snapshot: snapshotOf(facts, now) });
  const [kind, since] = facts.deleting
    ? (['delete', facts.deletedAt] as const)
    : (['provision', facts.createdAt] as const);
  const message = coreMessageOn(facts, { kind, target: facts.deleting ? {} : sizesOf(facts) }) || undefined;
  if (!facts.deleting && (facts.ready || facts.provisioned)) {
    if (isUpgrading(facts)) return { status: 'running', health, unfinished: 'upgrade', message };
    return { status: 'running', health, ...(health !== 'ok' && { message }) };
  }
  const deadlines = deadlinesFrom(clockStart(since, now), phasesFor(kind, 0, timeouts));
  const status = statusAt(deadlines, now) ?? (facts.deleting ? 'deleting' : 'provisioning');
  return { status, health, unfinished: kind, since, message };
}
