import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { withTimeout } from '../../concurrency/timeout.js';
import { formatDuration } from '../../rule/time.js';
import { type Call, type ClusterRef, type Core, type CoreContext, type Listing, StartRefused } from '../core.js';
import { isAddressable, listPageFrom, readAllPages } from '../listing.js';
import { redactListing } from '../redaction.js';
import { Attempt, type AttemptStatus } from './attempt.js';
import { checkSetup } from './check.js';
import type { CommandConfig } from './config.js';
import { StartStatuses } from './list.js';
import { logOf } from './logs.js';
import { redact } from './messages.js';
import { observeWithStartStatus, parseFacts } from './observe.js';
import { environment, type Launch, parseOutput, programPath, type Query, runQuery } from './programs.js';
import { clusterFolderName, makeFolder, readRecord, writeOnce } from './records.js';
import { startSupervisor, waitUntilQueued } from './start.js';

/** How long one call to `stop` waits before it throws an error that says what it is waiting for. */
const STOP_CALL_TIMEOUT_MS = 20_000;

/** Which program gets the next of the `maxObserves` places. The watches and the sync are routine. */
const PRIORITIES = { resync: 2, urgent: 1, routine: 0 };

/** A core that runs programs, as docs/cores/command.md describes. Throws a `ConfigError` for a missing variable. */
export function commandCore(
  config: CommandConfig,
  { name, baseDir, dataDir }: Pick<CoreContext, 'name' | 'baseDir' | 'dataDir'>,
): Core {
  const stateDir = config.stateDir ? resolve(baseDir, config.stateDir) : resolve(dataDir, 'cores', name);
  const clustersDir = join(stateDir, 'clusters');
  const folderIdFile = join(stateDir, 'home');
  const dirOf = ({ id }: ClusterRef): string => join(clustersDir, clusterFolderName(id));
  const variables = environment(`cores.${name}.env`, config.env);
  const queries = new PQueue({ concurrency: config.maxObserves });
  const statuses = new StartStatuses(clustersDir);

  function launchIn(cwd: string, [program = '', ...args]: string[]): Launch {
    return { file: programPath(program, baseDir), args, cwd, ...variables };
  }

  async function prepare(command: string[], cluster: ClusterRef): Promise<Launch> {
    const cwd = join(dirOf(cluster), 'work');
    await makeFolder(cwd);
    return launchIn(cwd, command);
  }

  /** If a caller aborts while it is queued, its call rejects at once and its program never runs. */
  function runLimited(launch: Launch, query: Query, priority: number): Promise<string> {
    const options = { priority, throwOnTimeout: true } as const;
    return withTimeout({ signal: query.signal }, () => queries.add(() => runQuery(launch, query), options));
  }

  const { start, list, kubeconfig, observeTimeout: timeout, stopGrace } = config;

  /** A list creates no folder, and does not queue behind the observations. */
  async function runList(command: string[], { signal }: Call): Promise<Listing> {
    const launch = launchIn(baseDir, command);
    const listing = await statuses.addTo(() =>
      readAllPages(async (cursor) => {
        const text = await runQuery(launch, {
          role: 'list',
          input: { cursor: cursor ?? null, stateDir },
          timeout,
          signal,
        });
        return listPageFrom(parseOutput('list', text, 'one object, such as {"items": []}'));
      }),
    );
    return redactListing(listing, (text) => redact(text, launch.secrets));
  }

  return {
    ...(list && { list: (call) => runList(list, call) }),
    identify: (id) => Promise.resolve(isAddressable(id) ? id : null),

    async start({ cluster, groups, ...fields }, { signal }) {
      const { token, attempt, kind } = fields;
      signal.throwIfAborted();
      if (!start) throw new StartRefused('read-only', 'This core has no start program.');
      const clusterDir = dirOf(cluster);
      if (await new Attempt(clusterDir, token).has('claim')) return waitUntilQueued(clusterDir, token, signal);
      // `groups` stays last, because a shell script may find a group's size by the last mention of its name.
      const job = { ...clusterFields(cluster), ...fields, groups };
      // Nothing else stops an attempt that still runs after a resync, and it must not block a delete or a retry
      // forever.
      const urgent = kind === 'delete' || attempt > 1;
      await startSupervisor({ ...(await prepare(start, cluster)), clusterDir, token, job, stopGrace, urgent });
      await waitUntilQueued(clusterDir, token, signal);
    },

    async observe(cluster, { resync, urgent, signal }) {
      const launch = await prepare(config.observe, cluster);
      const input = { ...clusterFields(cluster), resync };
      const priority = resync ? PRIORITIES.resync : PRIORITIES[urgent ? 'urgent' : 'routine'];
      return observeWithStartStatus(dirOf(cluster), resync, async () =>
        parseFacts(await runLimited(launch, { role: 'observe', input, timeout, signal }, priority), launch.secrets),
      ).finally(() => signal.throwIfAborted());
    },

    async stop(cluster, token, { signal }) {
      const attempt = new Attempt(dirOf(cluster), token);
      const end = Date.now() + STOP_CALL_TIMEOUT_MS;
      for (;;) {
        const status = await attempt.stop(stopGrace);
        if (status.state === 'over') return;
        if (signal.aborted || Date.now() > end) throw new Error(notStoppedMessage(attempt, status, stopGrace));
        await sleep(100);
      }
    },

    async kubeconfig(cluster, { signal }) {
      if (!kubeconfig) return null;
      const launch = await prepare(kubeconfig, cluster);
      const query = { role: 'kubeconfig', input: clusterFields(cluster), timeout, signal } as const;
      const text = await runLimited(launch, query, PRIORITIES.urgent);
      return text.trim() ? text : null;
    },

    logs: (cluster, { token }) =>
      logOf(token, { clusterDir: dirOf(cluster), folderIdFile, secrets: variables.secrets }),

    async stateFolderId() {
      await writeOnce(folderIdFile, randomUUID());
      return String(await readRecord<string>(folderIdFile));
    },

    check: () => checkSetup(config, baseDir, stateDir),
  };
}

function clusterFields({ id, tenant, name }: ClusterRef): ClusterRef {
  return { id, tenant, name };
}

function notStoppedMessage(attempt: Attempt, status: AttemptStatus, grace: number): string {
  return status.state === 'unreachable'
    ? `The attempt may still run: ${status.reason}. If you are sure that it does not, create the file ${attempt.path('over')}.`
    : `The start program was interrupted and has not ended yet. It is given ${formatDuration(grace)} before it is killed.`;
}
