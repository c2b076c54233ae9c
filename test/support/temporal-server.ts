// Temporal for tests. As a Vitest global set-up, it starts one server that a project's test files share.
import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import type { TestProject } from 'vitest/node';
import { POLL_RATE_ARGS } from '../../src/cli/dev/dev-server.js';
import { findTemporal } from '../../src/cli/dev/find-temporal.js';
import { ManagedProcess } from './managed-process.js';
import { reservePort } from './ports.js';
import { PATIENCE, registerNamespace, temporalClient } from './temporal-client.js';
import type { Postgres } from './temporal-postgres/postgres.js';
import { createPostgresTemporal } from './temporal-postgres/server.js';

export interface TestTemporal {
  address: string;
  server: ManagedProcess;
  /** The dev server has neither of these. */
  postgres?: Postgres;
  logFile?: string;
  /** Starts whatever does not run. */
  start: () => unknown;
  close: () => Promise<unknown>;
}

/** Starts nothing yet. */
export async function createDevTemporal(flags: string[]): Promise<TestTemporal> {
  const [program, port] = await Promise.all([findTemporal(), reservePort()]);
  const command = [program, 'server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)];
  const server = new ManagedProcess([...command, ...flags], {});
  return { address: `127.0.0.1:${port}`, server, start: () => server.start(), close: () => server.kill() };
}

/** Resolves once the server can list the namespace's workflows. */
export async function untilServing(address: string, namespace = 'default') {
  const client = temporalClient(address, namespace);
  const count = () => client.withDeadline(Date.now() + 5000, () => client.workflow.count());
  await pRetry(count, PATIENCE);
}

export async function createNamespace(address: string) {
  const namespace = `test-${randomUUID()}`;
  await registerNamespace(address, namespace);
  return namespace;
}

export async function setup(project: TestProject) {
  // Nothing restarts this server, so a dev server's database stays in memory, which is faster.
  const temporal = await (project.getProvidedContext().postgres
    ? createPostgresTemporal()
    : createDevTemporal(POLL_RATE_ARGS));
  const teardown = async () => void (await temporal.close());
  try {
    await temporal.start();
    await untilServing(temporal.address);
  } catch (cause) {
    await teardown();
    throw new Error(temporal.server.output, { cause });
  }
  project.provide('sharedTemporal', temporal.address);
  return teardown;
}
