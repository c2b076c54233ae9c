// Text about the report that the CLI and the console share.
import { sum } from '../../rule/facts.js';
import type { Phase } from '../../rule/status.js';
import type { Report, ReportItem } from '../types.js';
import { formatTimeSpan } from './format.js';

export type Count = { [Key in keyof ReportItem]: ReportItem[Key] extends number ? Key : never }[keyof ReportItem];

export function totalOf(items: ReportItem[], count: Count): number {
  return sum(items.map((item) => item[count]));
}

/** An operation whose clock still runs has neither succeeded nor missed, so the success rate leaves it out. */
export function decidedOf(items: ReportItem[]): number {
  return totalOf(items, 'total') - totalOf(items, 'inProgress');
}

/** Rounding never turns a few into 0%, or nearly all into 100%. */
export function formatShare(part: number, whole: number): string {
  if (whole === 0) return '-';
  const percent = (100 * part) / whole;
  if (percent > 0 && percent < 1) return '<1%';
  return percent > 99 && percent < 100 ? '>99%' : `${Math.round(percent)}%`;
}

export function formatSpan(milliseconds: number | null | undefined): string {
  return typeof milliseconds === 'number' ? formatTimeSpan(milliseconds) : '-';
}

/** Such as "20m", or "10m to 37m" if the operations had different deadlines. */
export function formatDeadline({ deadlines }: ReportItem, phase: Phase): string {
  return [...new Set([deadlines[phase]?.min, deadlines[phase]?.max].map(formatSpan))].join(' to ');
}

/** The cells of a row of the table, by heading. */
export function cellsOf(item: ReportItem): Record<string, string | number> {
  const { core, kind, total, succeeded, slowed, timedOut, failed, resynced, restarted, p50, p95 } = item;
  return {
    Core: core,
    Kind: kind,
    Total: total,
    Succeeded: succeeded,
    Rate: formatShare(succeeded, decidedOf([item])),
    Slowed: slowed,
    'Timed out': timedOut,
    Failed: failed,
    Resynced: resynced,
    Restarted: restarted,
    p50: formatSpan(p50),
    p95: formatSpan(p95),
  };
}

/** Such as "Operations submitted from 2027-01-04 09:00 UTC". */
export function periodOf({ since, until }: Report): string {
  const bounds = [since && `from ${formatTime(since)}`, until && `before ${formatTime(until)}`].filter(Boolean);
  return bounds.length > 0 ? `Operations submitted ${bounds.join(' and ')}` : 'All operations';
}

/** In UTC, because that is what a date in a period means. */
function formatTime(time: string): string {
  return new Date(time).toISOString().replace(/T(\d\d:\d\d).*/, ' $1 UTC');
}

export function retentionOf({ retention, retainedSince }: Report): string {
  if (retention === null || retainedSince === null) {
    return 'Temporal did not say how long it keeps finished operations, so older ones may be missing.';
  }
  const since = formatTime(retainedSince);
  return `Temporal keeps finished operations for ${formatTimeSpan(retention)}, so the report reaches back to ${since}.`;
}

/** Why figures are too low, if they are. */
export function shortfallsOf({ complete, items }: Report): string[] {
  const abridged = totalOf(items, 'abridged');
  return [
    !complete &&
      'This report is incomplete: time ran out before every operation was counted, and those that finished longest ' +
        'ago are missing. Choose a later start, or one tenant.',
    abridged > 0 &&
      `Old events were dropped from ${abridged} of these operations, so the counts of slowed, timed out, failed and ` +
        'refused may be too low by as many.',
  ].filter((text) => text !== false);
}
