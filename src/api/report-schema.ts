// The schemas of the report. This file does not import Express, so that a client can use its types.
import { z } from 'zod';
import { KINDS } from '../rule/kinds.js';
import { LIMITS } from '../rule/limits.js';
import type { Report } from '../service/cluster-service.js';
import { BINS_PER_PHASE } from '../service/report-tally.js';
import { period } from './filters.js';

const count = z.int().min(0);
const milliseconds = z.number().min(0);
const spread = z.object({ min: milliseconds, median: milliseconds, max: milliseconds }).nullable();
const bins = z.array(count).length(BINS_PER_PHASE);

const item = z.object({
  core: z.string(),
  kind: z.enum(KINDS),
  total: count.describe('Operations that were submitted in the period. Every count below is a part of these.'),
  succeeded: count,
  canceled: count.describe('Canceled, superseded, abandoned or terminated.'),
  stuck: count.describe('In `failed` or `error` now.'),
  inProgress: count.describe('Their clocks run now.'),
  slowed: count.describe('Were ever in `slowing`, `pending` or `error`.'),
  timedOut: count.describe('Were ever in `error`.'),
  failed: count.describe('Were ever in `failed`.'),
  resynced: count.describe('Succeeded by a resync, whether a retry made it or `autoResync`.'),
  restarted: count.describe('Were restarted at least once.'),
  succeededAfterRestart: count,
  refused: count.describe('Had at least one retry with the outcome `retry-refused`.'),
  abridged: count.describe(`Had over ${LIMITS.events} events. What only their dropped events showed is not counted.`),
  p50: milliseconds.nullable().describe('From submission to success, in milliseconds. Null if none succeeded.'),
  p95: milliseconds.nullable(),
  deadlines: z
    .object({ slowing: spread, pending: spread, error: spread })
    .describe("Milliseconds from the start of each operation's latest clock to each of its deadlines."),
  histogram: z
    .object({ slowing: bins, pending: bins, error: bins })
    .describe(
      'The successes other than resyncs, by where their own clocks stood. Each phase is named for the status in which ' +
        `it ends, and has ${BINS_PER_PHASE} equal parts.`,
    ),
});

export const reportQuery = z.strictObject(period);

export const report = z.object({
  items: z.array(item).describe('One for each core and kind that has an operation in the period.'),
  complete: z.boolean().describe('False if time ran out, so that operations that finished longest ago are left out.'),
  since: z.string().nullable().describe('As the request gave it.'),
  until: z.string().nullable(),
  generatedAt: z.iso.datetime(),
  retention: milliseconds
    .nullable()
    .describe('How long Temporal keeps a finished operation, in milliseconds. Null if Temporal does not say.'),
  retainedSince: z.iso.datetime().nullable().describe('Operations that finished before this time may be gone.'),
}) satisfies z.ZodType<Report>;

export type ReportQuery = z.output<typeof reportQuery>;
