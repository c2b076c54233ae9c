// Temporal's dev server for tests. As a Vitest global set-up, it starts one server that a project's test files share.
import { randomUUID } from 'node:crypto';
import { msToTs } from '@temporalio/common';
import pRetry from 'p-retry';
import type { TestProject } from 'vitest/node';
import { POLL_RATE_ARGS } from '../../src/cli/dev/dev-server.js';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import { ManagedProcess } from './managed-process.js';
import { reservePort } from './ports.js';
import { temporalClient } from './temporal-client.js';

/** Starts nothing yet. */
export async function createTemporalServer(flags: string[]) {
  const [program, port] = await Promise.all([findTemporal(), reservePort()]);
  const command = [program, 'server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)];
  return { address: `127.0.0.1:${port}`, server: new ManagedProcess([...command, ...flags], {}) };
}

/** Resolves once the server can list the namespace's workflows. */
export async function untilServing(address: string, namespace = 'default') {
  const client = temporalClient(address, namespace);
  const count = () => client.withDeadline(Date.now() + 5000, () => client.workflow.count());
  await pRetry(count, { retries: 300, factor: 1, minTimeout: 200 });
}

export async function createNamespace(address: string) {
  const namespace = `test-${randomUUID()}`;
  const workflowExecutionRetentionPeriod = msToTs('1 day');
  await temporalClient(address).workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod });
  return namespace;
}

export async function setup(project: TestProject) {
  // Nothing restarts this server, so its database stays in memory, which is faster.
  const { address, server } = await createTemporalServer(POLL_RATE_ARGS);
  const teardown = async () => void (await server.kill());
  server.start();
  await untilServing(address).catch(async (cause) => {
    await teardown();
    throw new Error(server.output, { cause });
  });
  project.provide('sharedTemporal', address);
  return teardown;
}
