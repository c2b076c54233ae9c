// Whether a cluster has reached the version that an upgrade wants.
import { type Facts, isSettled, sizeOf, sum } from './facts.js';
import { type Goal, nodes, type Progress } from './goal.js';
import { awaitedInGroup } from './match-sizes.js';
import { hasBegunUpgrade, isLater, sameVersion } from './version.js';

/** Says what is missing, or null. */
export function awaitedInUpgrade(facts: Facts, goal: Goal, resync: boolean): string | null {
  const { version, controlPlane } = facts;
  if (!version) return "the core to report the cluster's version";
  if (controlPlane && controlPlane.upToDate < controlPlane.total) return 'the control plane to be up to date';
  for (const [name, group] of Object.entries(facts.groups)) {
    const { ready, total, upToDate = ready, reconciling } = group;
    if (upToDate < total) return `${nodes(total - upToDate)} of group "${name}" to be up to date`;
    if (!isSettled(group)) return awaitedInGroup(name, group, sizeOf(group));
    if (reconciling) return `the core to act on group "${name}"`;
  }
  return hasArrived(facts, goal, resync) ? null : `the core to bring the cluster from ${version} to ${goal.version}`;
}

/** A later version than the upgrade's, which any node runs, or which someone has asked the core for since. */
export function versionBeyond(facts: Facts, goal: Goal): string | undefined {
  const { version, desiredVersion } = facts;
  const wanted = desiredVersion === goal.overwrites && !hasBegunUpgrade(facts) ? undefined : desiredVersion;
  return [version, wanted].find((each) => isLater(each, goal.version));
}

/** `upToDate` is relative to the version that the core wants, so it counts only once the core has taken the order. */
export function upgradeCounts(facts: Facts | null, goal: Goal): Omit<Progress, 'message'> {
  const groups = Object.values(facts?.groups ?? {});
  const arrived = sameVersion(facts?.version, goal.version) || (facts !== null && hasArrived(facts, goal, true));
  const counted = arrived || (facts !== null && isAimed(facts, goal));
  const current = (counted ? groups : []).map(({ ready, total, upToDate }) => ({
    upToDate: upToDate ?? (arrived ? ready : 0),
    // A node that is not ready is taken for a new one, so that a rollout that is stuck never looks further than it is.
    ready: Math.max(0, ready - Math.max(0, total - (upToDate ?? (arrived ? total : 0)))),
  }));
  const controlPlane = facts?.controlPlane;
  return {
    ready: sum(current.map(({ ready }) => ready)),
    upToDate: sum(current.map(({ upToDate }) => upToDate)),
    total: sum(groups.map(({ total }) => total)),
    wanted: sum(groups.map(sizeOf)),
    ...(controlPlane && { controlPlane: { ...controlPlane, upToDate: counted ? controlPlane.upToDate : 0 } }),
  };
}

export function overwrittenVersion(facts: Facts | null, goal: Goal): string[] {
  if (!facts || goal.version === undefined || isAimed(facts, goal)) return [];
  const aim = `The core aims the cluster at ${facts.desiredVersion}, not ${goal.version}.`;
  return [`${aim} It has yet to take this order, or someone has overwritten it.`];
}

/** A resync also accepts a cluster that someone has taken further, unless the core is to take it back. */
function hasArrived(facts: Facts, goal: Goal, resync: boolean): boolean {
  if (sameVersion(facts.version, goal.version))
    return (
      isAimed(facts, goal) || (facts.desiredVersion !== goal.overwrites && isLater(facts.desiredVersion, goal.version))
    );
  return resync && isLater(facts.version, goal.version) && !sameVersion(facts.desiredVersion, goal.version);
}

function isAimed({ desiredVersion }: Facts, { version }: Goal): boolean {
  return desiredVersion === undefined || sameVersion(desiredVersion, version);
}
