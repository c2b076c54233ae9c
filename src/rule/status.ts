/** The triggers that a request may name. */
export const REQUEST_TRIGGERS = ['manual', 'autoscale'] as const;
export const TRIGGERS = [...REQUEST_TRIGGERS, 'external'] as const;
export type Trigger = (typeof TRIGGERS)[number];

/** The three phases in order. Each is named for the status that an operation enters when the phase ends. */
export const PHASES = ['slowing', 'pending', 'error'] as const;
export type Phase = (typeof PHASES)[number];

export const STATUSES = [
  'provisioning',
  'processing',
  'deleting',
  ...PHASES,
  'failed',
  'succeeded',
  'canceled',
] as const;
export type Status = (typeof STATUSES)[number];

export const CLUSTER_STATUSES = ['provisioning', 'running', 'deleting', ...PHASES, 'failed', 'canceled'] as const;
export type ClusterStatus = (typeof CLUSTER_STATUSES)[number];

export const CAUSES = [
  'submitted',
  'timer',
  'core',
  'resynced',
  'restarted',
  'retry-refused',
  'canceled',
  'superseded',
] as const;
export type Cause = (typeof CAUSES)[number];

export const ACTIONS = ['retry', 'cancel'] as const;
export type Action = (typeof ACTIONS)[number];

export function isFinal(status: Status): status is 'succeeded' | 'canceled' {
  return status === 'succeeded' || status === 'canceled';
}

export function offersRetry(status: Status): boolean {
  return status === 'failed' || status === 'error';
}

export function clockRuns(status: Status): boolean {
  return !isFinal(status) && !offersRetry(status);
}

export function actionsIn(status: Status): Action[] {
  if (isFinal(status)) return [];
  return offersRetry(status) ? ['retry', 'cancel'] : ['cancel'];
}

/** The deadlines that an operation in this status has yet to pass. */
export function phasesAhead(status: Status): Phase[] {
  return clockRuns(status) ? PHASES.slice(PHASES.findIndex((phase) => phase === status) + 1) : [];
}
