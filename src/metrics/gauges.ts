// How things stand now. Each scrape asks Temporal, so every Temporal worker reports the same.
import { Gauge, type Registry } from 'prom-client';
import { type Health, HEALTHS } from '../rule/observed.js';
import { isFinal, type Status, STATUSES } from '../rule/status.js';

interface Counts {
  countUnfinished(status: Status): Promise<number>;
  /** Without a health, all clusters. */
  countClusters(health?: Health): Promise<number>;
}

export function addGauges(registry: Registry, counts: Counts): void {
  addGauge(registry, { name: 'dogwatch_operations', what: 'Unfinished operations', label: 'status' }, () =>
    countEach(
      STATUSES.filter((status) => !isFinal(status)),
      (status) => counts.countUnfinished(status),
    ),
  );
  addGauge(registry, { name: 'dogwatch_clusters', what: 'Clusters', label: 'health' }, async () => {
    // A cluster that has never been read has no health in Temporal, so `unknown` is what the others leave.
    const known = await countEach(
      HEALTHS.filter((health) => health !== 'unknown'),
      (health) => counts.countClusters(health),
    );
    const unknown = known.reduce((rest, [, count]) => rest - count, await counts.countClusters());
    return [...known, ['unknown', Math.max(0, unknown)]];
  });
}

type Series = [label: string, value: number];

function countEach<T extends string>(values: T[], count: (value: T) => Promise<number>): Promise<Series[]> {
  return Promise.all(values.map(async (value): Promise<Series> => [value, await count(value)]));
}

/** While Temporal does not answer, the series are absent, because a zero would say that nothing is wrong. */
function addGauge(
  registry: Registry,
  { name, what, label }: { name: string; what: string; label: string },
  count: () => Promise<Series[]>,
): void {
  new Gauge({
    name,
    help: `${what} of all tenants. Every Temporal worker reports the same, so take the max.`,
    labelNames: [label],
    registers: [registry],
    async collect() {
      const series = await count().catch(() => []);
      this.reset();
      for (const [value, amount] of series) this.set({ [label]: value }, amount);
    },
  });
}
