import { titleOf } from '../../client/display/format.js';
import type { Cluster, Operation } from '../../client/index.js';
import { StartError } from '../../process/start-error.js';
import { groupOf } from '../../rule/operation.js';
import type { Action } from '../../rule/status.js';
import { sanitize } from '../terminal.js';
import { groupFlag } from './hints.js';

/** The unfinished operation that a command means. If that is unclear, the error lists the choices. */
export function chooseOperation(
  { name, status, operations }: Cluster,
  action: Action | 'show',
  group?: string,
): Operation {
  const nothing = `There is nothing to ${action}`;
  if (operations.length === 0) throw new StartError(`${nothing}: ${name} is ${status}, with no unfinished operation.`);
  if (group !== undefined) {
    const scale = operations.find((operation) => groupOf(operation) === group);
    if (scale) return scale;
    throw new StartError(`${nothing} in group ${group}. ${name} has: ${listChoices(operations)}.`);
  }
  // The API says why a lone operation cannot take the action.
  const able = operations.filter(
    ({ actions }) => operations.length === 1 || action === 'show' || actions.includes(action),
  );
  // An upgrade may stand beside scales, and leaving out --group is the only way to name it.
  const wide = able.find((operation) => groupOf(operation) === undefined);
  if (wide) return wide;
  const [only, ...others] = able;
  if (!only) throw new StartError(`${nothing}. ${name} has: ${listChoices(operations)}.`);
  if (others.length > 0) throw new StartError(`Say which operation of ${name} to ${action}: ${listChoices(able)}.`);
  return only;
}

function listChoices(operations: Operation[]): string {
  const choices = operations.map((operation) => {
    const group = groupOf(operation);
    return `${titleOf(operation)}, ${operation.status} (${group === undefined ? 'no --group' : groupFlag(group)})`;
  });
  return sanitize(choices.join('; '));
}
