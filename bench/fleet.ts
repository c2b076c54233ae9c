// A fleet that exists already: how fast discovery adopts it, what it then costs, and what `list` saves the core.
import delay from 'delay';
import { loadConfig } from '../src/config/config.js';
import type { Facts, Feature } from '../src/rule/facts.js';
import type { BenchEnvironment } from './environment.js';
import { concurrently, cpuRate, type Figures, mapFigures, peakMebibytes, timed, total, until } from './measure.js';

export interface FleetPlan {
  adopted: number;
  /** Seconds of measuring idle CPU. The sync scans the records once in 300. */
  idle: number;
  watched: number;
  /** Poll intervals for which the core's calls are counted. */
  intervals: number;
}

const SETTLE = 15;
const EMPTY_IDLE = 15;

const HEALTHY: Facts = {
  ready: true,
  provisioned: true,
  version: 'v1.34.3',
  createdAt: '2026-01-04T09:00:00.000Z',
  message: 'All nodes are ready.',
  groups: {
    web: { ready: 5, total: 5, desired: 5, min: 1, max: 20, autoscaled: true },
    db: { ready: 3, total: 3, desired: 3 },
  },
};

export async function adoption(environment: BenchEnvironment, { adopted, idle }: FleetPlan) {
  const { core, dogwatch, servers } = environment;
  const parts = { ...servers, ...(await environment.startDogwatch({ core: { features: ['list'], discover: true } })) };
  const cores = async (seconds: number): Promise<Figures> => {
    await delay(SETTLE * 1000);
    const shares = mapFigures(await cpuRate(parts, seconds), (rate) => rate / 60_000);
    return { ...shares, all: total(shares) };
  };
  const emptyCores = await cores(EMPTY_IDLE);

  const peaks = peakMebibytes(parts);
  for (let index = 0; index < adopted; index++) core.existing(`old-${index}`, HEALTHY);
  const running = async (): Promise<number> => (await dogwatch.counts().catch(() => undefined))?.running ?? 0;
  const { wall, cpu } = await timed(parts, () =>
    until('every cluster is adopted', async () => (await running()) >= adopted, 1000),
  );
  const peak = peaks();

  const idleCores = await cores(idle);
  const records = total(await dogwatch.counts());
  if (records !== adopted) throw new Error(`Discovery made ${records} records of ${adopted} clusters.`);
  const cpuMsEach = mapFigures(cpu, (spent) => spent / adopted);
  return { adopted, adoptionSeconds: wall / 1000, cpuMsEach, peakMebibytes: peak, idleCores, emptyCores };
}

/** Counts every call that the core gets while hung provisions are watched, also those of the poller and the sync. */
export async function watchedCalls(environment: BenchEnvironment, plan: FleetPlan, features: Feature[]) {
  const { core, dogwatch, servers } = environment;
  const parts = { ...servers, ...(await environment.startDogwatch({ core: { features } })) };
  const { pollInterval } = (await loadConfig(undefined)).policy.pacing;
  const fleet = await concurrently(plan.watched, 10, (n) => dogwatch.create({ name: `open-${n}`, workers: 3 }));
  await delay(SETTLE * 1000);

  const before = core.calls();
  const { wall, cpu } = await timed(parts, () => delay(plan.intervals * pollInterval));
  const callsPerInterval = ((core.calls() - before) * pollInterval) / wall;

  // Few calls would mean nothing if nobody watched, so the last operation must see its cluster finish.
  const last = fleet[fleet.length - 1];
  core.finish(last.cluster);
  const finish = await timed({}, () =>
    until('the last operation has succeeded', async () => (await dogwatch.operation(last.id)).status === 'succeeded'),
  );
  return { callsPerInterval, cores: total(cpu) / wall, finishToSucceededMs: finish.wall };
}
