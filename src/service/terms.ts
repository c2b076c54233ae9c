// Turns the filters of a list into the terms of a visibility query.
import { KINDS } from '../rule/kinds.js';
import { ALL_TENANTS } from '../rule/limits.js';
import type { Indexes } from '../rule/policy.js';
import type { Status } from '../rule/status.js';
import { iso, MINUTE } from '../rule/time.js';
import { OPEN } from '../temporal/statuses.js';
import { ABSENT, ATTRIBUTES, CORE_ATTRIBUTE, HEALTH_ATTRIBUTE } from '../workflows/definitions/names.js';
import type { ClusterFilter, OperationFilter } from './cluster-service.js';
import { label } from './visibility.js';

const [TENANT, CLUSTER, KIND] = [ATTRIBUTES.tenant.name, ATTRIBUTES.cluster.name, ATTRIBUTES.kind.name];
const STATUS = ATTRIBUTES.status.name;
/** An operation is dated by the clock of the API, and its workflow by that of Temporal. */
const CLOCK_SKEW_MS = MINUTE;

/** Leaves out `core` and `health`, which `indexedCluster` covers. */
export function clusterTerms(tenant: string, { status, prefix }: ClusterFilter = {}): string[] {
  return [
    ...ofTenant(tenant),
    `${KIND} = 'cluster'`,
    OPEN,
    status ? anyOf(status.map((each) => `${STATUS} = ${label(each)}`)) : `${STATUS} != '${ABSENT}'`,
    ...(prefix ? [`${CLUSTER} STARTS_WITH ${label(prefix)}`] : []),
  ];
}

/**
 * How far the optional search attributes answer `core` and `health`. The clusters that meet all of `matching` pass the
 * filter. Those that meet `undecided` may, and their memos have to say. Null if the namespace lacks an attribute.
 */
export function indexedCluster(
  { core, health }: ClusterFilter,
  { indexCore, indexHealth }: Indexes,
): { matching: string[]; undecided: string } | null {
  if ((core && !indexCore) || (health && !indexHealth)) return null;
  const wanted = Object.entries({ [CORE_ATTRIBUTE.name]: core, [HEALTH_ATTRIBUTE.name]: health });
  const given = wanted.filter((entry): entry is [string, string] => entry[1] !== undefined);
  return {
    matching: [...given.map(([name, value]) => `${name} = ${label(value)}`), `${STATUS} = 'running'`],
    // While an operation decides a cluster's status, that operation has the latest reading.
    undecided: anyOf([...given.map(([name]) => `${name} IS NULL`), `${STATUS} != 'running'`]),
  };
}

/** The memo has the last word on `core`, `since` and `until`, so these terms may match too much. */
export function operationTerms(tenant: string, filter: OperationFilter, { indexCore }: Indexes = {}): string[] {
  const { cluster, kind, status, core, since } = filter;
  const terms = [...ofTenant(tenant), `${KIND} IN (${(kind ? [kind] : KINDS).map(label).join(', ')})`];
  if (cluster) terms.push(`${CLUSTER} = ${label(cluster)}`);
  terms.push("ExecutionStatus != 'ContinuedAsNew'");
  if (status) terms.push(anyOf(status.map(operationsIn)));
  if (core && indexCore)
    terms.push(anyOf([`${CORE_ATTRIBUTE.name} = ${label(core)}`, `${CORE_ATTRIBUTE.name} IS NULL`]));
  // A workflow that has continued as new has a later start, so `until` cannot be a term.
  if (since !== undefined) terms.push(`StartTime >= '${iso(withinTemporalsRange(since - CLOCK_SKEW_MS))}'`);
  return terms;
}

export function anyOf(terms: string[]): string {
  return terms.length === 1 ? terms.join() : `((${terms.join(') OR (')}))`;
}

function ofTenant(tenant: string): string[] {
  return tenant === ALL_TENANTS ? [] : [`${TENANT} = ${label(tenant)}`];
}

/** A terminated workflow keeps its last status attribute, but its operation is canceled. */
function operationsIn(status: Status): string {
  if (status === 'canceled') return `(${STATUS} = 'canceled' OR ExecutionStatus = 'Terminated')`;
  return `${STATUS} = ${label(status)} AND ExecutionStatus != 'Terminated'`;
}

/** Temporal counts nanoseconds since 1970 in 64 bits. */
function withinTemporalsRange(time: number): number {
  return Math.min(Math.max(time, 0), Date.UTC(2262, 0));
}
