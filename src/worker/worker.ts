import { readFile } from 'node:fs/promises';
import type { Client } from '@temporalio/client';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { createActivities } from '../activities/activities.js';
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { Meter } from '../metrics/metrics.js';
import { sinksOf } from '../metrics/sinks.js';
import { TASK_QUEUE, WATCH_QUEUE } from '../workflows/definitions/names.js';
import type { Endpoint } from '../activities/webhook-endpoint.js';
import type { Lifetime } from '../process/lifecycle.js';
import { startFollowers } from '../cli/parts/followers.js';
import { requireSharedHomes } from './state-folders.js';
import { waitForTemporal, type TemporalSettings } from '../temporal/connect.js';

const WORKFLOW_QUEUE: WorkerOptions = {
  taskQueue: TASK_QUEUE,
  // How long a workflow waits for a Temporal worker that has died before another may take it.
  stickyQueueScheduleToStartTimeout: '5s',
  // The cache is most of a worker's memory. A workflow outside it is replayed when it next has work.
  maxCachedWorkflows: 400,
  // So many that looks at a core that hangs cannot hold up a start or a stop on another.
  maxConcurrentActivityTaskExecutions: 20_000,
  shutdownGraceTime: '3s',
};

/** A watcher is an idle loop that only reads: many fit in a process, and none needs time to finish. */
const WATCHER_QUEUE: WorkerOptions = {
  taskQueue: WATCH_QUEUE,
  maxHeartbeatThrottleInterval: '2m',
  shutdownGraceTime: 0,
};

interface Parts {
  settings: TemporalSettings;
  client: Client;
  cores: Cores;
  endpoints: Endpoint[];
  config: Config;
}

/** Resolves with the meter that counts their work. */
export async function startWorkers(
  life: Lifetime,
  { settings, client, cores, endpoints, config }: Parts,
): Promise<Meter> {
  await requireSharedHomes(life, { settings, client, cores });
  const connection = await waitForTemporal(life, settings, () => NativeConnection.connect(settings.connectionOptions));
  life.onStop("The Temporal workers' connection", () => connection.close());

  const meter = new Meter(cores.keys());
  const activities = createActivities({ cores, client, endpoints, meter });
  const shared = { connection, namespace: settings.namespace, activities, sinks: sinksOf(meter) };
  const workflowBundle = await bundle({ stackTraces: life.logger.isLevelEnabled('debug') });
  const queues = [
    { ...WORKFLOW_QUEUE, workflowBundle },
    { ...WATCHER_QUEUE, maxConcurrentActivityTaskExecutions: config.maxWatches },
  ];
  for (const queue of queues) {
    const worker = await Worker.create({ ...queue, ...shared });
    const running = worker.run().catch(life.fail);
    life.onStop(`The Temporal worker of ${queue.taskQueue}`, () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return running;
    });
  }
  startFollowers(life, { client, cores, policy: config.policy });
  return meter;
}

/** The SDK takes a stack trace for every promise in a workflow, which costs more than the workflow's own work. */
async function bundle({ stackTraces }: { stackTraces: boolean }): Promise<{ code: string }> {
  const code = await readFile(new URL('../workflow-bundle.js', import.meta.url), 'utf8');
  return { code: stackTraces ? code : `Error.stackTraceLimit = 0; ${code}` };
}
