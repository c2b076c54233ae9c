import { z } from 'zod';
import type { AllTimeouts } from '../../rule/deadlines.js';
import { byKind, KIND_RULES, type KindTimeouts } from '../../rule/kinds.js';
import { duration } from './duration.js';

const WHOLE_NUMBER_MESSAGE = 'must be a whole number, 0 or more';
const phases = z.strictObject({ slowing: duration, pending: duration, error: duration });
const growingPhases = phases.extend({
  freeWorkers: z.int(WHOLE_NUMBER_MESSAGE).min(0, WHOLE_NUMBER_MESSAGE),
  perExtraWorker: duration,
});

/** Every timeout is optional. YAML reads a section with nothing under it as null. */
export const timeoutsSchema = z
  .strictObject(
    byKind((kind) => {
      const schema: z.ZodType<Partial<KindTimeouts>> =
        'perExtraWorker' in KIND_RULES[kind].timeouts ? growingPhases.partial() : phases.partial();
      return schema.nullish();
    }),
  )
  .nullish();

/** By group name, what differs from the core's timeouts for a scale. */
export const groupTimeoutsSchema = z.record(z.string(), growingPhases.partial().nullish()).nullish();

export function withOverrides(base: AllTimeouts, overrides: z.output<typeof timeoutsSchema>): AllTimeouts {
  return byKind((kind) => ({ ...base[kind], ...overrides?.[kind] })) as AllTimeouts;
}

export function atSpeed(timeouts: AllTimeouts, speed: number): AllTimeouts {
  return byKind((kind) => {
    const { slowing, pending, error, freeWorkers, perExtraWorker }: KindTimeouts = timeouts[kind];
    const growth = perExtraWorker === undefined ? {} : { freeWorkers, perExtraWorker: perExtraWorker / speed };
    return { slowing: slowing / speed, pending: pending / speed, error: error / speed, ...growth };
  }) as AllTimeouts;
}
