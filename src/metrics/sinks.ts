import type { InjectedSinks } from '@temporalio/worker';
import type { MeterSinks } from '../workflows/definitions/messages.js';
import type { Meter } from './metrics.js';

/** How workflows reach the meter. Sinks are silent while a history is replayed. */
export function sinksOf(meter: Meter): InjectedSinks<MeterSinks> {
  return { meter: { event: { fn: (_workflow, event) => meter.event(event) } } };
}
