// How things stand now. Each scrape asks Temporal, so every Temporal worker reports the same.
import { Gauge, type Registry } from 'prom-client';

type Series = Record<string, number>;

interface Counts {
  unfinishedByStatus(): Promise<Series>;
  clustersByHealth(): Promise<Series>;
}

export function addGauges(registry: Registry, counts: Counts): void {
  addGauge(registry, { name: 'dogwatch_operations', what: 'Unfinished operations', label: 'status' }, () =>
    counts.unfinishedByStatus(),
  );
  addGauge(registry, { name: 'dogwatch_clusters', what: 'Clusters', label: 'health' }, () => counts.clustersByHealth());
}

/** While Temporal does not answer, the series are absent, because a zero would say that nothing is wrong. */
function addGauge(
  registry: Registry,
  { name, what, label }: { name: string; what: string; label: string },
  count: () => Promise<Series>,
): void {
  new Gauge({
    name,
    help: `${what} of all tenants. Every Temporal worker reports the same, so take the max.`,
    labelNames: [label],
    registers: [registry],
    async collect() {
      const series = await count().catch((): Series => ({}));
      this.reset();
      for (const [value, amount] of Object.entries(series)) this.set({ [label]: value }, amount);
    },
  });
}
