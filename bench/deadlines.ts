// Deadlines that fall in one second, and deadlines that are spread out, for Dogwatch and for bare timers.
import { randomUUID } from 'node:crypto';
import delay from 'delay';
import type { Operation } from '../src/client/index.js';
import type { Policy } from '../src/rule/policy.js';
import { createClusterService } from '../src/service/temporal-service.js';
import { clusterWorkflowId } from '../src/workflows/definitions/names.js';
import type { ManagedProcess } from '../test/support/managed-process.js';
import type { BenchEnvironment } from './environment.js';
import { type Deadline, lateness, sizeOf } from './histories.js';
import { concurrently, mapFigures, percentile, timed, until } from './measure.js';

/** How many deadlines fall in one second. */
export const WAVE = 1000;
/** How many deadlines are spread out, and how many of them fall in a second. */
export const [SPREAD, PACE] = [200, 6];
/** How many operations are counted for the workflow tasks of a deadline. */
const SAMPLE = 50;
const DAY = 86_400_000;

/** The times of one series of deadlines. */
export const waveAt = (first: number, index: number): number => Math.round(first + (1000 * index) / WAVE);
export const spreadAt = (first: number, index: number): number => Math.round(first + (1000 * index) / PACE);

/**
 * Opens a hung provision with these deadlines. The HTTP API takes timeouts only from the config, so this calls the
 * API's own service with timeouts for the one order.
 */
export function openWithDeadlines(
  { client }: BenchEnvironment,
  policy: Policy,
  name: string,
  { slowing, pending = slowing + DAY }: { slowing: number; pending?: number },
): Promise<Operation> {
  const provision = { slowing: slowing - Date.now(), pending: pending - slowing, error: DAY };
  if (provision.slowing < 0) throw new Error('This machine is too slow to open the operations before their deadlines.');
  const timeouts = { main: { ...policy.timeouts.main, provision } };
  const service = createClusterService({ client, policy: { ...policy, timeouts, indexHealth: true, indexCore: true } });
  const groups = [{ name: 'default', workers: 3, min: 0, max: 10 }];
  const cluster = { clusterId: randomUUID(), name, core: 'main', version: null, parameters: {}, groups };
  return service.submit({ tenant: 'default' }, name, { kind: 'provision', ...cluster });
}

export function deadlinesOf(operations: Operation[], phase: 'slowing' | 'pending'): Deadline[] {
  return operations.map(({ workflowId, deadlines }) => ({ workflowId, at: Date.parse(deadlines[phase]) }));
}

/**
 * Waits until the clusters of the wave are listed as `slowing`. Meanwhile it sends one write a second, and never sends
 * one again: a create, and then the cancel of one of the `bystanders`.
 */
export async function passWave(
  environment: BenchEnvironment,
  parts: Record<string, ManagedProcess>,
  wave: Operation[],
  bystanders: Operation[],
) {
  const { client, url } = environment;
  const first = Math.min(...deadlinesOf(wave, 'slowing').map(({ at }) => at));
  const sample = wave.slice(-SAMPLE).flatMap((each) => [each.workflowId, clusterWorkflowId('default', each.cluster)]);
  const passed = async (): Promise<number> =>
    (await client.workflow.count("WorkflowType = 'cluster' AND DogwatchStatus IN ('slowing', 'pending')")).count;
  const [before, already] = [await sizeOf(client, ...sample), await passed()];
  await delay(Math.max(0, first - Date.now()));

  const post = (path: string, body: object) => {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return timed({}, async () => (await fetch(`${url}/v1/${path}`, request)).status);
  };
  const writes: ReturnType<typeof post>[] = [];
  const writer = setInterval(() => {
    const bystander = writes.length % 2 === 1 && bystanders.pop();
    writes.push(
      bystander
        ? post(`operations/${bystander.id}/cancel`, {})
        : post('clusters', { name: `quick-${first}-${writes.length}`, workers: 1 }),
    );
  }, 1000);
  const { cpu } = await timed(parts, () =>
    until('the wave has passed', async () => (await passed()) >= already + wave.length, 250),
  );
  const listedSeconds = (Date.now() - first) / 1000;
  clearInterval(writer);
  const answers = await Promise.all(writes);
  const after = await sizeOf(client, ...sample);
  return {
    listedSeconds,
    cpuMsEach: mapFigures(cpu, (spent) => spent / wave.length),
    workflowTasksEach: (after.workflowTasks - before.workflowTasks) / SAMPLE,
    writes: answers.length,
    writesRefused: answers.filter(({ result }) => result !== 202).length,
    slowestWriteSeconds: percentile(
      answers.map(({ wall }) => wall / 1000),
      1,
    ),
  };
}

/** From the first deadline until Temporal had stored the result of the last. */
export async function waveFigures({ client }: BenchEnvironment, deadlines: Deadline[]) {
  const { lastAt, latenessMs } = await lateness(client, deadlines);
  return { seconds: (lastAt - Math.min(...deadlines.map(({ at }) => at))) / 1000, latenessMs };
}

/** Waits for the last deadline. `passed` is how many deadlines each workflow had before this one. */
export async function spreadLateness({ client }: BenchEnvironment, deadlines: Deadline[], passed = 0) {
  await delay(Math.max(0, Math.max(...deadlines.map(({ at }) => at)) - Date.now()) + 3000);
  return (await lateness(client, deadlines, passed)).latenessMs;
}

/** Starts a bare timer for each time, and fails if that takes until the first of them. */
export async function startSleepers(environment: BenchEnvironment, name: string, times: number[]): Promise<Deadline[]> {
  const deadlines = times.map((at, index) => ({ workflowId: `${name}-${index}`, at }));
  await concurrently(times.length, 16, (index) =>
    environment.startWorkflow('sleeper', deadlines[index].workflowId, times[index]),
  );
  if (Date.now() > times[0]) throw new Error('The baseline was still starting at its first deadline.');
  return deadlines;
}
