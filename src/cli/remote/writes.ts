// The commands that change something.
import { formatNodes, workersOf } from '../../client/display/counts.js';
import { retryMessage } from '../../client/display/format.js';
import type { Dogwatch } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { printJson } from '../terminal.js';
import { chooseOperation } from './choose-operation.js';
import { confirm, countCaveat } from './confirm.js';
import type { ConfirmFlags, CreateFlags, GroupFlags, NewGroup, RetryFlags, ScaleFlags } from './flags.js';
import { report, reportOutcome, reportResize, withProgressView } from './outcome.js';
import { withSettings } from './parsers.js';
import { retryMany } from './retry-all.js';

export async function create(api: Dogwatch, flags: CreateFlags, name: string): Promise<void> {
  const { core, clusterVersion: version, idempotencyKey } = flags;
  const [groups, parameters] = [groupsOf(flags), withSettings(flags.parameters, flags.set)];
  await report(api, await api.create({ name, groups, core, version, parameters }, { idempotencyKey }), flags);
}

function groupsOf({ workers, min, max, group: named, groupParameters }: CreateFlags): NewGroup[] {
  const groups = workers === undefined ? named : [{ name: 'default', workers, min, max }];
  if (!groups) throw new StartError('Pass --workers <n>, or --group <name=n> for each group.');
  const stray = [...(groupParameters?.keys() ?? [])].find((name) => groups.every((group) => group.name !== name));
  if (stray !== undefined) throw new StartError(`--group-parameters: the cluster has no group "${stray}".`);
  return groups.map((group) => ({ ...group, parameters: groupParameters?.get(group.name) }));
}

export async function scale(api: Dogwatch, flags: ScaleFlags, name: string): Promise<void> {
  const { workers, group, expectedWorkers, supersede, idempotencyKey } = flags;
  const operation = await api.scale(name, { workers, group, expectedWorkers, supersede }, { idempotencyKey });
  await reportResize(api, operation, flags);
}

export async function remove(api: Dogwatch, flags: ConfirmFlags, name: string): Promise<void> {
  await confirm(api, flags, {
    permission: 'order',
    refusal: 'Nothing was deleted.',
    async question() {
      const cluster = await api.refresh(name);
      return `${countCaveat(cluster)}Delete the cluster ${name}, with ${formatNodes(workersOf(cluster), 'worker')}?`;
    },
  });
  await report(api, await api.delete(name, { idempotencyKey: flags.idempotencyKey }), flags);
}

export async function upgrade(api: Dogwatch, flags: ConfirmFlags, name: string, version: string): Promise<void> {
  await confirm(api, flags, {
    permission: 'order',
    refusal: 'Nothing was upgraded.',
    async question() {
      const cluster = await api.refresh(name);
      const from = cluster.version ? ` from ${cluster.version}` : '';
      const nodes = formatNodes(workersOf(cluster), 'worker');
      const under = cluster.desiredVersion ? `The core is working towards ${cluster.desiredVersion}. ` : '';
      return `${countCaveat(cluster)}${under}An upgrade cannot be undone. Upgrade ${name}, with ${nodes},${from} to ${version}?`;
    },
  });
  await report(api, await api.upgrade(name, { version }, { idempotencyKey: flags.idempotencyKey }), flags);
}

export async function forget(api: Dogwatch, flags: ConfirmFlags, name: string): Promise<void> {
  await confirm(api, flags, {
    permission: 'adopt',
    refusal: 'Nothing was forgotten.',
    async question() {
      const { tenant, core } = await api.cluster(name);
      return `Stop supervising ${name} of the tenant ${tenant}? Nothing is deleted at the core ${core}.`;
    },
  });
  await api.forget(name);
  if (flags.json) printJson({ forgotten: name });
  else console.log(`Dogwatch has forgotten ${name}. Nothing was deleted at the core.`);
}

export async function cancel(api: Dogwatch, flags: GroupFlags, name: string): Promise<void> {
  const canceled = await api.cancel(chooseOperation(await api.cluster(name), 'cancel', flags.group));
  if (!flags.wait) return report(api, canceled, flags);
  const stopped = await withProgressView(flags, async (view) => {
    view.show(canceled);
    const operation = await api.waitUntilStopped(canceled, { onOutage: (error) => view.outage(canceled, error) });
    view.show(operation);
    return operation;
  });
  // Unlike the other waits, this one has succeeded when the operation is canceled.
  reportOutcome(stopped, flags, 'succeeded');
}

export async function retry(api: Dogwatch, flags: RetryFlags, name?: string): Promise<void> {
  if (name === undefined) return retryMany(api, flags);
  const seen = chooseOperation(await api.cluster(name), 'retry', flags.group);
  if (!flags.wait) return report(api, await api.retry(seen), flags);
  const { outcome, operation } = await withProgressView(flags, async (view) => {
    if (seen.actions.includes('retry')) view.show({ ...seen, retrying: true });
    const { outcome, operation } = await api.retryAndWait(seen, { onOutage: (error) => view.outage(seen, error) });
    view.note(
      operation,
      retryMessage(outcome, operation) ?? `The operation was ${outcome} before the retry had an outcome.`,
    );
    return { outcome, operation: outcome === 'restarted' ? await view.follow(api, operation) : operation };
  });
  reportOutcome(operation, flags, outcome === 'retry-refused' ? outcome : operation.status);
}
