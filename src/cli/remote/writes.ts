// The commands that change something.
import { createInterface } from 'node:readline';
import { setProperty } from 'dot-prop';
import { describeResize, formatNodes, workersOf } from '../../client/display/counts.js';
import { retryMessage } from '../../client/display/format.js';
import type { Cluster, Dogwatch, Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { printJson } from '../terminal.js';
import { chooseOperation } from './choose-operation.js';
import type { ConfirmFlags, CreateFlags, GroupFlags, ScaleFlags } from './flags.js';
import { report, reportOutcome, withProgressView } from './outcome.js';

export async function create(api: Dogwatch, flags: CreateFlags, name: string): Promise<void> {
  const { workers, min, max, core, clusterVersion: version, parameters = {}, set = [], idempotencyKey } = flags;
  for (const [path, value] of set) setProperty(parameters, path, value);
  const groups = workers === undefined ? flags.group : [{ name: 'default', workers, min, max }];
  if (!groups) throw new StartError('Pass --workers <n>, or --group <name=n> for each group.');
  await report(api, await api.create({ name, groups, core, version, parameters }, { idempotencyKey }), flags);
}

export async function scale(api: Dogwatch, flags: ScaleFlags, name: string): Promise<void> {
  const { workers, group, expectedWorkers, supersede, idempotencyKey } = flags;
  const operation = await api.scale(name, { workers, group, expectedWorkers, supersede }, { idempotencyKey });
  // A repeated key returns an operation that has moved on, and its counts are no longer those of its submission.
  if (!flags.json && operation.revision === 1) console.error(describeScale(operation));
  await report(api, operation, flags);
}

function describeScale({ kind, progress, observed }: Operation): string {
  const change = `${kind === 'scale' ? 'group' : 'cluster'} ${describeResize(progress, progress.wanted)}.`;
  const wasRead = observed?.snapshot && !observed.failedAt;
  return wasRead ? `The ${change}` : `The core could not be read. As far as Dogwatch knows, the ${change}`;
}

export async function remove(api: Dogwatch, flags: ConfirmFlags, name: string): Promise<void> {
  if (process.stdin.isTTY && !flags.yes) {
    if (!(await confirm(deleteQuestion(await api.refresh(name))))) throw new StartError('Nothing was deleted.');
  }
  await report(api, await api.delete(name, { idempotencyKey: flags.idempotencyKey }), flags);
}

function deleteQuestion(cluster: Cluster): string {
  const caveat = cluster.health === 'unknown' ? 'The core could not be read, so this count may be wrong. ' : '';
  return `${caveat}Delete the cluster ${cluster.name}, with ${formatNodes(workersOf(cluster), 'worker')}?`;
}

export async function forget(api: Dogwatch, { yes, json }: ConfirmFlags, name: string): Promise<void> {
  if (process.stdin.isTTY && !yes) {
    const { tenant, core } = await api.cluster(name);
    const question = `Stop supervising ${name} of the tenant ${tenant}? Nothing is deleted at the core ${core}.`;
    if (!(await confirm(question))) throw new StartError('Nothing was forgotten.');
  }
  await api.forget(name);
  if (json) printJson({ forgotten: name });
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

export async function retry(api: Dogwatch, flags: GroupFlags, name: string): Promise<void> {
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

/** Ctrl-C and Ctrl-D count as "no". */
async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: `${question} [y/N] ` });
  terminal.prompt();
  for await (const answer of terminal) {
    terminal.close();
    return /^y(es)?$/i.test(answer.trim());
  }
  console.error();
  return false;
}
