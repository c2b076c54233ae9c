import { z } from 'zod';
import { DNS_LABEL } from '../../rule/limits.js';
import { groupTimeoutsSchema, timeoutsSchema } from './timeouts.js';

export const tenantName = z.string().regex(DNS_LABEL, 'must be a DNS label: at most 63 of a-z, 0-9 and inner hyphens');

export const flag = z.boolean('must be true or false').optional();

/** The keys that every type of core takes. */
export const coreFields = {
  discover: flag,
  readOnly: flag,
  defaultTenant: tenantName.optional(),
  timeouts: timeoutsSchema,
  groupTimeouts: groupTimeoutsSchema,
};
