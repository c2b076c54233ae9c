// How a person names the start or the end of a period, on the command line and in the console's address.
import parseDuration from 'parse-duration';

export const PERIOD_FORMS = 'a duration such as 7d, a date, or a time with its zone such as 2027-01-04T09:00Z';

/** parse-duration alone would read a date as a sum, and skip words that it does not know. */
const DURATION = /^(\d+(\.\d+)?[smhdw])+$/;

/** A duration means that long before `now`. A time may lack its seconds. The API judges any other text. */
export function timeOf(text: string | undefined, now: number): string | undefined {
  const ago = text !== undefined && DURATION.test(text) ? parseDuration(text) : null;
  return ago === null
    ? text?.replace(/(T\d\d:\d\d)(?=[Z+-])/, '$1:00')
    : new Date(Math.max(0, now - ago)).toISOString();
}
