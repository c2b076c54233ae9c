// The commands that list clusters, or print a kubeconfig or the deadlines.
import { formatNodes, readyOf, workersOf } from '../../client/display/counts.js';
import { causeOf, countdownOf, nodesOf, phaseRows, versionOf, worstTitleOf } from '../../client/display/format.js';
import { isStuck, keyOf, warningsOf } from '../../client/display/fleet.js';
import { type Cluster, type Dogwatch, DogwatchError } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { DEFAULT_TIMEOUTS, phasesFor } from '../../rule/deadlines.js';
import { truncate } from '../../rule/limits.js';
import { colourByStatus, printFittedTable, printJson, printTable, sanitize } from '../terminal.js';
import type { DeadlinesFlags, Flags, ListFlags } from './flags.js';
import { isUnsupervised, UNSUPERVISED, warn, warnOfUnknownCore } from './warnings.js';

export async function list(api: Dogwatch, flags: ListFlags): Promise<void> {
  const { status, prefix, core, health, json, tenant, wide } = flags;
  const filter = { status, prefix, core, health };
  const unsupervised = isUnsupervised(api);
  // A cluster that changes between two pages may be on both.
  const byKey = new Map<string, Cluster>();
  for await (const cluster of api.allClusters(filter)) byKey.set(keyOf(cluster), cluster);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const items = [...byKey.values()].sort((a, b) => compare(a.tenant, b.tenant) || compare(a.name, b.name));
  const session = await api.session();
  const { staff, tenant: own } = session;
  if (await unsupervised) warn(UNSUPERVISED);
  warnOfUnknownCore(session, core);
  if (staff) for (const warning of warningsOf(await api.sync())) warn(warning);
  if (json) return printJson({ items });
  const filtered = Object.values(filter).some(Boolean);
  const none = tenant ? `The tenant ${tenant} has no clusters.` : 'There are no clusters.';
  if (items.length === 0) return console.error(filtered ? 'No cluster matches.' : none);
  printClusters(items, { showsTenants: !tenant && staff && items.some((cluster) => cluster.tenant !== own), wide });
}

function printClusters(items: Cluster[], { showsTenants, wide }: { showsTenants: boolean; wide?: boolean }): void {
  const showsCauses = items.some((cluster) => isStuck(cluster.status));
  const rows = items.map((cluster) => ({
    ...(showsTenants && { tenant: cluster.tenant }),
    ...rowOf(cluster),
    ...(showsCauses && { cause: causeCell(cluster) }),
  }));
  if (wide) return printTable(rows);
  const optional = ['read', 'version', 'ready', 'progress', 'workers', 'core', 'health', 'next'];
  const leftOut = printFittedTable(rows, { below: 'cause', optional });
  if (leftOut.length > 0) console.error(`\n--wide also shows: ${leftOut.join(', ')}.`);
}

function rowOf(cluster: Cluster): Record<string, unknown> {
  const { name, status, core, operation, health, observedAt } = cluster;
  return {
    name,
    status: colourByStatus(status),
    workers: workersOf(cluster),
    core,
    operation: sanitize(worstTitleOf(cluster) ?? '-'),
    progress: operation ? nodesOf(operation) : '-',
    next: operation ? (countdownOf(operation, Date.now()) ?? 'retry or cancel') : '-',
    version: sanitize(versionOf(cluster) ?? '-'),
    ready: observedAt ? readyOf(cluster) : '-',
    health: colourByStatus(health),
    read: observedAt ?? '-',
  };
}

/** Empty if there is no cause, so that the row of a cluster that is not stuck ends as it does in any other list. */
function causeCell({ status, operation }: Cluster): string {
  return operation && isStuck(status) ? truncate(sanitize(causeOf(operation) ?? ''), 200) : '';
}

export async function kubeconfig(api: Dogwatch, { json }: Flags, name: string): Promise<void> {
  const text = await api.kubeconfig(name);
  if (json) printJson({ kubeconfig: text });
  else console.log(text.replace(/\n$/, ''));
}

export async function deadlines(api: Dogwatch, flags: DeadlinesFlags): Promise<void> {
  const { kind, add, group, core, json, url } = flags;
  if (group !== undefined && kind !== 'scale') throw new StartError('--group is only for --kind scale.');
  const answer = await api.deadlines({ kind, add, group, core }).catch((error: unknown) => {
    // With no server running, the default deadlines are still useful. But if the user named a server, a core or a
    // group, the defaults must not be mistaken for its settings.
    const named = url ?? core ?? group ?? process.env.DOGWATCH_URL;
    if (named || !(error instanceof DogwatchError) || error.status !== undefined) throw error;
    console.error("No API runs here, so these are the rule's defaults.");
    return { core: null, speed: 1, phases: phasesFor(kind, add, DEFAULT_TIMEOUTS) };
  });
  if (json) return printJson(answer);
  console.log(`${sanitize(subjectOf(flags))}:\n`);
  const rows = phaseRows(kind, answer).map(({ status, lasts, next, at, real }) => ({
    status,
    lasts,
    then: next,
    deadline: at,
    ...(real && { [`at speed ${answer.speed}`]: real }),
  }));
  printTable(rows);
}

function subjectOf({ kind, add, group }: DeadlinesFlags): string {
  const nodes = formatNodes(add, 'worker');
  if (kind === 'scale') return `A scale that adds ${nodes}${group === undefined ? '' : ` to group ${group}`}`;
  return kind === 'upgrade' ? `An upgrade of ${nodes}` : `A ${kind}`;
}
