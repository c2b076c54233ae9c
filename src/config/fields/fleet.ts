import { z } from 'zod';
import { DNS_LABEL } from '../../rule/limits.js';

export const tenantName = z.string().regex(DNS_LABEL, 'must be a DNS label: at most 63 of a-z, 0-9 and inner hyphens');

const flag = z.boolean('must be true or false').optional();

/** The keys with which every type of core is pointed at clusters that exist already. */
export const fleetFields = { discover: flag, readOnly: flag, defaultTenant: tenantName.optional() };
