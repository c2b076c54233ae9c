// The fields of the dialogs that add and edit a group, and the request that they make.
import type { OrderedGroup } from '../client/display/groups.js';
import type { GroupRequest } from '../client/index.js';
import { parseParameters } from './dialog.js';

export interface GroupForm {
  workers: string;
  min: string;
  max: string;
  autoscaled: boolean;
  parameters: string;
}

export function formOf({ workers, min, max, autoscaled, parameters }: OrderedGroup): GroupForm {
  const json = parameters ? JSON.stringify(parameters, null, 2) : '';
  return { workers: String(workers), min: String(min), max: String(max), autoscaled, parameters: json };
}

const IN_DOUBT = { bounds: ['min', 'max'], parameters: ['min', 'max', 'parameters'] };

/**
 * The fields that differ from `before` or that a canceled change has left in doubt, or every field of a new group. An
 * autoscaled group's size is never sent.
 */
export function fieldsToSend(
  form: GroupForm,
  before?: GroupForm,
  canceled?: keyof typeof IN_DOUBT,
): (keyof GroupForm)[] {
  const differs = (field: keyof GroupForm): boolean =>
    field === 'parameters'
      ? compact(form.parameters) !== compact(before?.parameters ?? '')
      : !before || Number(form[field]) !== Number(before[field]);
  const fields = ['workers', 'min', 'max', 'autoscaled', 'parameters'] as const;
  const doubted = canceled ? IN_DOUBT[canceled] : [];
  return fields.filter(
    (field) => (differs(field) || doubted.includes(field)) && !(field === 'workers' && form.autoscaled),
  );
}

export function requestOf(form: GroupForm, fields: (keyof GroupForm)[]): GroupRequest {
  const valueOf = (field: keyof GroupForm): unknown => {
    if (field === 'parameters') return parseParameters(form.parameters);
    return field === 'autoscaled' ? form.autoscaled : Number(form[field]);
  };
  return Object.fromEntries(fields.map((field) => [field, valueOf(field)]));
}

/** Other spacing is no change, which matters because new parameters may replace every node of the group. */
function compact(json: string): string {
  try {
    return JSON.stringify(parseParameters(json));
  } catch {
    return json;
  }
}
