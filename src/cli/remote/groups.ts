// The commands that add, change and remove a group.
import { countsOf, formatNodes } from '../../client/display/counts.js';
import { lastOrdered, mayHaveUnknownParameters } from '../../client/display/groups.js';
import type { Cluster, Dogwatch } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { confirm, countCaveat } from './confirm.js';
import type { CoreParameters, RemoveGroupFlags, SetGroupFlags } from './flags.js';
import { reportResize } from './outcome.js';
import { withSettings } from './parsers.js';

export async function setGroup(api: Dogwatch, flags: SetGroupFlags, name: string, group: string): Promise<void> {
  const { workers, min, max, autoscaled, set, supersede, idempotencyKey } = flags;
  const parameters = set
    ? withSettings(flags.parameters ?? presentParameters(await api.cluster(name), group), set)
    : flags.parameters;
  const fields = { workers, min, max, autoscaled, parameters };
  if (Object.values(fields).every((value) => value === undefined)) {
    throw new StartError('Pass --workers, --min, --max, --autoscaled, --no-autoscaled, --parameters or --set.');
  }
  await reportResize(api, await api.setGroup(name, group, { ...fields, supersede }, { idempotencyKey }), flags);
}

/** The API replaces a group's parameters whole, so `--set` has to send the others too. */
function presentParameters(cluster: Cluster, name: string): CoreParameters | undefined {
  const group = cluster.groups.find((each) => each.name === name);
  if (group && mayHaveUnknownParameters(cluster, group)) {
    throw new StartError(
      'The group was adopted, so --set alone would drop any parameters that it has at its core. ' +
        'Pass all of them with --parameters.',
    );
  }
  return group && lastOrdered(cluster, group).parameters;
}

export async function removeGroup(api: Dogwatch, flags: RemoveGroupFlags, name: string, group: string): Promise<void> {
  await confirm(api, flags, {
    permission: 'order',
    refusal: 'Nothing was removed.',
    async question() {
      const cluster = await api.refresh(name);
      const found = cluster.groups.find((each) => each.name === group);
      // The core may have a group that Dogwatch has no record of.
      const nodes = found ? formatNodes(countsOf(found).total, 'worker') : 'any nodes that it has at the core';
      return `${countCaveat(cluster)}Remove the group ${group} of ${name}, with ${nodes}?`;
    },
  });
  const { supersede, idempotencyKey } = flags;
  await reportResize(api, await api.removeGroup(name, group, { supersede, idempotencyKey }), flags);
}
