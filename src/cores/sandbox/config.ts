import { z } from 'zod';
import { timeoutsSchema } from '../../config/fields/timeouts.js';

export const sandboxSchema = z.strictObject({ type: z.literal('sandbox'), timeouts: timeoutsSchema });
