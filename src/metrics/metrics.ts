// Every label takes its values from the config or from a fixed list: never from a tenant, a cluster or a core's messages.
import { Counter, Histogram, Registry } from 'prom-client';
import { KINDS } from '../rule/kinds.js';
import { type Cause, isFinal } from '../rule/status.js';
import type { CountedEvent } from '../workflows/definitions/sinks.js';

export type CoreCall = 'list' | 'start' | 'observe' | 'stop';

const RETRY_OUTCOMES: Cause[] = ['resynced', 'restarted', 'retry-refused'];

/** What one Temporal worker has done since it started. */
export class Metrics {
  readonly registry = new Registry();

  private readonly transitions = new Counter({
    name: 'dogwatch_transitions_total',
    help: 'Events of operations, by the status that they led to.',
    labelNames: ['core', 'kind', 'status', 'cause'],
    registers: [this.registry],
  });

  private readonly durations = new Histogram({
    name: 'dogwatch_operation_duration_seconds',
    help: 'From submission to succeeded or canceled, over all attempts.',
    labelNames: ['core', 'kind', 'status'],
    // By default, an upgrade of 100 nodes has about 16 hours until `error`, and one of 1,000 nodes about six days.
    buckets: [10, 60, 180, 300, 600, 1200, 1800, 2400, 3600, 4800, 7200, 14_400, 28_800, 86_400, 259_200, 604_800],
    registers: [this.registry],
  });

  private readonly retries = new Counter({
    name: 'dogwatch_retries_total',
    help: 'Outcomes of retries, and of autoResync.',
    labelNames: ['core', 'kind', 'outcome'],
    registers: [this.registry],
  });

  private readonly lateness = new Histogram({
    name: 'dogwatch_timer_lateness_seconds',
    help: "From a deadline to the change of status, by this Temporal worker's clock.",
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300],
    registers: [this.registry],
  });

  private readonly coreCalls = new Counter({
    name: 'dogwatch_core_calls_total',
    help: 'Calls to cores. A start that is refused for good counts as an error.',
    labelNames: ['core', 'call', 'outcome'],
    registers: [this.registry],
  });

  private readonly webhookPosts = new Counter({
    name: 'dogwatch_webhook_posts_total',
    help: 'Posts to webhook endpoints.',
    labelNames: ['origin', 'outcome'],
    registers: [this.registry],
  });

  /** Prometheus sees no increase in a series that first appears at 1, and a single refused retry must raise an alert. */
  constructor(cores: Iterable<string> = []) {
    for (const core of cores) {
      for (const kind of KINDS) for (const outcome of RETRY_OUTCOMES) this.retries.inc({ core, kind, outcome }, 0);
    }
  }

  countEvent({ core, kind, submittedAt, supervisedSince, event: { at, status, cause } }: CountedEvent): void {
    this.transitions.inc({ core, kind, status, cause });
    if (isFinal(status)) this.durations.observe({ core, kind, status }, secondsBetween(submittedAt, Date.parse(at)));
    if (RETRY_OUTCOMES.includes(cause)) this.retries.inc({ core, kind, outcome: cause });
    if (cause === 'timer')
      this.lateness.observe(Math.min(secondsBetween(at, Date.now()), (Date.now() - supervisedSince) / 1000));
  }

  countCoreCall(core: string, call: CoreCall, ok: boolean): void {
    this.coreCalls.inc({ core, call, outcome: ok ? 'ok' : 'error' });
  }

  countWebhookPost(origin: string, ok: boolean): void {
    this.webhookPosts.inc({ origin, outcome: ok ? 'ok' : 'error' });
  }
}

function secondsBetween(start: string, end: number): number {
  return Math.max(0, end - Date.parse(start)) / 1000;
}
