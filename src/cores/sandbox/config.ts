import { z } from 'zod';
import { coreFields } from '../../config/fields/core.js';

export const sandboxSchema = z.strictObject({ type: z.literal('sandbox'), ...coreFields });
