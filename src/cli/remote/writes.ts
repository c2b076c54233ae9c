// The commands that change something.
import { createInterface } from 'node:readline';
import { setProperty } from 'dot-prop';
import { retryMessage, workersOf } from '../../client/display/format.js';
import type { Dogwatch, Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import type { CreateFlags, DeleteFlags, Flags, ScaleFlags } from './flags.js';
import { report, reportOutcome, withProgressView } from './outcome.js';

export async function create(api: Dogwatch, flags: CreateFlags, name: string): Promise<void> {
  const { workers, min, max, core, clusterVersion: version, parameters = {}, set = [], idempotencyKey } = flags;
  for (const [path, value] of set) setProperty(parameters, path, value);
  const groups = [{ name: 'default', workers, min, max }];
  await report(api, await api.create({ name, groups, core, version, parameters }, { idempotencyKey }), flags);
}

export async function scale(api: Dogwatch, flags: ScaleFlags, name: string): Promise<void> {
  const { workers, group, supersede, idempotencyKey } = flags;
  await report(api, await api.scale(name, { workers, group, supersede }, { idempotencyKey }), flags);
}

export async function remove(api: Dogwatch, flags: DeleteFlags, name: string): Promise<void> {
  if (process.stdin.isTTY && !flags.yes) {
    const question = `Delete the cluster ${name}, with ${workersOf(await api.cluster(name))} worker nodes?`;
    if (!(await confirm(question))) throw new StartError('Nothing was deleted.');
  }
  await report(api, await api.delete(name, { idempotencyKey: flags.idempotencyKey }), flags);
}

export async function cancel(api: Dogwatch, flags: Flags, name: string): Promise<void> {
  await report(api, await api.cancel(await unfinishedOperation(api, name, 'cancel')), flags);
}

export async function retry(api: Dogwatch, flags: Flags, name: string): Promise<void> {
  const seen = await unfinishedOperation(api, name, 'retry');
  if (!flags.wait) return report(api, await api.retry(seen), flags);
  const { outcome, operation } = await withProgressView(flags, async (view) => {
    if (seen.actions.includes('retry')) view.show({ ...seen, retrying: true });
    const { outcome, operation } = await api.retryAndWait(seen, { onOutage: (error) => view.outage(seen, error) });
    view.note(operation, retryMessage(outcome) ?? `The operation was ${outcome} before the retry had an outcome.`);
    return { outcome, operation: outcome === 'restarted' ? await view.follow(api, operation) : operation };
  });
  reportOutcome(operation, flags, outcome === 'retry-refused' ? outcome : operation.status);
}

async function unfinishedOperation(api: Dogwatch, name: string, action: string): Promise<Operation> {
  const { operation, status } = await api.cluster(name);
  if (!operation)
    throw new StartError(`There is nothing to ${action}: ${name} is ${status}, with no unfinished operation.`);
  return operation;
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
