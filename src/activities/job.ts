// Builds the job that a core is sent.
import type { Job } from '../cores/core.js';
import { type ClusterRecord, operationsOf } from '../rule/cluster.js';
import { entryOf, type Facts } from '../rule/facts.js';
import type { Goal } from '../rule/goal.js';
import { type Group, settingsOf, withSettings } from '../rule/groups.js';
import { removesCluster } from '../rule/kinds.js';
import { groupOf, type Operation } from '../rule/operation.js';
import { autoscaledOf, boundsOf, shapeOf } from '../rule/shape.js';
import { clockRuns } from '../rule/status.js';
import type { AttemptInput, JobInput } from '../workflows/definitions/activities.js';
import { refOf } from './core-calls.js';

/**
 * `record` gives the other groups' running orders, and the groups as they are now. `input` has them as they were when
 * the operation opened, and a group may have been added, changed or removed since.
 */
export function jobOf(
  { cluster, goal }: AttemptInput,
  { bounds = {}, autoscaled: ranges = {}, ...input }: JobInput,
  facts: Facts | null,
  record: ClusterRecord | null = null,
): Job {
  const unfinished = record ? operationsOf(record) : [];
  const orders = [...unfinished.filter(({ status, readOnly }) => clockRuns(status) && !readOnly), goal];
  const isAtCore = (name = ''): boolean => Object.hasOwn(facts?.groups ?? {}, name);
  const isWanted = ({ name, adding }: Group): boolean =>
    !adding || isAtCore(name) || orders.some((order) => groupOf(order) === name);
  const groups = record && operationsOf(record).reduce(withTimedOutChange, record.groups.filter(isWanted));
  const shape = removesCluster(goal.kind) ? {} : shapeOf(facts, groups ? boundsOf(groups) : bounds, orders);
  // The record keeps a group until its removal has succeeded, but the core may have removed the group long before.
  const removed = [goal, ...unfinished.filter((other) => !isAtCore(groupOf(other)))]
    .filter(({ change }) => change?.action === 'remove')
    .map(groupOf);
  const autoscaled = autoscaledIn(goal, groups ? (autoscaledOf(groups) ?? {}) : ranges);
  return {
    ...input,
    cluster: refOf(cluster),
    token: goal.token,
    kind: goal.kind,
    version: versionOf(goal, facts) ?? input.version,
    groups: goal.target,
    spec: { groups: Object.fromEntries(Object.entries(shape).filter(([name]) => !removed.includes(name))) },
    ...(autoscaled && { autoscaled }),
    ...changeOf(goal),
  };
}

/** The core has taken a change that ran out of time, and a job with the old settings would roll it back. */
function withTimedOutChange(groups: Group[], operation: Operation): Group[] {
  const { status, change } = operation;
  const name = groupOf(operation);
  return status === 'error' && change?.action === 'change' && name ? withSettings(groups, name, change) : groups;
}

function versionOf({ version }: Goal, facts: Facts | null): string | undefined {
  return version ?? facts?.desiredVersion ?? facts?.version;
}

function changeOf({ target, change }: Goal): Pick<Job, 'change' | 'remove'> {
  const names = Object.keys(target);
  if (!change) return {};
  if (change.action === 'remove') return { remove: names };
  const settings = { ...settingsOf(change), autoscaled: change.autoscaled === true };
  return { change: Object.fromEntries(names.map((name) => [name, settings])) };
}

/** A change may hand its group to the autoscaler, or take the group back. */
function autoscaledIn({ target, change }: Goal, ranges: NonNullable<Job['autoscaled']>): Job['autoscaled'] {
  const groups = Object.keys({ ...ranges, ...target }).flatMap((name) => {
    const range = entryOf(ranges, name);
    if (change && Object.hasOwn(target, name)) return { ...change, name };
    return range ? { ...range, name, autoscaled: true } : [];
  });
  return autoscaledOf(groups);
}
