// Builds the job that a core is sent.
import type { Job } from '../cores/core.js';
import { type ClusterRecord, operationsOf } from '../rule/cluster.js';
import type { Facts, Sizes } from '../rule/facts.js';
import { removesCluster } from '../rule/kinds.js';
import { boundsOf, shapeOf } from '../rule/shape.js';
import { clockRuns } from '../rule/status.js';
import type { AttemptInput, JobInput } from '../workflows/definitions/activities.js';
import { refOf } from './core-calls.js';

/** `record` gives the targets of the other groups' running orders, and the bounds that a 0.1 input lacks. */
export function jobOf(
  { cluster, goal }: AttemptInput,
  { bounds, ...input }: JobInput,
  facts: Facts | null,
  record: ClusterRecord | null = null,
): Job {
  const running = (record ? operationsOf(record) : []).filter(({ status, readOnly }) => clockRuns(status) && !readOnly);
  const targets = [...running, goal].reduce<Sizes>((all, { target }) => ({ ...all, ...target }), {});
  const groups = removesCluster(goal.kind) ? {} : shapeOf(facts, bounds ?? boundsOf(record?.groups ?? []), targets);
  return {
    ...input,
    cluster: refOf(cluster),
    token: goal.token,
    kind: goal.kind,
    version: facts?.desiredVersion ?? facts?.version ?? input.version,
    groups: goal.target,
    spec: { groups },
  };
}
