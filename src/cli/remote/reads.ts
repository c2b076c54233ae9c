// The commands that only read.
import columnify from 'columnify';
import { countdownOf, nodesOf, phaseRows, STALE_MESSAGE, titleOf, workersOf } from '../../client/display/format.js';
import { latestFirst } from '../../client/display/timeline.js';
import { type Cluster, type Dogwatch, DogwatchError, type Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { DEFAULT_TIMEOUTS, phasesFor } from '../../rule/deadlines.js';
import { offersRetry } from '../../rule/status.js';
import type { DeadlinesFlags, Flags, ListFlags } from './flags.js';
import { printJson, report, retryHint } from './outcome.js';
import { colourByStatus, panelOf, sanitize } from './panel.js';

export async function list(api: Dogwatch, { status, prefix, json }: ListFlags): Promise<void> {
  // A cluster that changes between two pages may be on both.
  const byName = new Map<string, Cluster>();
  for await (const cluster of api.allClusters({ status, prefix })) byName.set(cluster.name, cluster);
  const items = [...byName.values()].sort((one, other) => one.name.localeCompare(other.name, 'en', { numeric: true }));
  if (json) return printJson({ items });
  if (items.length === 0) return console.error((status ?? prefix) ? 'No cluster matches.' : 'There are no clusters.');
  printTable(
    items.map((cluster) => {
      const { name, status, core, operation } = cluster;
      return {
        name,
        status: colourByStatus(status),
        workers: workersOf(cluster),
        core,
        operation: operation ? titleOf(operation) : '-',
        progress: operation ? nodesOf(operation) : '-',
        next: operation ? (countdownOf(operation, Date.now()) ?? 'retry or cancel') : '-',
      };
    }),
  );
}

export async function status(api: Dogwatch, flags: Flags, name: string): Promise<void> {
  const cluster = await api.cluster(name);
  if (flags.json && !flags.wait) return printJson(cluster);
  const operation = cluster.operation ?? (await latestOperation(api, name));
  if (flags.wait) {
    if (!operation) throw new StartError(`${name} is ${cluster.status}, with no operation to wait for.`);
    return report(api, operation, flags);
  }
  console.log(
    `${name} is ${colourByStatus(cluster.status)}, on the core ${cluster.core}.${cluster.stale ? ` ${STALE_MESSAGE}` : ''}\n`,
  );
  printTable(cluster.groups.map(({ name: group, workers, min, max }) => ({ group, workers, min, max })));
  if (!operation) return;
  console.log(`\n${panelOf(operation, Date.now())}\n  Operation ${operation.id}\n`);
  printTable(
    operation.events.map(({ at, attempt, status, cause, by }) => ({
      at,
      attempt,
      status,
      cause,
      by: sanitize(by ?? '-'),
    })),
  );
  if (offersRetry(operation.status)) console.log(`\n${retryHint(operation)}`);
}

export async function kubeconfig(api: Dogwatch, { json }: Flags, name: string): Promise<void> {
  const text = await api.kubeconfig(name);
  if (json) printJson({ kubeconfig: text });
  else console.log(text.replace(/\n$/, ''));
}

export async function deadlines(api: Dogwatch, { add, core, json, url }: DeadlinesFlags): Promise<void> {
  const answer = await api.deadlines({ add, core }).catch((error: unknown) => {
    // With no server running, the default deadlines are still useful. But if the user named a server or a core, the
    // defaults must not be mistaken for its settings.
    const named = url ?? core ?? process.env.DOGWATCH_URL;
    if (named || !(error instanceof DogwatchError) || error.status !== undefined) throw error;
    console.error("No API runs here, so these are the rule's defaults.");
    return { core: null, speed: 1, phases: phasesFor('scale', add, DEFAULT_TIMEOUTS) };
  });
  if (json) return printJson(answer);
  console.log(`A scale that adds ${add} worker node${add === 1 ? '' : 's'}:\n`);
  const rows = phaseRows('scale', answer).map(({ status, lasts, next, at, real }) => ({
    status,
    lasts,
    then: next,
    deadline: at,
    ...(real && { [`at speed ${answer.speed}`]: real }),
  }));
  printTable(rows);
}

/** A list may lag, so the operation itself is read too. */
async function latestOperation(api: Dogwatch, cluster: string): Promise<Operation | undefined> {
  const [latest] = latestFirst((await api.operations({ cluster, limit: 5 })).items);
  return latest && api.operation(latest.id);
}

function printTable(rows: Record<string, unknown>[]): void {
  console.log(columnify(rows, { columnSplitter: '   ' }).replace(/ +$/gm, ''));
}
