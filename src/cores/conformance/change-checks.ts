// The checks of the feature `groups`. They add the group "third" beside "default" and "second", and remove it again.
import { isDeepStrictEqual } from 'node:util';
import { groupIn } from '../../rule/facts.js';
import type { GroupSettings } from '../../rule/groups.js';
import type { Job } from '../core.js';
import { type Checks, ContractViolation, type Trial } from './trial.js';
import { completeKeeping, type Kept, nodesOf, ofGroups, readFacts, settingsOf } from './untouched.js';

const OTHERS = untouched('default', 'second');

export function changeChecks(parameters?: Record<string, unknown>): Checks {
  const given = parameters && { parameters };
  const wider = { min: 1, max: 4 };

  return {
    async 'groups: a new group reaches its size, and the other groups stay as they are'(trial) {
      await completeKeeping(trial, change(trial, 'third', 1, { min: 0, max: 3, ...given }), ...OTHERS);
      if (parameters) return expectParameters(trial, 'third', parameters);
    },

    async 'groups: a change of min and max touches no node, and keeps the parameters'(trial) {
      const ownParameters = ofGroups(['third'], (group) => ({ parameters: group.parameters }));
      await completeKeeping(trial, change(trial, 'third', 1, wider), nodesOf('third'), ownParameters, ...OTHERS);
      const { max } = groupIn(await readFacts(trial), 'third');
      if (max === undefined) return 'the core reports no max, so nothing shows that it took the change';
    },

    'groups: a repeated change does no harm': (trial) =>
      completeKeeping(trial, change(trial, 'third', 1, { ...wider, ...given }, 2), ...untouched('third'), ...OTHERS),

    'groups: a plain scale keeps the settings of every group': (trial) =>
      completeKeeping(trial, trial.job('scale', { third: 2 }), settingsOf('third'), ...OTHERS),

    async 'groups: a group that exists takes new parameters'(trial) {
      if (!parameters) return 'not tested, because no --group-parameters were given';
      const job = change(trial, 'default', 1, { min: 0, max: 3, parameters });
      await completeKeeping(trial, job, ...untouched('second', 'third'));
      return expectParameters(trial, 'default', parameters);
    },

    async 'groups: a removed group leaves the facts, and the other groups stay as they are'(trial) {
      await completeKeeping(trial, removal(trial), ...OTHERS);
      await trial.retryUntilTimeout('the removal', async () => {
        if (Object.hasOwn((await readFacts(trial)).groups, 'third')) throw new Error('The facts still list "third".');
      });
    },

    'groups: a repeated removal does no harm': (trial) =>
      completeKeeping(trial, removal(trial, 2), nodesOf('third'), ...OTHERS),
  };
}

function untouched(...names: string[]): Kept[] {
  return [nodesOf(...names), settingsOf(...names)];
}

function change(trial: Trial, name: string, workers: number, settings: GroupSettings, attempt = 1): Job {
  return trial.job('scale', { [name]: workers }, attempt, { change: { [name]: { ...settings, autoscaled: false } } });
}

function removal(trial: Trial, attempt = 1): Job {
  return trial.job('scale', { third: 0 }, attempt, { remove: ['third'] });
}

/** A core may report more than was ordered, such as its defaults. */
async function expectParameters(trial: Trial, name: string, ordered: Record<string, unknown>): Promise<string | void> {
  const { parameters } = groupIn(await readFacts(trial), name);
  if (!parameters) return "the core reports no group's parameters, so nothing shows that it took them";
  const wrong = Object.keys(ordered).find((key) => !isDeepStrictEqual(parameters[key], ordered[key]));
  if (wrong !== undefined) throw new ContractViolation(`Group "${name}" does not report "${wrong}" as it was ordered.`);
}
