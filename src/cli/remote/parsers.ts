// Turns the text of a flag into its value.
import { InvalidArgumentError } from 'commander';
import { setProperty } from 'dot-prop';
import { LIMITS } from '../../rule/limits.js';
import { parseParameters } from '../options.js';
import type { CoreParameters, NewGroup, Setting } from './flags.js';

export function parseSize(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= LIMITS.workers) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from 0 to ${LIMITS.workers}.`);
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
