// The commands that show one cluster.
import { countsOf, HEALTH_MEANINGS, isUnhealthy, summaryOf } from '../../client/display/counts.js';
import { formatTimeSpan, STALE_MESSAGE } from '../../client/display/format.js';
import { remarksOn } from '../../client/display/groups.js';
import type { Cluster, ClusterGroup, Dogwatch, Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { truncate } from '../../rule/limits.js';
import { offersRetry, type Status } from '../../rule/status.js';
import { colourByStatus, printFittedTable, printJson, printTable, sanitize } from '../terminal.js';
import type { AdoptFlags, Flags } from './flags.js';
import { retryHint } from './hints.js';
import { reportOutcome, withProgressView } from './outcome.js';
import { panelOf } from './panel.js';
import { recentOperations } from './recent.js';

/** The statuses in which a wait ends. */
const WORST_FIRST: Status[] = ['error', 'failed', 'canceled', 'succeeded'];

export async function status(api: Dogwatch, flags: Flags, name: string): Promise<void> {
  const cluster = await api.cluster(name);
  await (flags.wait ? waitForAll(api, cluster, flags) : show(api, cluster, flags));
}

export async function refresh(api: Dogwatch, flags: Flags, name: string): Promise<void> {
  await show(api, await api.refresh(name), flags);
}

export async function adopt(api: Dogwatch, flags: AdoptFlags, name: string): Promise<void> {
  const cluster = await api.adopt(name, { externalId: flags.externalId, core: flags.core });
  if (flags.json) return printJson(cluster);
  console.error(`Adopted into the tenant ${cluster.tenant}. Nothing was started at the core.`);
  printCluster(cluster);
  for (const operation of cluster.operations) printOperation(operation, cluster, flags);
}

/** Follows the operations side by side, and reports the worst outcome. */
async function waitForAll(api: Dogwatch, cluster: Cluster, flags: Flags): Promise<void> {
  const operations = cluster.operation ? cluster.operations : (await recentOperations(api, cluster)).slice(0, 1);
  const ended = await withProgressView(flags, (view) => Promise.all(operations.map((each) => view.follow(api, each))));
  const [worst] = ended.sort((one, other) => WORST_FIRST.indexOf(one.status) - WORST_FIRST.indexOf(other.status));
  if (!worst) throw new StartError(`${cluster.name} is ${cluster.status}, with no operation to wait for.`);
  reportOutcome(worst, flags);
}

async function show(api: Dogwatch, cluster: Cluster, flags: Flags): Promise<void> {
  if (flags.json) return printJson(cluster);
  printCluster(cluster);
  // The list adds to what the cluster says, so an unfinished operation still shows when the list cannot be read.
  const recent = await recentOperations(api, cluster).catch((error: unknown) => {
    if (cluster.operation) return [];
    throw error;
  });
  const finished = recent.filter(({ stopping }, index) => stopping || (index === 0 && !cluster.operation));
  for (const operation of [...cluster.operations, ...finished]) printOperation(operation, cluster, flags);
}

function printCluster(cluster: Cluster): void {
  const { name, status, core, stale, health, observedAt, groups, externalId, version, desiredVersion } = cluster;
  const adopted = externalId ? `, which knows it as ${sanitize(externalId)}` : '';
  const read = observedAt && `, read at ${observedAt} (${formatTimeSpan(Date.now() - Date.parse(observedAt))} ago)`;
  const warning = isUnhealthy(cluster) ? ` ${HEALTH_MEANINGS[health]}` : '';
  console.log(
    `${name} is ${colourByStatus(status)}, on the core ${core}${adopted}.${stale ? ` ${STALE_MESSAGE}` : ''}`,
  );
  const towards = desiredVersion ? `, and the core is working towards ${desiredVersion}` : '';
  if (version) console.log(sanitize(`It runs Kubernetes ${version}${towards}.`));
  console.log(`Its health is ${colourByStatus(health)}: ${summaryOf(cluster)}${read ?? ''}.${warning}`);
  console.log(cluster.link ? `At the core: ${sanitize(cluster.link)}\n` : '');
  printGroups(groups);
}

function printGroups(groups: ClusterGroup[]): void {
  if (groups.length === 0) return console.log('It has no groups.');
  printTable(
    groups.map((group) => {
      const { name, min, max, ready = '-', desired = '-', parameters } = group;
      const notes = [...remarksOn(group), ...(parameters ? [truncate(JSON.stringify(parameters), 100)] : [])];
      const counts = { workers: countsOf(group).total, min, max, ready, desired };
      // The table has the column only if a row has it.
      return { group: sanitize(name), ...counts, ...(notes.length > 0 && { notes: sanitize(notes.join(', ')) }) };
    }),
  );
}

function printOperation(operation: Operation, cluster: Cluster, flags: Flags): void {
  const link = operation.link && operation.link !== cluster.link ? `\n  At the core: ${sanitize(operation.link)}` : '';
  console.log(`\n${panelOf(operation, Date.now())}\n  Operation ${operation.id}${link}\n`);
  const showsActors = operation.events.some(({ actor }) => actor);
  printFittedTable(
    operation.events.map(({ at, attempt, status, cause, by, actor, reason }) => ({
      at,
      attempt,
      status,
      cause,
      by: sanitize(by ?? '-'),
      ...(showsActors && { actor: sanitize(actor ?? '-') }),
      reason: reason ? truncate(sanitize(`${reason.code}: ${reason.message}`), 100) : '-',
    })),
    { below: 'reason', optional: [] },
  );
  if (offersRetry(operation.status)) console.log(`\n${retryHint(operation, flags)}`);
}
