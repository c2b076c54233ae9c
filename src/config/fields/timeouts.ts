import { z } from 'zod';
import type { Phases, Timeouts } from '../../rule/deadlines.js';
import { duration } from './duration.js';

const phases = z.strictObject({ slowing: duration, pending: duration, error: duration });
const WHOLE = 'must be a whole number, 0 or more';
const scale = phases.extend({ freeWorkers: z.int(WHOLE).min(0, WHOLE), perExtraWorker: duration });

/** Any part of the timeouts. YAML reads a section with nothing under it as null. */
export const timeoutsSchema = z
  .strictObject({
    provision: phases.partial().nullish(),
    scale: scale.partial().nullish(),
    delete: phases.partial().nullish(),
  })
  .nullish();

export function overridden(base: Timeouts, part: z.output<typeof timeoutsSchema>): Timeouts {
  return {
    provision: { ...base.provision, ...part?.provision },
    scale: { ...base.scale, ...part?.scale },
    delete: { ...base.delete, ...part?.delete },
  };
}

export function atSpeed(timeouts: Timeouts, speed: number): Timeouts {
  const divided = ({ slowing, pending, error }: Phases): Phases => ({
    slowing: slowing / speed,
    pending: pending / speed,
    error: error / speed,
  });
  const { freeWorkers, perExtraWorker } = timeouts.scale;
  return {
    provision: divided(timeouts.provision),
    scale: { ...divided(timeouts.scale), freeWorkers, perExtraWorker: perExtraWorker / speed },
    delete: divided(timeouts.delete),
  };
}
