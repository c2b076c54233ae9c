// Turns the text of a flag into its value.
import { InvalidArgumentError } from 'commander';
import { setProperty } from 'dot-prop';
import { z } from 'zod';
import { PERIOD_FORMS, timeOf } from '../../client/display/period.js';
import { timerDelay } from '../../config/fields/duration.js';
import { LIMITS } from '../../rule/limits.js';
import { iso } from '../../rule/time.js';
import { parseParameters } from '../options.js';
import type { CoreParameters, NewGroup, Setting } from './flags.js';

export function parseSize(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= LIMITS.workers) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 0 to ${LIMITS.workers}.`);
}

export function parseOrdinal(text: string): number {
  if (/^[1-9]\d{0,5}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 to 999999.');
}

/** Returns a parser of one choice or several with commas, for a flag that may also be repeated. */
export function parseChoices<Choice extends string>(
  choices: readonly Choice[],
): (text: string, earlier?: Choice[]) => Choice[] {
  return (text, earlier = []) => {
    const given = [...earlier, ...text.split(',')];
    if (given.every((each) => choices.includes(each as Choice))) return choices.filter((each) => given.includes(each));
    throw new InvalidArgumentError(`It must be one of ${choices.join(', ')}, or several of them with commas.`);
  };
}

/** Returns the parser of a duration that the config would accept under this schema. It gives milliseconds. */
export function parseSpan(schema: z.ZodType<number>): (text: string) => number {
  return (text) => {
    const { data, error } = schema.safeParse(text);
    if (error) throw new InvalidArgumentError(`It ${error.issues[0]?.message}.`);
    return timerDelay(data);
  };
}

/** A time with its zone, a date, which means its midnight in UTC, or a duration, which is counted back from now. */
export function parseTime(text: string): string {
  const { data } = z.union([z.iso.datetime({ offset: true }), z.iso.date()]).safeParse(timeOf(text, Date.now()));
  if (data === undefined) throw new InvalidArgumentError(`It must be ${PERIOD_FORMS}.`);
  return iso(Date.parse(data));
}

export function parseGroup(text: string, earlier: NewGroup[] = []): NewGroup[] {
  const [first = '', ...settings] = text.split(',');
  const [, name, workers] = /^([^=]+)=(.*)$/.exec(first) ?? [];
  if (name === undefined || workers === undefined) throw new InvalidArgumentError('It must look like web=3.');
  const group: NewGroup = { name, workers: parseSize(workers) };
  for (const setting of settings) {
    const [, bound, size = ''] = /^(min|max)=(.*)$/.exec(setting) ?? [];
    if (bound === 'min' || bound === 'max') group[bound] = parseSize(size);
    else if (setting === 'autoscaled') group.autoscaled = true;
    else throw new InvalidArgumentError('Only min=N, max=N and autoscaled may follow the size.');
  }
  return [...earlier, group];
}

export function parseSetting(text: string, earlier: Setting[] = []): Setting[] {
  const [, path, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (path === undefined || value === undefined) throw new InvalidArgumentError('It must look like path=text.');
  return [...earlier, [path, value]];
}

/** Puts the values of `--set` on top of the parameters. */
export function withSettings(parameters: CoreParameters = {}, settings: Setting[] = []): CoreParameters {
  for (const [path, value] of settings) setProperty(parameters, path, value);
  return parameters;
}

export function parseGroupParameters(text: string, earlier?: Map<string, CoreParameters>): Map<string, CoreParameters> {
  const [, name, json] = /^([^={]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || json === undefined) throw new InvalidArgumentError('It must look like gpu={"disk": 100}.');
  if (earlier?.has(name)) throw new InvalidArgumentError('That group has parameters already.');
  return new Map(earlier).set(name, parseParameters(json));
}
