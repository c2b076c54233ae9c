import { z } from 'zod';
import { fleetFields } from '../../config/fields/fleet.js';
import { timeoutsSchema } from '../../config/fields/timeouts.js';

export const sandboxSchema = z.strictObject({ type: z.literal('sandbox'), ...fleetFields, timeouts: timeoutsSchema });
