import type { Job } from '../../src/cores/core.js';
import type { Goal } from '../../src/rule/goal.js';

/** The goal that a job was built from. A `change` is judged as one of a group that exists, which asks for more. */
export function goalOf({ kind, groups, token, version, change = {}, remove }: Job): Goal {
  const [settings] = Object.values(change);
  return {
    ...{ kind, target: groups, token },
    ...(kind === 'upgrade' && { version: version! }),
    ...(settings && { change: { action: 'change', ...settings } }),
    ...(remove && { change: { action: 'remove', min: 0, max: 0 } }),
  };
}
