// A fleet whose operations all hang, on a core with `list`: what watching it costs, and whether Dogwatch stays on time.
import delay from 'delay';
import type { Operation } from '../src/client/index.js';
import type { ManagedProcess } from '../test/support/managed-process.js';
import {
  deadlinesOf,
  openWithDeadlines,
  passWave,
  SPREAD,
  spreadAt,
  spreadLateness,
  WAVE,
  waveAt,
  waveFigures,
} from './deadlines.js';
import type { BenchEnvironment } from './environment.js';
import {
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
import { rateOf, readerOf } from './reads.js';

export interface FleetSize {
  /** How many clusters are running, with no open operation. */
  idle: number;
  /** How many operations are open. The last `WAVE` of each stage pass their deadlines. */
  open: number;
  /** Kill a Temporal worker at the end. */
  kill?: boolean;
}

export interface Plan {
  stages: FleetSize[];
  workers: number;
  /** How long a wave is given to pass, before the spread deadlines begin. */
  waveSeconds: number;
  readSeconds: number;
}

/** `watch` is the time between two heartbeats of a watch. */
const SECONDS = { settle: 3, idle: 8, watch: 96 };
/** Open operations without a near deadline, which are canceled during the wave, or finished after it. */
const [CANCELED, FINISHED] = [25, 10];
const CONCURRENCY = 12;

/** Grows one fleet through the stages. Returns the last stage's figures, with the operations of its wave. */
export async function stalled(environment: BenchEnvironment, plan: Plan, onStage: (figures: object) => void) {
  const { dogwatch, servers } = environment;
  const running = await environment.startDogwatch({ core: { features: ['list'] }, workers: plan.workers });
  const parts = { ...servers, ...running };
  const { policy } = await environment.loadConfig();
  await delay(SECONDS.settle * 1000);
  const empty = await cpuRate(parts, SECONDS.idle);

  async function grow(size: FleetSize, last: FleetSize) {
    const create = (prefix: string, count: number) =>
      concurrently(count, CONCURRENCY, (n) => dogwatch.create({ name: `${prefix}-${size.open}-${n}`, workers: 3 }));
    await create('idle', size.idle - last.idle);
    await create('open', size.open - last.open - WAVE);
    const canceled = await create('open-canceled', CANCELED);
    const { result: finished, wall } = await timed({}, () => create('open-finished', FINISHED + 2 * CANCELED));
    // The operations of the wave open faster than these, which also claim an idempotency key.
    const opening = (WAVE * wall) / finished.length;
    const waveBegins = Date.now() + opening + 1000 * (2 * SECONDS.settle + SECONDS.watch);
    const wave = await concurrently(WAVE, CONCURRENCY, (n) =>
      openWithDeadlines(environment, policy, `open-wave-${size.open}-${n}`, {
        slowing: waveAt(waveBegins, n),
        pending: n < SPREAD ? spreadAt(waveBegins + 1000 * plan.waveSeconds, n) : undefined,
      }),
    );
    return { canceled, finished, wave, waveBegins, open: size.open + canceled.length + finished.length };
  }

  async function stage(size: FleetSize, last: FleetSize) {
    const peaks = peakMebibytes(parts);
    const { result: fleet, wall: growth } = await timed({}, () => grow(size, last));
    const { wave, open } = fleet;
    await delay(SECONDS.settle * 1000);
    const watchSeconds = Math.min(SECONDS.watch, (fleet.waveBegins - Date.now()) / 1000 - SECONDS.settle);
    if (watchSeconds < SECONDS.watch)
      console.error(`The submissions fell behind, so CPU is measured for ${Math.round(watchSeconds)} s.`);
    const busy = await cpuRate(parts, watchSeconds);
    const passed = await passWave(environment, parts, wave, fleet.canceled);
    if (passed.listedSeconds > plan.waveSeconds)
      console.error('The wave ran into the spread deadlines, and made them late.');
    const latenessMs = await spreadLateness(environment, deadlinesOf(wave.slice(0, SPREAD), 'pending'), 1);
    const distinctReads = await rateOf(readerOf(environment, wave), plan.readSeconds, parts);
    const steady = mapFigures(busy, (rate, name) => (rate - empty[name]) / open);
    const renewals =
      (await renewalCost(environment, parts, wave, total(busy))) / open / (policy.pacing.watchWindow / 60_000);
    const figures = {
      clusters: size.idle + open,
      open,
      secondsToAddACluster: growth / 1000 / (size.idle - last.idle + open - last.open),
      cores: total(busy) / 60_000,
      cpuMsPerOperationMinute: { ...steady, renewals, all: total(steady) + renewals },
      wave: { ...(await waveFigures(environment, deadlinesOf(wave, 'slowing'))), ...passed },
      latenessMs,
      distinctReads,
      finishToSucceededMs: await finishing(environment, fleet.finished.slice(-FINISHED)),
      peakMebibytes: peaks(),
      ...(size.kill && { secondsUntilWritesAreServed: await recovery(environment, running.worker) }),
    };
    await concurrently(fleet.finished.length - FINISHED, CONCURRENCY, (n) => dogwatch.cancel(fleet.finished[n]));
    onStage(figures);
    return { figures, wave };
  }

  let result;
  for (const [index, size] of plan.stages.entries()) {
    result = await stage(size, plan.stages[index - 1] ?? { idle: 0, open: 0 });
  }
  return result!;
}

/**
 * No watch reaches the end of its window while CPU is measured. A new message ends every watch in the same way, and
 * costs a little more. Returns the milliseconds of CPU for all of them, beyond `steady` a minute.
 */
async function renewalCost(
  { core, dogwatch }: BenchEnvironment,
  parts: Record<string, ManagedProcess>,
  operations: Operation[],
  steady: number,
): Promise<number> {
  const message = `Still creating at ${Date.now()}.`;
  const { cpu, wall } = await timed(parts, async () => {
    core.say(() => message);
    for (const { id } of operations.filter((_, index) => index % 20 === 0)) {
      await until('the message shows', async () => (await dogwatch.operation(id)).progress.message === message);
    }
    const calm = async (): Promise<boolean> => total(await cpuRate(parts, 1)) < steady + 30_000;
    await until('every watch is renewed', calm, 0);
  });
  return total(cpu) - (steady * wall) / 60_000;
}

/** The core finishes them over one poll interval, while clients wait. */
async function finishing({ core, dogwatch }: BenchEnvironment, operations: Operation[]): Promise<Figures> {
  const values = await Promise.all(
    operations.map(async (operation, index) => {
      const outcome = dogwatch.wait(operation);
      await delay((index * 5000) / operations.length);
      core.finish(operation.cluster);
      const { result, wall } = await timed({}, () => outcome);
      if (result.status !== 'succeeded') throw new Error(`${operation.cluster} is ${result.status}.`);
      return wall;
    }),
  );
  return { p50: percentile(values, 0.5), max: percentile(values, 1) };
}

/** From SIGKILL, with a new Temporal worker started at once, until a new provision has succeeded. */
async function recovery({ dogwatch }: BenchEnvironment, worker: ManagedProcess): Promise<number> {
  const { wall } = await timed({}, async () => {
    await worker.kill();
    worker.start();
    await dogwatch.wait(await dogwatch.create({ name: `quick-${Date.now()}`, workers: 1 }));
  });
  return wall / 1000;
}
