// How a person names the start or the end of a period, on the command line and in the console's address.
import parseDuration from 'parse-duration';

export const PERIOD_FORMS = 'a duration such as 7d, a date, or a time with its zone such as 2027-01-04T09:00:00Z';

/** parse-duration alone would read a date as a sum, and skip words that it does not know. */
const DURATION = /^(\d+(\.\d+)?[smhdw])+$/;

/** A duration means that long before `now`. Other text stays as it is, for the API to judge. */
export function timeOf(text: string | undefined, now: number): string | undefined {
  const ago = text !== undefined && DURATION.test(text) ? parseDuration(text) : null;
  return ago === null ? text : new Date(Math.max(0, now - ago)).toISOString();
}
