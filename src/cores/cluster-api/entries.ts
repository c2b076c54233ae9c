// Builds and edits the groups' entries in a topology. Whatever Dogwatch has not set in an entry stays as it is.
import { entryOf } from '../../rule/facts.js';
import type { Job } from '../core.js';
import { chooseClass, type ClassChoices, type GroupParameters, parseParameters } from './group-parameters.js';
import { GROUP_KINDS, type GroupKind } from './groups.js';
import { type Cluster, MAX_SIZE, MIN_SIZE, PARAMETERS_TOKEN, type TopologyEntry } from './objects.js';

/** A JSON list of the fields that the group's last `parameters` set, such as ["class", "variables.disk"]. */
const PARAMETER_KEYS = 'dogwatch.dev/parameter-keys';

export interface PlacedEntry {
  kind: GroupKind;
  entry: TopologyEntry;
}

/** A field that is left out stays as it is, and null removes it, as in a merge patch. */
export interface Sizing {
  replicas?: number | null;
  annotations?: Record<string, string | null>;
}

/** Cluster API refuses `replicas` beside the autoscaler's annotations. */
export function sizingOf(replicas: number, range?: { min: number; max: number }): Required<Sizing> {
  if (!range) return { replicas, annotations: { [MIN_SIZE]: null, [MAX_SIZE]: null } };
  return { replicas: null, annotations: { [MIN_SIZE]: String(range.min), [MAX_SIZE]: String(range.max) } };
}

export function newEntry(name: string, job: Job, choices: ClassChoices): PlacedEntry {
  const given = entryOf(job.change ?? {}, name)?.parameters ?? entryOf(job.spec.groups, name)?.parameters;
  const { name: className, kind } = chooseClass(name, parseParameters(name, given).class, choices);
  const sizing = sizingOf(job.groups[name] ?? 0, entryOf(job.autoscaled ?? {}, name));
  const entry = withSizing({ class: className, name }, sizing);
  return { kind, entry: withParameters({ kind, entry }, given ?? {}, job.token, choices) };
}

/**
 * A merge patch replaces a whole list, so it holds every entry, with any fields that others have set. Null removes an
 * empty list or object, which Cluster API would refuse.
 */
export function workersOf(
  cluster: Cluster | null,
  added: PlacedEntry[],
  edited = new Map<TopologyEntry, TopologyEntry[]>(),
): object | null {
  const lists = GROUP_KINDS.map((kind) => {
    const kept = cluster?.spec.topology?.workers?.[kind.topologyKey]?.flatMap((entry) => edited.get(entry) ?? entry);
    const entries = [...(kept ?? []), ...added.filter((each) => each.kind === kind).map(({ entry }) => entry)];
    return [kind.topologyKey, entries.length > 0 ? entries : kept && null] as const;
  });
  return lists.some(([, entries]) => entries) ? Object.fromEntries(lists) : null;
}

export function withSizing(entry: TopologyEntry, { replicas = entry.replicas, annotations }: Sizing): TopologyEntry {
  return withAnnotations({ ...entry, replicas: replicas ?? undefined }, annotations);
}

/** Replaces the parameters that Dogwatch set before. A class, a variable or a domain that someone else set stays. */
export function withParameters(
  { kind, entry }: PlacedEntry,
  given: Record<string, unknown>,
  token: string,
  choices: ClassChoices,
): TopologyEntry {
  const parameters = parseParameters(entry.name, given);
  const keys = keysOf(parameters);
  const replaced = new Set([...keys, ...recordedKeys(entry)]);
  if (replaced.size === 0) return entry;
  const { failureDomain, variables = {} } = parameters;
  const overrides = [
    ...(entry.variables?.overrides ?? []).filter(({ name }) => !replaced.has(`variables.${name}`)),
    ...Object.entries(variables).map(([name, value]) => ({ name, value })),
  ];
  const domain =
    kind.resource === 'machinepools' ? { failureDomains: failureDomain && [failureDomain] } : { failureDomain };
  const changed = {
    ...entry,
    ...(replaced.has('class') && { class: chooseClass(entry.name, parameters.class, choices, kind).name }),
    ...(replaced.has('failureDomain') && domain),
    variables: overrides.length > 0 ? { overrides } : undefined,
  };
  return withAnnotations(changed, { [PARAMETER_KEYS]: JSON.stringify(keys), [PARAMETERS_TOKEN]: token });
}

function keysOf({ variables = {}, ...fields }: GroupParameters): string[] {
  return [...Object.keys(fields), ...Object.keys(variables).map((name) => `variables.${name}`)];
}

/** A list that someone has garbled claims nothing. */
function recordedKeys({ metadata }: TopologyEntry): unknown[] {
  try {
    return [JSON.parse(metadata?.annotations?.[PARAMETER_KEYS] ?? '[]') as unknown].flat();
  } catch {
    return [];
  }
}

/** Cluster API refuses empty objects. */
function withAnnotations(entry: TopologyEntry, changes: Sizing['annotations']): TopologyEntry {
  const { annotations, ...rest } = entry.metadata ?? {};
  const kept = Object.entries({ ...annotations, ...changes }).filter(
    (pair): pair is [string, string] => pair[1] !== null,
  );
  const metadata = { ...rest, ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }) };
  return { ...entry, metadata: Object.keys(metadata).length > 0 ? metadata : undefined };
}
