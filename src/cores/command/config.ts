import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { variableName } from '../../config/fields/secrets.js';
import { timeoutsSchema } from '../../config/fields/timeouts.js';
import { MINUTE } from '../../rule/time.js';

const VECTOR = 'must be a list of a program and its arguments, such as [./apply.sh, --fast]: no shell reads it';
const WHOLE = 'must be a whole number, 1 or more';

const argument = z.string('must be text: put it in quotes').refine((text) => !text.includes('\0'), 'must hold no NUL');
const vector = z.array(argument, VECTOR).refine(([program]) => Boolean(program), VECTOR);

/** Its durations are in real time, since `speed` makes no program faster. */
export const commandSchema = z.strictObject({
  type: z.literal('command'),
  start: vector,
  observe: vector,
  kubeconfig: vector.optional(),
  env: z.array(variableName, 'must be a list of the names of environment variables').default([]),
  stopGrace: duration.default(5 * MINUTE),
  observeTimeout: duration.refine((limit) => limit <= MINUTE, 'must be at most 1m').default(20_000),
  maxObserves: z.int(WHOLE).min(1, WHOLE).default(4),
  stateDir: z.string('must be a path').min(1, 'must be a path').optional(),
  timeouts: timeoutsSchema,
});

export type CommandConfig = z.output<typeof commandSchema>;
