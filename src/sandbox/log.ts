// The output of a simulated attempt. Each line has a fixed time, so the log only ever grows at its end.
import { sum } from '../rule/facts.js';
import type { Kind } from '../rule/kinds.js';
import { iso } from '../rule/time.js';
import { FAILURES, seemingKind, STALLED_MESSAGES } from './facts.js';
import { STALL_FRACTION } from './machines.js';
import type { Attempt } from './state.js';

/** `at` is the fraction of the attempt's duration after which the line is printed. */
type Line = [at: number, level: 'INFO' | 'WARN' | 'ERROR', text: string];

/** The pause between a hung attempt's complaints doubles, so this many last for years. */
const COMPLAINTS = 24;

const STEPS: Record<Kind, string[]> = {
  provision: ['created the network', 'the control plane has 3 machines', 'creating the worker machines'],
  scale: ['read the group', 'updated the machine template', 'resizing the group'],
  upgrade: ['the preflight checks passed', 'pulled the images', 'replacing machines, one at a time'],
  delete: ['cordoned the nodes', 'drained the nodes', 'removing machines'],
};
const NO_ADDRESS = 'subnet 192.0.2.0/24 has no free address';
const STALL_CAUSES: Record<Kind, string> = {
  provision: NO_ADDRESS,
  scale: NO_ADDRESS,
  upgrade: 'its kubelet cannot pull registry.invalid/pause:3.10 (i/o timeout)',
  delete: 'volume vol-7 is still attached to a machine that does not answer',
};
const NO_QUOTA = 'the cloud refused to create a machine: 403 QuotaExceeded, 4 vCPUs requested, 64 of 64 in use';
const FAILURE_CAUSES: Record<Kind, string> = {
  provision: NO_QUOTA,
  scale: NO_QUOTA,
  upgrade: NO_QUOTA,
  delete: 'the cloud refused to delete the network: 409 DependencyViolation, in use by lb-3',
};

export function logOf(attempt: Attempt, now: number): string {
  const { startedAt, endsAt, halt } = attempt;
  const printed = linesOf(attempt)
    .map(([at, level, text]) => ({ time: startedAt + Math.floor(at * (endsAt - startedAt)), level, text }))
    .filter(({ time }) => time <= (halt?.at ?? now));
  if (halt) printed.push({ time: halt.at, level: 'WARN', text: `the attempt was ${halt.state}` });
  return printed.map(({ time, level, text }) => `${iso(time)} ${level.padEnd(5)} ${text}\n`).join('');
}

function linesOf(attempt: Attempt): Line[] {
  const { kind, name, groups, version } = attempt;
  const workers = Object.keys(groups).length > 0 && `worker nodes: ${sum(Object.values(groups))}`;
  const aim = [`Simulated: ${kind} of ${name}`, workers, version].filter(Boolean).join(', ');
  const steps = STEPS[seemingKind(attempt)].map((text, index): Line => [0.1 + 0.2 * index, 'INFO', text]);
  return [[0, 'INFO', aim], ...steps, ...endingOf(attempt)];
}

function endingOf(attempt: Attempt): Line[] {
  const { kind, fate } = attempt;
  const finished: Line = [1, 'INFO', `the ${kind} has finished`];
  switch (fate) {
    case 'ok':
      return [finished];
    case 'slow':
      return [[0.5, 'WARN', 'the cloud answers 429 RequestLimitExceeded, so each call is delayed'], finished];
    case 'lost-sync':
      return [finished, [1, 'ERROR', 'could not store the status (connection reset), so it still says "in progress"']];
    case 'fail':
      return [
        [STALL_FRACTION, 'WARN', FAILURE_CAUSES[kind]],
        [1, 'ERROR', `giving up: ${FAILURES[kind].message}`],
      ];
    case 'hang': {
      const stalled = seemingKind(attempt);
      return Array.from({ length: COMPLAINTS }, (_, index) => [
        STALL_FRACTION * 2 ** index,
        'WARN',
        `${STALLED_MESSAGES[stalled]}: ${STALL_CAUSES[stalled]} (try ${index + 1})`,
      ]);
    }
  }
}
