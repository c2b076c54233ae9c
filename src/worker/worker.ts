// The Temporal workers of one process, and their tuning. docs/operating/performance.md says what each choice gains.
import { readFile } from 'node:fs/promises';
import type { Client } from '@temporalio/client';
import { type InjectedSinks, NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { createActivities } from '../activities/activities.js';
import type { Endpoint } from '../activities/webhook-endpoint.js';
import type { Config } from '../config/config.js';
import type { Cores } from '../cores/core.js';
import { Metrics } from '../metrics/metrics.js';
import { withTemporalProxy } from '../network/temporal.js';
import type { Lifecycle } from '../process/lifecycle.js';
import { type TemporalSettings, waitForTemporal } from '../temporal/connect.js';
import { TASK_QUEUE, WATCH_QUEUE } from '../workflows/definitions/names.js';
import type { WorkerSinks } from '../workflows/definitions/sinks.js';
import { type PhaseRelay, startRelay } from './phase-relay.js';
import { requireSharedStateFolders } from './state-folders.js';
import { syncActivities } from './sync.js';

const BUNDLE = new URL('../workflow-bundle.js', import.meta.url);
const MAIN_OPTIONS: WorkerOptions = {
  taskQueue: TASK_QUEUE,
  // How long a workflow waits for a Temporal worker that has died, before another worker may take it over.
  stickyQueueScheduleToStartTimeout: '5s',
  // There are so many slots that calls to a core that hangs cannot hold up a start or a stop on another core.
  maxConcurrentActivityTaskExecutions: 20_000,
  shutdownGraceTime: '3s',
};

/** A watch is an idle loop that only observes. Many fit into one process, and none needs time to finish. */
const WATCH_OPTIONS: WorkerOptions = {
  taskQueue: WATCH_QUEUE,
  maxHeartbeatThrottleInterval: '2m',
  shutdownGraceTime: 0,
};

interface Dependencies {
  settings: TemporalSettings;
  client: Client;
  cores: Cores;
  endpoints: Endpoint[];
  config: Config;
}

/** Resolves with the metrics that count the workers' work. */
export async function startWorkers(
  lifecycle: Lifecycle,
  { settings, client, cores, endpoints, config }: Dependencies,
): Promise<Metrics> {
  await requireSharedStateFolders(lifecycle, { settings, client, cores });
  const connectionOptions = withTemporalProxy(settings.connectionOptions);
  const connection = await waitForTemporal(lifecycle, settings, () => NativeConnection.connect(connectionOptions));
  lifecycle.onStop("The Temporal workers' connection", () => connection.close());

  const metrics = new Metrics(cores.keys());
  const relay = startRelay(lifecycle, client);
  const activities = {
    ...createActivities({ cores, client, endpoints, metrics }),
    ...syncActivities(lifecycle, { client, cores, config, metrics, relay }),
  };
  const shared = { connection, namespace: settings.namespace, activities, sinks: sinksOf(metrics, relay) };
  const workflowBundle = await loadBundle(BUNDLE, { stackTraces: lifecycle.logger.isLevelEnabled('debug') });
  const queues = [
    { ...MAIN_OPTIONS, workflowBundle, maxCachedWorkflows: config.maxCachedWorkflows },
    { ...WATCH_OPTIONS, maxConcurrentActivityTaskExecutions: config.maxWatches },
  ];
  for (const queue of queues) {
    const worker = await Worker.create({ ...queue, ...shared });
    const running = worker.run().catch(lifecycle.fail);
    lifecycle.onStop(`The Temporal worker of ${queue.taskQueue}`, () => {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return running;
    });
  }
  return metrics;
}

export function sinksOf(metrics: Metrics, relay: PhaseRelay): InjectedSinks<WorkerSinks> {
  return {
    metrics: { countEvent: { fn: (_workflow, event) => metrics.countEvent(event) } },
    relay: { send: { fn: (_workflow, change) => relay.send(change) } },
  };
}

/** The SDK captures a stack trace for every promise in a workflow, which costs more than the workflow's own work. */
export async function loadBundle(
  path: string | URL,
  { stackTraces }: { stackTraces: boolean },
): Promise<{ code: string }> {
  const code = await readFile(path, 'utf8');
  return { code: stackTraces ? code : `Error.stackTraceLimit = 0; ${code}` };
}
