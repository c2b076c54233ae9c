// Clocks, counters and load.
import delay from 'delay';
import pLimit from 'p-limit';
import pidusage from 'pidusage';
import type { ManagedProcess } from '../test/support/managed-process.js';
import { Postgres } from '../test/support/temporal-postgres/postgres.js';

export type Figures = Record<string, number>;

export async function until(what: string, holds: () => boolean | Promise<boolean>, interval = 200): Promise<void> {
  for (const end = Date.now() + 600_000; !(await holds()); await delay(interval)) {
    if (Date.now() > end) throw new Error(`After 10 minutes it is still not so that ${what}.`);
  }
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((one, other) => one - other)[Math.ceil(share * values.length) - 1];
}

export function total(figures: Figures): number {
  return Object.values(figures).reduce((sum, value) => sum + value);
}

export function mapFigures(figures: Figures, map: (value: number, name: string) => number): Figures {
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, map(value, name)]));
}

/** The milliseconds that the work takes, and those of CPU that each process spends meanwhile. */
export async function timed<T>(
  parts: Record<string, ManagedProcess>,
  work: () => Promise<T>,
): Promise<{ result: T; wall: number; cpu: Figures }> {
  const read = () => Promise.all(Object.values(parts).map(cpuByProcess));
  const [before, began] = [await read(), performance.now()];
  const result = await work();
  const wall = performance.now() - began;
  const spent = (await read()).map((after, index) =>
    total(mapFigures(after, (ms, pid) => ms - (before[index][pid] ?? 0))),
  );
  return { result, wall, cpu: Object.fromEntries(Object.keys(parts).map((name, index) => [name, spent[index]])) };
}

/** PostgreSQL has a process for each connection, and for each of its background jobs. */
async function cpuByProcess(part: ManagedProcess): Promise<Figures> {
  const query = 'SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()';
  const others = part instanceof Postgres ? (await part.run('psql', '-Atc', query)).split('\n') : [];
  const usage = Object.entries(await pidusage([part.pid!, ...others]));
  return Object.fromEntries(usage.flatMap(([pid, stats]) => (stats ? [[pid, stats.ctime]] : [])));
}

/** Milliseconds of CPU a minute, by process. */
export async function cpuRate(parts: Record<string, ManagedProcess>, seconds: number): Promise<Figures> {
  const { wall, cpu } = await timed(parts, () => delay(seconds * 1000));
  return mapFigures(cpu, (spent) => (spent * 60_000) / wall);
}

/**
 * Samples resident memory every second. The returned function stops the sampling, and returns each process's peak.
 * PostgreSQL is left out, because its processes share most of their memory.
 */
export function peakMebibytes(parts: Record<string, ManagedProcess>): () => Figures {
  const peaks: Figures = {};
  const sampler = setInterval(async () => {
    for (const [name, { pid }] of Object.entries(parts).filter(([, part]) => !(part instanceof Postgres))) {
      const usage = await pidusage(pid!).catch(() => undefined);
      if (usage) peaks[name] = Math.max(peaks[name] ?? 0, usage.memory / 2 ** 20);
    }
  }, 1000);
  return () => {
    clearInterval(sampler);
    return peaks;
  };
}

export function concurrently<T>(count: number, concurrency: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const limit = pLimit(concurrency);
  return Promise.all(Array.from({ length: count }, (_, index) => limit(() => work(index))));
}

/** Begins `perSecond` pieces of work a second, and falls behind when 12 are under way. */
export function atPace<T>(count: number, perSecond: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const began = performance.now();
  return concurrently(count, 12, async (index) => {
    await delay(Math.max(0, began + (1000 * index) / perSecond - performance.now()));
    return work(index);
  });
}
