// Replaces nodes that lack the wanted version or parameters: first the control plane's, and then each group's in turn.
// A rollout is kept apart from the groups' sizes, so that an autoscaler can change those while it runs.
import { isDeepStrictEqual } from 'node:util';
import { entryOf, groupIn, type Sizes } from '../rule/facts.js';
import { sameVersion } from '../rule/version.js';
import type { Machines, Outdated, Work } from './state.js';

export const CONTROL_PLANE_NODES = 3;

/** A group that shrinks loses its outdated nodes first. */
export function outdatedIn(machines: Machines, group: string): number {
  return Math.min(entryOf(machines.outdated?.groups ?? {}, group) ?? 0, groupIn(machines, group).total);
}

/** The nodes that the work is to replace, if any. Work that is repeated goes on where it was stopped. */
export function rolloutFor({ kind, version, bounds = {} }: Work, machines: Machines): Outdated | undefined {
  const nodesOf = (name: string, all: boolean): [string, number] => [
    name,
    all ? groupIn(machines, name).total : outdatedIn(machines, name),
  ];
  if (kind === 'upgrade') {
    const isNew = !sameVersion(version, machines.desiredVersion ?? machines.version);
    return {
      controlPlane: isNew ? CONTROL_PLANE_NODES : machines.outdated?.controlPlane,
      groups: Object.fromEntries(Object.keys(machines.groups).map((name) => nodesOf(name, isNew))),
    };
  }
  const groups = Object.entries(kind === 'scale' ? bounds : {})
    .filter(([, { parameters }]) => parameters)
    .map(([name, { parameters }]) => nodesOf(name, !isDeepStrictEqual(parameters, parametersOf(machines, name))))
    .filter(([, nodes]) => nodes > 0);
  return groups.length > 0 ? { groups: Object.fromEntries(groups) } : undefined;
}

export function parametersOf(machines: Machines | null, group: string): Record<string, unknown> {
  return entryOf(machines?.settings ?? {}, group)?.parameters ?? {};
}

/** Nodes are replaced one at a time. While the work goes on, the group whose turn it is has one surge node. */
export function rolled(machines: Machines, rollout: Outdated, fraction: number, atWork: boolean): Machines {
  const { controlPlane = 0, groups } = rollout;
  let done = Math.floor(fraction * Object.values(groups).reduce((all, nodes) => all + nodes, controlPlane));
  const leftOf = (nodes: number): number => {
    const replaced = Math.min(nodes, done);
    done -= replaced;
    return nodes - replaced;
  };
  const controlPlaneLeft = leftOf(controlPlane);
  const left = Object.entries(groups).map(([name, nodes]) => [name, leftOf(nodes)] as const);
  const [current] = atWork && controlPlaneLeft === 0 ? (left.find(([, nodes]) => nodes > 0) ?? []) : [];
  const others = (machines.surging ?? []).filter((name) => !Object.hasOwn(groups, name));
  return {
    ...machines,
    outdated: {
      controlPlane: rollout.controlPlane === undefined ? machines.outdated?.controlPlane : controlPlaneLeft,
      groups: { ...machines.outdated?.groups, ...Object.fromEntries(left) },
    },
    surging: current === undefined ? others : [...others, current],
  };
}

/** Outdated nodes that have left do not come back when their group grows again. */
export function withoutDeparted(machines: Machines | null): Machines | null {
  if (!machines?.outdated) return machines;
  const groups: Sizes = Object.fromEntries(
    Object.keys(machines.groups).map((name) => [name, outdatedIn(machines, name)]),
  );
  const surging = machines.surging?.filter((name) => entryOf(groups, name));
  return { ...machines, outdated: { ...machines.outdated, groups }, surging };
}

/** Every node has the wanted version and parameters. */
export function upToDate(machines: Machines): Machines {
  const version = machines.desiredVersion ?? machines.version;
  return { ...machines, version, outdated: undefined, surging: undefined };
}
