import parseDuration from 'parse-duration';
import { z } from 'zod';

const MAX_DURATION_MS = 30 * 24 * 3_600_000;

/** parse-duration alone would read "20" as milliseconds and skip words that it does not know. */
const WITH_UNITS = /^(?:\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?) ?)+$/;
const UNIT_MESSAGE = 'must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m';

/** Text such as "20m" or "0s", read as milliseconds. */
export const durationOrZero = z
  .string(UNIT_MESSAGE)
  .regex(WITH_UNITS, UNIT_MESSAGE)
  .transform((text) => parseDuration(text))
  .pipe(z.number(UNIT_MESSAGE).max(MAX_DURATION_MS, 'must be at most 30d'));

export const duration = durationOrZero.pipe(z.number().positive('must be longer than 0'));

/** A duration, or "off", which is read as null. */
export const durationOrOff = z.unknown().transform((text, context) => {
  if (text === 'off') return null;
  const { data, error } = duration.safeParse(text);
  if (data === undefined) context.addIssue({ code: 'custom', message: `${error?.issues[0]?.message}, or "off"` });
  return data ?? z.NEVER;
});

/** Node's timers take whole milliseconds, and fire at once when given more than about 24 days. */
export function timerDelay(milliseconds: number): number {
  return Math.min(Math.ceil(milliseconds), 2 ** 31 - 1);
}
