import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { withTimeout } from '../../concurrency/timeout.js';
import { formatDuration } from '../../rule/time.js';
import type { ClusterRef, Core, CoreContext } from '../core.js';
import { Attempt, type Standing } from './attempt.js';
import { checkSetUp } from './check.js';
import type { CommandConfig } from './config.js';
import { ask, environment, type Launch, programPath } from './programs.js';
import { fileName, makeFolder, readRecord, writeOnce } from './records.js';
import { parseFacts, report } from './report.js';
import { startSupervisor } from './start.js';

/** How long one call to `stop` waits before it says what it is waiting for. */
const STOP_PATIENCE = 20_000;

/** A core that runs programs, as docs/cores/command.md describes. Throws a `ConfigError` for a missing variable. */
export function commandCore(
  config: CommandConfig,
  { name, baseDir, dataDir }: Pick<CoreContext, 'name' | 'baseDir' | 'dataDir'>,
): Core {
  const stateDir = config.stateDir ? resolve(baseDir, config.stateDir) : resolve(dataDir, 'cores', name);
  const dirOf = ({ id }: ClusterRef): string => join(stateDir, 'clusters', fileName(id));
  const variables = environment(`cores.${name}.env`, config.env);
  const slots = pLimit(config.maxObserves);

  async function prepare([program = '', ...args]: string[], cluster: ClusterRef): Promise<Launch> {
    const cwd = join(dirOf(cluster), 'work');
    await makeFolder(cwd);
    return { file: programPath(program, baseDir), args, cwd, ...variables };
  }

  /** A caller that gives up in the queue is answered at once, and its program never runs. */
  function inSlot(...[launch, question]: Parameters<typeof ask>): Promise<string> {
    return withTimeout({ signal: question.signal }, () => slots(ask, launch, question));
  }

  const { kubeconfig, observeTimeout: timeout, stopGrace } = config;
  return {
    async start({ cluster, token, attempt, kind, version, parameters, groups }, { signal }) {
      signal.throwIfAborted();
      const clusterDir = dirOf(cluster);
      if (await new Attempt(clusterDir, token).has('claim')) return;
      const job = { ...described(cluster), token, attempt, kind, version, parameters, groups };
      // An attempt that a resync overtook is stopped by nobody else, and must not block a delete or a retry for good.
      const urgent = kind === 'delete' || attempt > 1;
      await startSupervisor({ ...(await prepare(config.start, cluster)), clusterDir, token, job, stopGrace, urgent });
    },

    async observe(cluster, { resync, signal }) {
      const launch = await prepare(config.observe, cluster);
      const input = { ...described(cluster), resync };
      const facts = await report(dirOf(cluster), resync, async () =>
        parseFacts(await inSlot(launch, { role: 'observe', input, timeout, signal }), launch.secrets),
      );
      signal.throwIfAborted();
      return facts;
    },

    async stop(cluster, token, { signal }) {
      const attempt = new Attempt(dirOf(cluster), token);
      const end = Date.now() + STOP_PATIENCE;
      for (;;) {
        const standing = await attempt.stop(stopGrace);
        if (standing.state === 'over') return;
        if (signal.aborted || Date.now() > end) throw new Error(obstacle(attempt, standing, stopGrace));
        await sleep(100);
      }
    },

    async kubeconfig(cluster, { signal }) {
      if (!kubeconfig) return null;
      const launch = await prepare(kubeconfig, cluster);
      const text = await inSlot(launch, { role: 'kubeconfig', input: described(cluster), timeout, signal });
      return text.trim() ? text : null;
    },

    async stateFolderId() {
      const path = join(stateDir, 'home');
      await writeOnce(path, randomUUID());
      return String(await readRecord<string>(path));
    },

    check: () => checkSetUp(config, baseDir, stateDir),
  };
}

function described({ id, tenant, name }: ClusterRef): ClusterRef {
  return { id, tenant, name };
}

function obstacle(attempt: Attempt, standing: Standing, grace: number): string {
  return standing.state === 'out-of-reach'
    ? `The attempt may still run: ${standing.why}. If you are sure that it does not, create the file ${attempt.path('over')}.`
    : `The start program was interrupted and has not ended yet. It is given ${formatDuration(grace)} before it is killed.`;
}
