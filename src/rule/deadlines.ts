// Where every deadline is computed.
import { byKind, type Kind, KIND_RULES, type KindTimeouts } from './kinds.js';
import { type Phase, PHASES } from './status.js';
import { iso } from './time.js';

/** How long each phase lasts, in milliseconds. */
export type Phases = Record<Phase, number>;

/** When each phase ends, as ISO 8601. */
export type Deadlines = Record<Phase, string>;

/** Each kind has the fields that its row has. */
export type AllTimeouts = { [K in Kind]: (typeof KIND_RULES)[K]['timeouts'] };

/** Stored requests lack the kinds that came later. */
export type Timeouts = Omit<AllTimeouts, 'upgrade'> & Partial<AllTimeouts>;

export const DEFAULT_TIMEOUTS = byKind((kind) => KIND_RULES[kind].timeouts) as AllTimeouts;

/** For a kind with `perExtraWorker`, each phase grows for every worker beyond the free ones. */
export function phasesFor(kind: Kind, workers: number, timeouts: Timeouts): Phases {
  const {
    slowing,
    pending,
    error,
    freeWorkers = 0,
    perExtraWorker = 0,
  }: KindTimeouts = timeouts[kind] ?? DEFAULT_TIMEOUTS[kind];
  const extra = perExtraWorker * Math.max(0, workers - freeWorkers);
  return { slowing: slowing + extra, pending: pending + extra, error: error + extra };
}

export function deadlinesFrom(start: number, { slowing, pending, error }: Phases): Deadlines {
  const after = (duration: number): string => iso(start + Math.round(duration));
  return { slowing: after(slowing), pending: after(slowing + pending), error: after(slowing + pending + error) };
}

/** The last phase that has ended by this time, if any. */
export function statusAt(deadlines: Deadlines, time: number): Phase | undefined {
  return PHASES.findLast((phase) => Date.parse(deadlines[phase]) <= time);
}

/** When a clock began, by the core's word. A time before Kubernetes existed is a zero value, such as Go's. */
export function clockStart(since: string | undefined, now: number): number {
  return since && since > '2014' ? Math.min(now, Date.parse(since)) : now;
}
