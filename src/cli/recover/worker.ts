// The only Temporal worker that may run during a recovery. It takes no activity, so no workflow can reach a core.
import type { Client } from '@temporalio/client';
import proto from '@temporalio/proto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { Metrics } from '../../metrics/metrics.js';
import { withTemporalProxy } from '../../network/temporal.js';
import type { Lifecycle } from '../../process/lifecycle.js';
import { StartError } from '../../process/start-error.js';
import { withDeadline } from '../../temporal/calls.js';
import type { TemporalSettings } from '../../temporal/connect.js';
import { startRelay } from '../../worker/phase-relay.js';
import { installSdkRuntime } from '../../worker/sdk-runtime.js';
import { loadBundle, sinksOf } from '../../worker/worker.js';
import { TASK_QUEUE, WATCH_QUEUE } from '../../workflows/definitions/names.js';
import { CALL_TIMEOUT_MS } from './survey.js';

const BUNDLE = new URL('../../workflow-bundle.js', import.meta.url);

export async function runWorkflows(lifecycle: Lifecycle, settings: TemporalSettings, client: Client): Promise<void> {
  installSdkRuntime(lifecycle.logger);
  const connection = await NativeConnection.connect(withTemporalProxy(settings.connectionOptions));
  lifecycle.onStop("The Temporal worker's connection", () => connection.close());
  const worker = await Worker.create({
    connection,
    namespace: settings.namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: await loadBundle(BUNDLE, { stackTraces: false }),
    sinks: sinksOf(new Metrics(), startRelay(lifecycle, client)),
    enableNonLocalActivities: false,
    stickyQueueScheduleToStartTimeout: '1s',
  });
  const running = worker.run().catch(lifecycle.fail);
  lifecycle.onStop('The Temporal worker', () => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
    return running;
  });
}

/** Temporal remembers who has polled for activities, for five minutes or until it restarts. */
export async function requireNoWorkers(client: Client): Promise<void> {
  const { namespace } = client.options;
  const taskQueueType = proto.temporal.api.enums.v1.TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY;
  for (const name of [TASK_QUEUE, WATCH_QUEUE]) {
    const { pollers } = await withDeadline(client, CALL_TIMEOUT_MS, () =>
      client.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType }),
    );
    if (pollers.length === 0) continue;
    throw new StartError(
      `A Temporal worker has run in the last five minutes: ${pollers.map(({ identity }) => identity).join(', ')}. ` +
        'Stop every worker and API, and then restart Temporal or wait for five minutes.',
    );
  }
}
