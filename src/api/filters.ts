// The query schemas of lists and counts. This file does not import Express, so that a client can use its types.
import { z } from 'zod';
import { KINDS } from '../rule/kinds.js';
import { LABEL_PREFIX } from '../rule/limits.js';
import { HEALTHS } from '../rule/observed.js';
import { CLUSTER_STATUSES, type ClusterStatus, type Status, STATUSES } from '../rule/status.js';
import { digits, name } from './requests.js';

const prefix = z
  .string()
  .regex(LABEL_PREFIX, 'must be at most 63 of a-z, 0-9 and "-"')
  .optional()
  .describe('Only clusters whose names begin with this.');

const paging = {
  limit: digits(z.int().min(1).max(100)).default(50),
  cursor: z
    .string()
    .max(2000)
    .regex(/^[\w-]*$/, 'not a nextCursor')
    .optional()
    .describe('The `nextCursor` of the previous page. Empty means the first page.'),
};

const core = name.optional().describe('Only those on this core.');

function statuses(all: readonly string[]): z.ZodOptional<z.ZodType<string>> {
  const one = `(${all.join('|')})`;
  const message = `must be one of ${all.join(', ')}, or several of them with commas`;
  return z
    .union([z.enum(all), z.string().regex(new RegExp(`^${one}(,${one})+$`), message)], message)
    .optional()
    .describe('One status, or several with commas.');
}

export function statusesIn<S extends string>(list: string | undefined, all: readonly S[]): S[] | undefined {
  return list === undefined ? undefined : all.filter((status) => list.split(',').includes(status));
}

const TIME_MESSAGE = 'must be a date, or a time with its zone, such as 2027-01-04T09:00:00Z. Write "+" as %2B';
const time = z
  .union([z.iso.datetime({ offset: true, error: TIME_MESSAGE }), z.iso.date(TIME_MESSAGE)], TIME_MESSAGE)
  .optional();

export const period = {
  since: time.describe('Only operations that were submitted at or after this time. A date means its midnight in UTC.'),
  until: time.describe('Only operations that were submitted before this time.'),
};

/** In milliseconds since 1970. */
export function periodOf(query: { since?: string; until?: string }): {
  since: number | undefined;
  until: number | undefined;
} {
  const [since, until] = [query.since, query.until].map((text) => (text === undefined ? text : Date.parse(text)));
  return { since, until };
}

export const countsQuery = z.strictObject({ prefix, core, health: z.enum(HEALTHS).optional() });
export const clustersQuery = countsQuery.extend({ status: statuses(CLUSTER_STATUSES), ...paging });
export const operationsQuery = z.strictObject({
  cluster: name.optional(),
  status: statuses(STATUSES),
  kind: z.enum(KINDS).optional(),
  core,
  ...period,
  ...paging,
});

type Query<Schema, S> = Partial<Omit<z.output<Schema>, 'status'>> & { status?: S | readonly S[] };

export type CountsQuery = z.output<typeof countsQuery>;
export type ClustersQuery = Query<typeof clustersQuery, ClusterStatus>;
export type OperationsQuery = Query<typeof operationsQuery, Status>;
