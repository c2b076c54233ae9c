import { z } from 'zod';
import type { Timeouts } from '../../rule/deadlines.js';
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

export function withOverrides(base: Timeouts, overrides: z.output<typeof timeoutsSchema>): Timeouts {
  return byKind((kind) => ({ ...base[kind], ...overrides?.[kind] })) as Timeouts;
}

export function atSpeed(timeouts: Timeouts, speed: number): Timeouts {
  return byKind((kind) => {
    const { slowing, pending, error, freeWorkers, perExtraWorker }: KindTimeouts = timeouts[kind];
    const growth = perExtraWorker === undefined ? {} : { freeWorkers, perExtraWorker: perExtraWorker / speed };
    return { slowing: slowing / speed, pending: pending / speed, error: error / speed, ...growth };
  }) as Timeouts;
}
