// A fleet whose operations all hang: what watching it costs, and whether Dogwatch stays on time.
import delay from 'delay';
import type { CreateRequest, Operation } from '../src/client/index.js';
import { loadConfig } from '../src/config/config.js';
import type { BenchEnvironment } from './environment.js';
import { type Deadline, lateness } from './histories.js';
import {
  atPace,
  concurrently,
  cpuRate,
  type Figures,
  mapFigures,
  peakMebibytes,
  percentile,
  timed,
  total,
  until,
} from './measure.js';
import { refreshing } from './refreshing.js';

export interface FleetSize {
  /** How many operations are open. */
  size: number;
  /** How many of them pass a deadline: the last that this stage submits. */
  timed: number;
  /** Those pass a second deadline, while every operation is being read. */
  refresh?: boolean;
  /** Kill the Temporal worker at the end. */
  kill: boolean;
}

export interface Plan {
  /** Submissions a second of those that pass a deadline, which is also the rate at which deadlines fall. */
  pace: number;
  /** Seconds of measuring CPU. Heartbeats come every 96. */
  watch: number;
}

const SETTLE = 5;
const IDLE = 15;
const FINISHED = 20;

/** Grows one fleet through the stages. */
export async function stalled(
  environment: BenchEnvironment,
  stages: FleetSize[],
  plan: Plan,
  onStage: (figures: object) => void,
) {
  const { client, core, dogwatch, temporal } = environment;
  const added = stages.map(({ size }, index) => size - (stages[index - 1]?.size ?? 0));
  const running = await environment.startDogwatch(
    Object.fromEntries(stages.map((stage) => [`timed-${stage.size}`, phasesOf(stage, plan)])),
  );
  const parts = { temporal, ...running };
  const { watchWindow } = (await loadConfig(undefined)).policy.pacing;
  await delay(SETTLE * 1000);
  const idle = await cpuRate(parts, IDLE);

  const results = [];
  const fleet: Operation[] = [];
  for (const [index, { size, timed: count, refresh, kill }] of stages.entries()) {
    const open = (core: string, n: number) =>
      create(environment, { name: `open-${size}-${core}-${n}`, workers: 3, core });
    const peaks = peakMebibytes(parts);
    const untimed = await concurrently(added[index] - count, 10, (n) => open('main', n));
    const ramp = await timed(parts, () => atPace(count, plan.pace, (n) => open(`timed-${size}`, n)));
    fleet.push(...untimed, ...ramp.result);
    const deadlines = deadlinesOf(ramp.result, 'slowing');
    await delay(SETTLE * 1000);
    const readsBefore = core.observations();
    const busy = await cpuRate(parts, plan.watch);
    const readsPerMinute = ((core.observations() - readsBefore) * 60) / plan.watch / size;
    if (Date.now() > deadlines[0].at)
      console.error('The submissions fell behind, so the CPU figure includes deadlines.');
    await untilPassed(deadlines);

    const steady = mapFigures(busy, (rate, name) => (rate - idle[name]) / size);
    // No watch is renewed while we measure. A renewal costs less than opening an operation, so that is charged instead.
    const opening = (total(ramp.cpu) - (total(idle) + total(steady) * (size - count)) * (ramp.wall / 60_000)) / count;
    const renewals = opening / (watchWindow / 60_000);
    const figures = {
      open: size,
      cpuMsPerOperationMinute: { ...steady, renewals, all: total(steady) + renewals },
      coreReadsPerOperationMinute: readsPerMinute,
      peakMebibytes: peaks(),
      latenessMs: await lateness(client, deadlines),
      listMs: await latency(() => dogwatch.clusters({ status: 'slowing' })),
      ...(refresh && {
        whileAllRefresh: await whileAllRefresh(environment, fleet, deadlinesOf(ramp.result, 'pending')),
      }),
      finishToSucceededMs: await finishing(environment, ramp.result.slice(-FINISHED)),
      ...(kill && { recoverySeconds: await recovery(environment, running.worker) }),
    };
    // Those that have finished are replaced, so that the next stage has its full size.
    await concurrently(FINISHED, 10, (n) => open('main', size + n));
    onStage(figures);
    results.push({ figures, deadlines });
  }
  return results;
}

/** Each phase outlasts the submissions, and what is measured before its deadlines begin to fall. */
function phasesOf({ timed, refresh }: FleetSize, { pace, watch }: Plan): { slowing: string; pending?: string } {
  const after = (seconds: number): string => `${Math.ceil((1.2 * timed) / pace + 2 * SETTLE + seconds)}s`;
  return { slowing: after(watch), ...(refresh && { pending: after(2 * SETTLE) }) };
}

function deadlinesOf(operations: Operation[], phase: 'slowing' | 'pending'): Deadline[] {
  return operations.map(({ workflowId, deadlines }) => ({ workflowId, at: Date.parse(deadlines[phase]) }));
}

async function whileAllRefresh({ client, url }: BenchEnvironment, fleet: Operation[], deadlines: Deadline[]) {
  const reads = await refreshing(url, fleet, Math.max(...deadlines.map(({ at }) => at)));
  await delay(2 * SETTLE * 1000);
  return { reads, latenessMs: await lateness(client, deadlines, 1) };
}

export async function plainWatching(environment: BenchEnvironment, count: number, seconds: number) {
  const parts = { temporal: environment.temporal, worker: await environment.startBaseline() };
  await delay(SETTLE * 1000);
  const idle = await cpuRate(parts, IDLE);
  await atPace(count, count / 5, (index) => environment.startWorkflow('poller', `plain-${index}`));
  await delay(SETTLE * 1000);
  const readsBefore = environment.core.observations();
  const steady = mapFigures(await cpuRate(parts, seconds), (rate, name) => (rate - idle[name]) / count);
  const coreReadsPerOperationMinute = ((environment.core.observations() - readsBefore) * 60) / seconds / count;
  return { open: count, cpuMsPerOperationMinute: { ...steady, all: total(steady) }, coreReadsPerOperationMinute };
}

/** The same deadlines, moved to just after the last start. The other workflows sleep for a day. */
export async function plainLateness(environment: BenchEnvironment, open: number, model: Deadline[]) {
  await environment.startBaseline();
  const pace = 25;
  const shift = Date.now() + 1000 * ((1.2 * open) / pace + 2 * SETTLE) - model[0].at;
  const deadlines = model.map(({ at }, index) => ({ workflowId: `plain-${index}`, at: at + shift }));
  await atPace(open, pace, (index) =>
    environment.startWorkflow('sleeper', `plain-${index}`, deadlines[index]?.at ?? Date.now() + 86_400_000),
  );
  if (Date.now() > deadlines[0].at) throw new Error('The baseline was still starting at its first deadline.');
  await untilPassed(deadlines);
  return { open, latenessMs: await lateness(environment.client, deadlines) };
}

/** With no idempotency key, which would cost a workflow more and make the fleet slower to fill. */
export async function create({ url, dogwatch }: BenchEnvironment, order: CreateRequest): Promise<Operation> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`${url}/v1/clusters`, { method: 'POST', headers, body: JSON.stringify(order) });
  const answer = (await response.json()) as Operation;
  if (response.ok) return answer;
  console.error(`A create got ${response.status}.`);
  await delay(2000);
  // It may have been applied all the same.
  return dogwatch.create(order).catch(async (error: unknown) => {
    const { operation } = await dogwatch.cluster(order.name);
    if (!operation) throw error;
    return operation;
  });
}

function untilPassed(deadlines: Deadline[]): Promise<void> {
  return delay(Math.max(0, Math.max(...deadlines.map(({ at }) => at)) - Date.now()) + SETTLE * 1000);
}

async function latency(call: () => Promise<unknown>): Promise<Figures> {
  const values = await concurrently(20, 1, async () => (await timed({}, call)).wall);
  return { p50: percentile(values, 0.5), max: percentile(values, 1) };
}

/** The core finishes them over one poll interval, while clients wait. */
async function finishing({ core, dogwatch }: BenchEnvironment, operations: Operation[]): Promise<Figures> {
  const values = await Promise.all(
    operations.map(async (operation, index) => {
      const outcome = dogwatch.wait(operation);
      // Not in the order of their reads, or all would wait equally long.
      await delay(1000 + (((7 * index) % operations.length) * 5000) / operations.length);
      core.finish(operation.cluster);
      const { result, wall } = await timed({}, () => outcome);
      if (result.status !== 'succeeded') throw new Error(`${operation.cluster} is ${result.status}.`);
      return wall;
    }),
  );
  return { p50: percentile(values, 0.5), max: percentile(values, 1) };
}

/** From SIGKILL, with a new Temporal worker started at once. */
async function recovery(
  { core, dogwatch, isReady }: BenchEnvironment,
  worker: Awaited<ReturnType<BenchEnvironment['startDogwatch']>>['worker'],
): Promise<Figures> {
  const killed = Date.now();
  await worker.kill();
  await delay(100);
  const dead = Date.now();
  worker.start();
  await delay(1000);
  await until('writes are served', isReady);
  const serving = (Date.now() - killed) / 1000;
  const watching = until('every operation is watched again', () => core.unobservedSince(dead) === 0).then(() =>
    Date.now(),
  );
  // A start must not queue behind the watchers that are coming back.
  const writes = [];
  while (core.unobservedSince(dead) > 0) {
    writes.push(
      (await timed({}, async () => dogwatch.wait(await dogwatch.create({ name: `quick-${Date.now()}`, workers: 1 }))))
        .wall,
    );
    await delay(2000);
  }
  return {
    serving,
    watchingAll: ((await watching) - killed) / 1000,
    slowestProvisionMeanwhile: Math.max(...writes) / 1000,
  };
}
