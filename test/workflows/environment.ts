// A Temporal server with Dogwatch's workers on it, and a clock that counts in the rule's minutes.
import { existsSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { type EphemeralServerExecutable, TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker, type WorkflowBundle } from '@temporalio/worker';
import { createActivities } from '../../src/activities/activities.js';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import type { Core } from '../../src/cores/core.js';
import { Metrics } from '../../src/metrics/metrics.js';
import { MINUTE } from '../../src/rule/time.js';
import { PhaseRelay } from '../../src/worker/phase-relay.js';
import { loadBundle, sinksOf } from '../../src/worker/worker.js';
import { ATTRIBUTES, TASK_QUEUE, WATCH_QUEUE } from '../../src/workflows/definitions/names.js';
import { findTestServer, startTestServer } from '../support/test-server.js';

const FALLBACK_SPEED = 120;
const KEYWORD = 2;

export class TestEnvironment {
  /** This is not the SDK environment's own client, which lets time run away while it awaits a result. */
  client: Client;
  readonly cores = new Map<string, Core>();
  /** The length of one of the rule's minutes. */
  readonly minute: number;
  readonly skipsTime: boolean;
  private env: TestWorkflowEnvironment;
  private workers: Worker[] = [];
  private runs: Promise<void>[] = [];
  /** A skip that was given up stays pending at the server, where it makes up for a held lock and hides it from `settle`. */
  private gaveUpSkip = false;

  static async choose({ DOGWATCH_TEST_SERVER: setting, DOGWATCH_TEST_SERVER_REQUIRED: required } = process.env) {
    if (setting && setting !== 'none' && !existsSync(setting)) {
      throw new Error(`DOGWATCH_TEST_SERVER: there is no file ${setting}`);
    }
    // Scenarios make activities fail on purpose, and each failure is a warning.
    const logger = new DefaultLogger('ERROR');
    Runtime.install({ logger, telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } } });
    const testServer = await findTestServer(setting).catch((error) => {
      const problem = `Temporal's time-skipping server cannot be had: ${error.message}`;
      if (required === '1') throw new Error(`${problem}\nDOGWATCH_TEST_SERVER_REQUIRED=1 forbids the fallback.`);
      console.error(
        `NOTICE: ${problem}\nThe workflow tests run on the dev server instead, at speed ${FALLBACK_SPEED}.`,
      );
      return null;
    });
    const stackTraces = process.env.DOGWATCH_LOG_LEVEL === 'debug';
    return new TestEnvironment(testServer, await loadBundle('dist/workflow-bundle.js', { stackTraces }));
  }

  private constructor(
    private readonly testServer: EphemeralServerExecutable | null,
    private readonly workflowBundle: WorkflowBundle,
  ) {
    this.skipsTime = testServer !== null;
    this.minute = this.skipsTime ? MINUTE : MINUTE / FALLBACK_SPEED;
  }

  async open() {
    const keys = Object.values(ATTRIBUTES);
    if (this.testServer) {
      this.env = await startTestServer(this.testServer);
      const searchAttributes = Object.fromEntries(keys.map(({ name }) => [name, KEYWORD]));
      await this.env.connection.operatorService.addSearchAttributes({ namespace: 'default', searchAttributes });
    } else {
      const executable = { type: 'existing-path', path: await findTemporal({ notify: console.error }) } as const;
      this.env = await TestWorkflowEnvironment.createLocal({ server: { executable, searchAttributes: keys } });
    }
    const client = (this.client = new Client({ connection: this.env.connection }));
    const connection = this.env.nativeConnection;
    const shared = { connection, activities: createActivities({ cores: this.cores, client }) };
    const sinks = sinksOf(new Metrics(), new PhaseRelay(client, console));
    this.workers = [
      await Worker.create({ ...shared, taskQueue: TASK_QUEUE, workflowBundle: this.workflowBundle, sinks }),
      await Worker.create({ ...shared, taskQueue: WATCH_QUEUE }),
    ];
    this.runs = this.workers.map((worker) => worker.run());
  }

  async close() {
    for (const worker of this.workers.splice(0)) worker.shutdown();
    await Promise.all(this.runs);
    await this.env?.teardown();
  }

  now() {
    return this.env.currentTimeMs();
  }

  async advanceTo(time: number) {
    const duration = Math.ceil(time - (await this.now()));
    if (duration <= 0) return;
    if (!this.skipsTime) return delay(duration);
    if (!(await this.skips(duration, 30_000)))
      throw new Error('The server stopped skipping time: an activity is open.');
  }

  /** Waits until the server can skip time, which needs every activity to have ended. Returns false if it cannot. */
  async settle() {
    return !this.skipsTime || this.skips(5000, 2000);
  }

  /** An activity that was open when its workflow closed holds the time lock for good, so such a server is replaced. */
  async ensureSkipping() {
    if (!this.gaveUpSkip && (await this.settle())) return;
    await this.close();
    await this.open();
    this.gaveUpSkip = false;
  }

  private async skips(duration: number, timeoutMs: number) {
    const { connection, sleep } = this.env;
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      await connection.withAbortSignal(signal, () => sleep(duration));
      return true;
    } catch (error) {
      if (!signal.aborted) throw error;
      this.gaveUpSkip = true;
      return false;
    }
  }
}
