// The line with which the CLI and the console end a retry of many operations.
import { sum } from '../../rule/facts.js';
import type { RetryTally } from '../retry-all.js';

/** Such as "31 resynced, 7 restarted, 2 refused." `total` is how many operations were chosen, tried or not. */
export function describeTally(tally: RetryTally, total = 0): string {
  const { resynced, restarted, refused, skipped, unknown } = tally;
  const untried = total - sum(Object.values(tally));
  const parts = [
    `${resynced} resynced, ${restarted} restarted, ${refused} refused`,
    skipped > 0 && `${skipped} skipped`,
    unknown > 0 && `${unknown} with no outcome yet`,
    untried > 0 && `${untried} not tried`,
  ];
  return `${parts.filter(Boolean).join(', ')}.`;
}
