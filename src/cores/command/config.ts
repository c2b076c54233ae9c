import { z } from 'zod';
import { duration } from '../../config/fields/duration.js';
import { featuresSchema } from '../../config/fields/features.js';
import { coreFields, flag } from '../../config/fields/core.js';
import { variableName } from '../../config/fields/secrets.js';
import { MINUTE } from '../../rule/time.js';

const COMMAND_MESSAGE =
  'must be a list of a program and its arguments, such as [./apply.sh, --fast], because it is not run through a shell';
const WHOLE_NUMBER_MESSAGE = 'must be a whole number, 1 or more';

const argument = z
  .string('must be text: put it in quotes')
  .refine((text) => !text.includes('\0'), 'must not contain a NUL character');
const command = z.array(argument, COMMAND_MESSAGE).refine(([program]) => Boolean(program), COMMAND_MESSAGE);
const features = featuresSchema.refine(
  (declared) => !declared.includes('concurrent-groups'),
  'a command core cannot have concurrent-groups, because it runs one start program at a time for each cluster',
);

/** These durations are in real time, because `speed` does not make a program faster. */
const fields = z.strictObject({
  type: z.literal('command'),
  start: command.optional(),
  observe: command,
  list: command.optional(),
  kubeconfig: command.optional(),
  env: z.array(variableName, 'must be a list of the names of environment variables').default([]),
  stopGrace: duration.default(5 * MINUTE),
  observeTimeout: duration.refine((timeout) => timeout <= MINUTE, 'must be at most 1m').default(20_000),
  maxObserves: z.int(WHOLE_NUMBER_MESSAGE).min(1, WHOLE_NUMBER_MESSAGE).default(4),
  stateDir: z.string('must be a path').min(1, 'must be a path').optional(),
  features: features.nullish(),
  allowNoGroups: flag,
  ...coreFields,
});

/** A `list` program implies the feature of that name. Every command core has `logs`, because Dogwatch keeps the output. */
export const commandSchema = fields
  .refine(({ start, readOnly }) => start ?? readOnly, {
    path: ['start'],
    message: `${COMMAND_MESSAGE}. Only a core with readOnly: true can do without it`,
  })
  .refine(({ list, features: declared }) => list ?? !declared?.includes('list'), {
    path: ['list'],
    message: 'must name the program that lists the clusters, such as [./list.sh], because features has "list"',
  })
  .overwrite((config) => ({
    ...config,
    features: [...(config.list ? ['list' as const] : []), ...(config.features ?? []), 'logs' as const],
  }));

export type CommandConfig = z.output<typeof commandSchema>;
