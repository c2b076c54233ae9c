// The report as CSV. The library's build for browsers runs in Node too.
import { stringify } from 'csv-stringify/browser/esm/sync';
import { sum } from '../../rule/facts.js';
import type { Report, ReportItem } from '../types.js';

const COLUMNS = [
  ...['core', 'kind', 'total', 'succeeded', 'slowed', 'timedOut', 'failed', 'resynced', 'restarted', 'p50', 'p95'],
  ...['canceled', 'stuck', 'inProgress', 'succeededAfterRestart', 'refused', 'abridged'],
  ...['inFirstPhase', 'inSlowing', 'inPending', 'slowingDeadline', 'pendingDeadline', 'errorDeadline', 'complete'],
];

const MONTH =
  'jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?';
/** A spreadsheet reads names such as 007, 1e5, 10-4, mar-1 and true as numbers, dates or truth values, even in quotes. */
const NOT_READ_AS_TEXT = new RegExp(`^(\\d|(${MONTH})-?\\d|(true|false)$)`, 'i');

export function csvOf({ items, complete }: Report): string {
  const records = items.map((item) => ({ ...recordOf(item), complete: String(complete) }));
  return stringify(records, { header: true, columns: COLUMNS, escape_formulas: true });
}

function recordOf({ core, histogram, deadlines, ...figures }: ReportItem): object {
  return {
    ...figures,
    // The library marks what looks like a formula with the same apostrophe.
    core: NOT_READ_AS_TEXT.test(core) ? `'${core}` : core,
    inFirstPhase: sum(histogram.slowing),
    inSlowing: sum(histogram.pending),
    inPending: sum(histogram.error),
    slowingDeadline: deadlines.slowing?.median,
    pendingDeadline: deadlines.pending?.median,
    errorDeadline: deadlines.error?.median,
  };
}
