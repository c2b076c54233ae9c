// A group's `parameters`, and the worker class that they pick from the ClusterClass.
import { z } from 'zod';
import { truncate } from '../../rule/limits.js';
import { StartRefused } from '../core.js';
import { GROUP_KINDS, type GroupKind } from './groups.js';
import type { ClusterClass } from './objects.js';

const text = (what: string): z.ZodString => z.string(`must be ${what}`).min(1, `must be ${what}`);

const schema = z.strictObject({
  class: text('the name of a worker class').optional(),
  variables: z.record(z.string(), z.unknown(), 'must be an object that maps names to values').optional(),
  failureDomain: text('the name of a failure domain').optional(),
});

export type GroupParameters = z.output<typeof schema>;

export interface WorkerClass {
  name: string;
  kind: GroupKind;
}

/** What a group's class is chosen from. */
export interface ClassChoices {
  /** Undefined if Dogwatch may not read the ClusterClass. Cluster API's webhook then judges the choice. */
  clusterClass?: ClusterClass;
  /** The config's `workerClass`. */
  configured: string;
  /** The Cluster was made elsewhere, so its ClusterClass need not have the configured class. */
  adopted?: boolean;
}

export function parseParameters(group: string, parameters: Record<string, unknown> = {}): GroupParameters {
  const result = schema.safeParse(parameters);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) =>
    issue.code === 'unrecognized_keys'
      ? `${quoted(issue.keys)} ${issue.keys.length > 1 ? 'are' : 'is'} unknown. The keys are "class", "variables" and "failureDomain"`
      : `"${issue.path.join('.')}" ${issue.message}`,
  );
  throw invalid(`In the parameters of group "${group}", ${problems.join(', and ')}.`);
}

/** `kind` is that of a group that exists, which cannot change. A new group is a MachineDeployment if it can be. */
export function chooseClass(
  group: string,
  named: string | undefined,
  { clusterClass, configured, adopted }: ClassChoices,
  kind?: GroupKind,
): WorkerClass {
  const name = named ?? configured;
  if (!clusterClass) return { name, kind: kind ?? GROUP_KINDS[0] };
  const all = workerClassesOf(clusterClass);
  const classes = all.filter((each) => !kind || each.kind === kind);
  const only = adopted && named === undefined && classes.length === 1 ? classes[0] : undefined;
  const chosen = classes.find((each) => each.name === name) ?? only;
  if (chosen) return chosen;
  if (kind && all.some((each) => each.name === named)) {
    throw invalid(`Group "${group}" is a ${kind.title}, and "${name}" is no ${kind.title} class. Add a group instead.`);
  }
  const names = [...new Set(classes.map((each) => each.name))];
  const hint = names.length > 0 ? `Set "class" in the parameters of group "${group}" to one of: ${quoted(names)}.` : '';
  const problem = `The ClusterClass "${clusterClass.metadata.name}" has no worker class "${name}".`;
  throw new StartRefused('class-missing', truncate(`${problem} ${hint}`.trim()));
}

function workerClassesOf({ spec }: ClusterClass): WorkerClass[] {
  return GROUP_KINDS.flatMap((kind) =>
    (spec?.workers?.[kind.topologyKey] ?? []).map((each) => ({ name: each.class, kind })),
  );
}

function quoted(names: string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}

function invalid(message: string): StartRefused {
  return new StartRefused('invalid-parameters', truncate(message));
}
