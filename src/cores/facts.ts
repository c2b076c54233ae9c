import { z } from 'zod';
import type { Facts } from '../rule/facts.js';
import { truncate } from '../rule/limits.js';

const count = z.int().min(0);

/** Unknown fields are dropped, so a core may report more than Dogwatch reads. */
const factsSchema: z.ZodType<Facts> = z.object({
  ready: z.boolean(),
  groups: z.record(z.string(), z.object({ ready: count, total: count })),
  message: z.string().nullish(),
  failure: z.object({ token: z.string(), code: z.string(), message: z.string() }).nullish(),
});

/** Throws an error that names the first invalid field. */
export function factsFrom(value: unknown): Facts {
  const result = factsSchema.safeParse(value);
  if (result.success) return result.data;
  const [problem] = result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || 'body'}: ${message}`);
  throw new Error(truncate(`The core's facts are malformed: ${problem}`, 300));
}
