// The query strings of the routes that change a cluster behind Dogwatch's back.
import { z } from 'zod';
import { durationOrZero } from '../config/fields/duration.js';
import { DNS_LABEL, LIMITS } from '../rule/limits.js';
import { VERSION_PATTERN } from '../rule/version.js';
import { clusterId, DEFAULT_VERSION, fate } from './requests.js';

const DEFAULT_WORKERS = 3;
const GROUP_MESSAGE = 'must be a name and a size, such as web=3 or gpu=1,min=1,max=8,autoscaled';
const VERSION_MESSAGE = 'must be a Kubernetes version, such as v1.35.0';

const count = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number).pipe(z.int().max(LIMITS.workers));
const groupName = z.string().regex(DNS_LABEL, 'must be a DNS label');
const age = durationOrZero.optional();

/** As the command line's --group. */
const newGroup = z
  .string()
  .regex(/^[^=,]+=\d+(,((min|max)=\d+|autoscaled))*$/, GROUP_MESSAGE)
  .transform((text): unknown => {
    const [[name, workers] = [], ...settings] = text.split(',').map((part) => part.split('='));
    return { name, workers, ...Object.fromEntries(settings.map(([key = '', value]) => [key, value ?? true])) };
  })
  .pipe(
    z.object({
      name: groupName,
      workers: count,
      min: count.optional(),
      max: count.optional(),
      autoscaled: z.boolean().optional(),
    }),
  )
  .refine(
    ({ workers, min = 0, max = workers }) => min <= workers && workers <= max,
    'must have a size from min to max',
  );

const newGroups = z
  .preprocess((given) => [given].flat(), z.array(newGroup).max(LIMITS.groups))
  .refine((groups) => new Set(groups.map(({ name }) => name)).size === groups.length, 'must not repeat a name');

const AGE_NEEDS_FATE = { path: ['age'], message: 'needs a fate, because a change without one takes no time' };
const ageHasFate = (query: { age?: number; fate?: string }): boolean =>
  query.age === undefined || query.fate !== undefined;

export const clusterQuery = z.strictObject({ tenant: z.string().optional() });
const groupQuery = clusterQuery.extend({ group: groupName.optional() });
export const breakQuery = groupQuery.extend({ nodes: count.optional() });
export const resizeQuery = groupQuery.extend({ workers: count, fate, age }).refine(ageHasFate, AGE_NEEDS_FATE);
export const deleteQuery = clusterQuery.extend({ fate, age }).refine(ageHasFate, AGE_NEEDS_FATE);
export const upgradeQuery = clusterQuery.extend({
  version: z.string(VERSION_MESSAGE).regex(VERSION_PATTERN, VERSION_MESSAGE),
  fate: fate.default('ok'),
  age,
});

export const createQuery = clusterQuery
  .extend({
    id: clusterId.optional(),
    workers: count.optional(),
    group: newGroups.optional(),
    version: z.string().min(1).default(DEFAULT_VERSION),
    fate: fate.default('ok'),
    age,
  })
  .refine(({ workers, group }) => workers === undefined || !group, {
    path: ['workers'],
    message: 'cannot go with group',
  })
  .transform(({ workers = DEFAULT_WORKERS, group = [{ name: 'default', workers }], ...rest }) => ({
    ...rest,
    groups: Object.fromEntries(group.map(({ name, workers: size }) => [name, size])),
    bounds: Object.fromEntries(group.map(({ name, min, max, autoscaled }) => [name, { min, max, autoscaled }])),
  }));
