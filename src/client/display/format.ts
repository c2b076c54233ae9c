// Text about operations that the CLI and the console share.
import prettyMs from 'pretty-ms';
import { sum } from '../../rule/facts.js';
import { type Kind, KIND_RULES, removesCluster } from '../../rule/kinds.js';
import { type Cause, type Phase, PHASES, phasesAhead } from '../../rule/status.js';
import { formatDuration } from '../../rule/time.js';
import type { Cluster, Deadlines, Operation } from '../types.js';

export const STALE_MESSAGE = 'No Temporal worker answers, so this is the last stored state.';
export const STOPPING_MESSAGE = 'The attempt is still stopping: the core has not confirmed the stop yet.';

export function formatTimeSpan(milliseconds: number): string {
  return prettyMs(Math.max(1000, Math.ceil(milliseconds / 1000) * 1000), { unitCount: 2 });
}

/** Such as "scale of default to 13". */
export function titleOf({ kind, trigger, target }: Operation): string {
  if (kind !== 'scale') return kind;
  const sizes = Object.entries(target).map(([group, size]) => `${group === 'default' ? '' : `of ${group} `}to ${size}`);
  return `${trigger === 'autoscale' ? trigger : kind} ${sizes.join(', ')}`;
}

/** Such as "scale of gpu to 6 (1 of 2 operations)". Null if no operation is unfinished. */
export function worstTitleOf({ operation, operations: { length } }: Cluster): string | null {
  return operation && `${titleOf(operation)}${length > 1 ? ` (1 of ${length} operations)` : ''}`;
}

export function nodesOf({ kind, status, progress: { ready, total, wanted } }: Operation): string {
  if (removesCluster(kind)) return `${total} nodes left`;
  if (status === 'succeeded' && total !== wanted) return `${total} nodes ready, past the target of ${wanted}`;
  return total > wanted ? `${total} nodes, going down to ${wanted}` : `${ready} of ${wanted} nodes ready`;
}

/** Null when the clock has stopped. */
export function countdownOf({ status, deadlines }: Operation, now: number): string | null {
  const [next] = phasesAhead(status);
  if (!next) return null;
  const left = Date.parse(deadlines[next]) - now;
  return left > 0 ? `${next} in ${formatTimeSpan(left)}` : `${next} is due`;
}

const RETRY_MESSAGES: Partial<Record<Cause, string>> = {
  resynced: 'Resynced: the cluster already matched, so nothing was run again.',
  restarted: 'Restarted: the old attempt was stopped, and a new one began with fresh timers.',
  'retry-refused': 'Retry refused: nothing was started.',
};

/** The message for a retry's outcome. Undefined if the cause is not the outcome of a retry. */
export function retryMessage(cause: Cause): string | undefined {
  return RETRY_MESSAGES[cause];
}

export interface PhaseRow {
  status: string;
  lasts: string;
  next: Phase;
  /** Counted from the submission. */
  at: string;
  /** `at` in real time. It is set only when `speed` is not 1. */
  real?: string;
}

/** The rows of the deadlines table, with durations as they would be at speed 1. */
export function phaseRows(kind: Kind, { phases, speed }: Pick<Deadlines, 'phases' | 'speed'>): PhaseRow[] {
  return PHASES.map((next, index) => {
    const total = sum(PHASES.slice(0, index + 1).map((phase) => phases[phase]));
    const status = PHASES[index - 1] ?? KIND_RULES[kind].firstStatus;
    const [lasts, at] = [formatDuration(Math.round(phases[next] * speed)), formatDuration(Math.round(total * speed))];
    return { status, lasts, next, at, ...(speed !== 1 && { real: formatTimeSpan(Math.round(total)) }) };
  });
}
