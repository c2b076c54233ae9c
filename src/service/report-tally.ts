// Counts operations for the report, one at a time. docs/operating/report.md defines every figure.
import { type Kind, KINDS } from '../rule/kinds.js';
import { attemptBegan, type Operation } from '../rule/operation.js';
import { type Cause, clockRuns, offersRetry, type Phase, PHASES, type Status } from '../rule/status.js';

export const BINS_PER_PHASE = 10;

/** Whether an operation counts towards each figure. */
const COUNTS = {
  total: () => true,
  succeeded: ({ status }) => status === 'succeeded',
  canceled: ({ status }) => status === 'canceled',
  stuck: ({ status }) => offersRetry(status),
  inProgress: ({ status }) => clockRuns(status),
  // An operation that keeps another's clock can begin in `pending`, and then has no event for `slowing`.
  slowed: (operation) => PHASES.some((phase) => reached(operation, phase)),
  timedOut: (operation) => reached(operation, 'error'),
  failed: (operation) => reached(operation, 'failed'),
  resynced: (operation) => had(operation, 'resynced'),
  // The event of a restart may have been dropped.
  restarted: ({ attempt }) => attempt > 1,
  succeededAfterRestart: ({ attempt, status }) => attempt > 1 && status === 'succeeded',
  refused: (operation) => had(operation, 'retry-refused'),
  abridged: ({ events }) => events.some(({ sequence }, index) => sequence !== index + 1),
} satisfies Record<string, (operation: Operation) => boolean>;

type Count = keyof typeof COUNTS;
const COUNT_NAMES = Object.keys(COUNTS) as Count[];

export interface Spread {
  min: number;
  median: number;
  max: number;
}

export interface ReportItem extends Record<Count, number> {
  core: string;
  kind: Kind;
  p50: number | null;
  p95: number | null;
  deadlines: Record<Phase, Spread | null>;
  histogram: Record<Phase, number[]>;
}

export class Tally {
  private readonly rows = new Map<string, Row>();
  private readonly seen = new Set<string>();

  add(operation: Operation): void {
    const { workflowId, core, kind } = operation;
    // An operation that ends between two pages may be on both. One without a core is being removed by retention.
    if (this.seen.has(workflowId) || core === undefined) return;
    this.seen.add(workflowId);
    const key = `${core}/${kind}`;
    const row = this.rows.get(key) ?? new Row(core, kind);
    this.rows.set(key, row);
    row.add(operation);
  }

  /** One for each core and kind that has an operation, sorted by core and then by kind. */
  items(): ReportItem[] {
    const items = [...this.rows.values()].map((row) => row.item());
    return items.sort((a, b) => a.core.localeCompare(b.core, 'en') || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
  }
}

class Row {
  private readonly counts = recordOf(COUNT_NAMES, () => 0);
  private readonly durations: number[] = [];
  private readonly deadlines = recordOf(PHASES, (): number[] => []);
  private readonly histogram = recordOf(PHASES, () => Array<number>(BINS_PER_PHASE).fill(0));

  constructor(
    private readonly core: string,
    private readonly kind: Kind,
  ) {}

  add(operation: Operation): void {
    for (const name of COUNT_NAMES) if (COUNTS[name](operation)) this.counts[name] += 1;
    // Once the event of its restart has been dropped, nothing says when an operation's clock began.
    if (operation.attempt === 1 || had(operation, 'restarted')) {
      const began = attemptBegan(operation);
      for (const phase of PHASES) this.deadlines[phase].push(elapsed(began, operation.deadlines[phase]));
    }
    // An operation that finished under 0.1 has no `finishedAt`, so the last event gives the time.
    const end = operation.events.at(-1);
    if (end?.status !== 'succeeded') return;
    this.durations.push(elapsed(Date.parse(operation.submittedAt), end.at));
    // A resync shows when somebody looked, and not when the work was done.
    if (end.cause === 'resynced') return;
    const { phase, bin } = placeOnClock(operation, Date.parse(end.at));
    this.histogram[phase][bin] = (this.histogram[phase][bin] ?? 0) + 1;
  }

  item(): ReportItem {
    const { core, kind, counts, histogram } = this;
    const [p50 = null, p95 = null] = percentiles(this.durations, [50, 95]);
    const deadlines = recordOf(PHASES, (phase) => {
      const [min, median, max] = percentiles(this.deadlines[phase], [0, 50, 100]);
      return min === undefined || median === undefined || max === undefined ? null : { min, median, max };
    });
    return { core, kind, ...counts, p50, p95, deadlines, histogram };
  }
}

function reached({ events }: Operation, status: Status): boolean {
  return events.some((event) => event.status === status);
}

function had({ events }: Operation, cause: Cause): boolean {
  return events.some((event) => event.cause === cause);
}

/** Never negative, although the two times may come from different machines. */
function elapsed(from: number, to: string): number {
  return Math.max(0, Date.parse(to) - from);
}

/** The last observation before `error` is made after that deadline, and what it finds counts in the last bin. */
function placeOnClock(operation: Operation, at: number): { phase: Phase; bin: number } {
  let from = attemptBegan(operation);
  for (const phase of PHASES) {
    const to = Date.parse(operation.deadlines[phase]);
    if (at < to) return { phase, bin: at > from ? Math.floor((BINS_PER_PHASE * (at - from)) / (to - from)) : 0 };
    from = to;
  }
  return { phase: 'error', bin: BINS_PER_PHASE - 1 };
}

/** By nearest rank, so each is one of the values. */
function percentiles(values: number[], percents: number[]): (number | undefined)[] {
  const sorted = Float64Array.from(values).sort();
  return percents.map((percent) => sorted[Math.max(0, Math.ceil((percent * sorted.length) / 100) - 1)]);
}

function recordOf<Key extends string, T>(keys: readonly Key[], valueOf: (key: Key) => T): Record<Key, T> {
  return Object.fromEntries(keys.map((key) => [key, valueOf(key)])) as Record<Key, T>;
}
