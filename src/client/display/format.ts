// Text about operations that the CLI and the console share.
import prettyMs from 'pretty-ms';
import { sum } from '../../rule/facts.js';
import { changesVersion, type Kind, KIND_RULES, removesCluster } from '../../rule/kinds.js';
import { truncate } from '../../rule/limits.js';
import { groupOf, isRestoredOrder } from '../../rule/operation.js';
import { type Cause, isFinal, type Phase, PHASES, phasesAhead } from '../../rule/status.js';
import { formatDuration, MINUTE } from '../../rule/time.js';
import type { Cluster, Deadlines, GroupChange, Operation } from '../types.js';
import { formatNodes } from './counts.js';

export const STALE_MESSAGE = 'No Temporal worker answers or the workflow is paused, so this is the last stored state.';

const DAY = 24 * 60 * MINUTE;
/** Nobody can picture more minutes than these. */
const MAX_IN_MINUTES = 240 * MINUTE;

/** Such as "12m 40s", or "3 days 4 hours". */
export function formatTimeSpan(milliseconds: number): string {
  const rounded = Math.max(1000, Math.ceil(milliseconds / 1000) * 1000);
  if (rounded < DAY) return prettyMs(rounded, { unitCount: 2 });
  return prettyMs(rounded - (rounded % (60 * MINUTE)), { unitCount: 2, verbose: true });
}

const CHANGE_NOUNS: Record<GroupChange['action'], string> = { add: 'addition', change: 'change', remove: 'removal' };

/** Such as "scale of gpu to 13", "removal of group gpu", or "external upgrade to v1.35.0". */
export function titleOf(operation: Operation): string {
  const { kind, trigger, target, change, version } = operation;
  if (change) return `${CHANGE_NOUNS[change.action]} of group ${groupOf(operation)}`;
  const origin = trigger === 'external' ? 'external ' : '';
  if (kind !== 'scale') return `${origin}${kind}${version ? ` to ${version}` : ''}`;
  const sizes = Object.entries(target).map(([group, size]) => `${group === 'default' ? '' : `of ${group} `}to ${size}`);
  return `${origin}${trigger === 'autoscale' ? trigger : kind} ${sizes.join(', ')}`;
}

/** What the title leaves out of an upgrade or a group's new settings. Null for any other operation. */
export function orderOf({ target, change, version, fromVersion }: Operation): string | null {
  if (version && fromVersion) return `From ${fromVersion} to ${version}`;
  if (!change || change.action === 'remove') return null;
  const { min, max, autoscaled, parameters } = change;
  const size = autoscaled ? 'autoscaled' : formatNodes(sum(Object.values(target)));
  const given = parameters ? `, parameters ${truncate(JSON.stringify(parameters), 200)}` : '';
  return `Ordered: ${size}, min ${min}, max ${max}${given}`;
}

/** Such as "v1.34.3", or "v1.34.3 → v1.35.0" while the core works towards another version. */
export function versionOf({ version, desiredVersion }: Cluster): string | null {
  return version && [version, desiredVersion].filter(Boolean).join(' → ');
}

/** What a reader must know about the operation's attempt, beyond its status. */
export function caveatOf({ readOnly, stopping, status, trigger }: Operation): string | null {
  if (isRestoredOrder({ readOnly, trigger }) && !isFinal(status)) {
    return 'This order was restored from a backup, and Dogwatch only watches it. Send it again if it is still wanted.';
  }
  if (readOnly) return isFinal(status) ? null : 'This change was made at the core, and Dogwatch only watches it.';
  return stopping ? 'The attempt is still stopping: the core has not confirmed the stop yet.' : null;
}

/** What holds the operation up. A timeout's own message is always the same, so the core's message comes first. */
export function causeOf(operation: Operation): string | null {
  const { reason, events } = operation;
  if (!reason || !OUTAGE_CODES.includes(reason.code)) return stallOf(operation);
  // The outage that refused a retry may be over, and says nothing of why the operation stalled.
  const earlier = events.findLast(({ cause }) => cause !== 'retry-refused')?.reason ?? null;
  const stall = stallOf({ ...operation, reason: earlier });
  return stall && stall !== reason.message
    ? `${stall} (The last retry was refused. ${reason.message})`
    : reason.message;
}

const OUTAGE_CODES = ['core-unreachable', 'stop-failed'];

function stallOf({ reason, progress }: Operation): string | null {
  const messages = [reason?.code !== 'timeout' && reason?.message, progress.message, reason?.message];
  return messages.find((message) => message) || null;
}

/** Such as "scale of gpu to 6 (1 of 2 operations)". Null if no operation is unfinished. */
export function worstTitleOf({ operation, operations: { length } }: Cluster): string | null {
  return operation && `${titleOf(operation)}${length > 1 ? ` (1 of ${length} operations)` : ''}`;
}

/** Whether the operation waits for nodes to go, so that no count of ready nodes shows its progress. */
export function removesNodes({ kind, change }: Operation): boolean {
  return removesCluster(kind) || change?.action === 'remove';
}

export function nodesOf(operation: Operation): string {
  const { kind, status, change, progress } = operation;
  const { ready, total, wanted } = progress;
  if (removesNodes(operation)) return `${formatNodes(total)} left`;
  if (changesVersion(kind)) return upToDateOf(progress);
  // The autoscaler, and not the order, decides the size.
  if (change?.autoscaled) return `${ready} of ${formatNodes(Math.max(total, change.min))} ready`;
  if (status === 'succeeded' && total !== wanted) return `${formatNodes(total)} ready, past the target of ${wanted}`;
  if (total <= wanted) return `${ready} of ${formatNodes(wanted)} ready`;
  // A core that surges has more nodes than it wants, without any scale-down.
  if (change?.parameters || operation.addedWorkers > 0)
    return `${ready} of ${formatNodes(total)} ready, to end at ${wanted}`;
  return `${formatNodes(total)}, going down to ${wanted}`;
}

/** A core that surges has more nodes than it wants for a while. */
function upToDateOf({ ready, wanted, controlPlane }: Operation['progress']): string {
  const workers = `${Math.min(ready, wanted)} of ${formatNodes(wanted)} up to date`;
  return controlPlane ? `${workers}, control plane ${controlPlane.upToDate} of ${controlPlane.total}` : workers;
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
export function retryMessage(cause: Cause, { readOnly }: Operation): string | undefined {
  if (readOnly && cause === 'restarted') return 'Restarted: the timers are fresh, and nothing was sent to the core.';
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

/** In minutes, which are the rule's unit, unless the length is of many hours. */
function formatLength(milliseconds: number): string {
  const rounded = Math.round(milliseconds);
  return rounded > MAX_IN_MINUTES ? formatTimeSpan(rounded) : formatDuration(rounded);
}

/** The rows of the deadlines table, with durations as they would be at speed 1. */
export function phaseRows(kind: Kind, { phases, speed }: Pick<Deadlines, 'phases' | 'speed'>): PhaseRow[] {
  return PHASES.map((next, index) => {
    const total = sum(PHASES.slice(0, index + 1).map((phase) => phases[phase]));
    const status = PHASES[index - 1] ?? KIND_RULES[kind].firstStatus;
    const [lasts, at] = [formatLength(phases[next] * speed), formatLength(total * speed)];
    return { status, lasts, next, at, ...(speed !== 1 && { real: formatTimeSpan(Math.round(total)) }) };
  });
}
