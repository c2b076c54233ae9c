// How many operations are in each status now. Each scrape asks Temporal, so every Temporal worker reports the same.
import { Gauge, type Registry } from 'prom-client';
import { isFinal, type Status, STATUSES } from '../rule/status.js';

const UNFINISHED = STATUSES.filter((status) => !isFinal(status));

/** While Temporal does not answer, the series are absent, because a zero would say that nothing is stuck. */
export function addOperationsGauge(registry: Registry, count: (status: Status) => Promise<number>): void {
  new Gauge({
    name: 'dogwatch_operations',
    help: 'Unfinished operations of all tenants. Every Temporal worker reports the same, so take the max.',
    labelNames: ['status'],
    registers: [registry],
    async collect() {
      const counting = UNFINISHED.map(async (status) => ({ status, value: await count(status) }));
      const counts = await Promise.all(counting).catch(() => []);
      this.reset();
      for (const { status, value } of counts) this.set({ status }, value);
    },
  });
}
